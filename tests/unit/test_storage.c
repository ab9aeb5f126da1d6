/* Addresses, the store's XML and signatures. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "storage/address.h"
#include "storage/signature.h"
#include "storage/xml.h"

enum {
    SEED = 5,
    ROUNDS = 5000,
    PIECE_LIMIT = 12,
};

static GString *join_random_pieces(GRand *random, const char *start, const char *const *pieces, size_t count)
{
    GString *text = g_string_new(start);
    for (int left = g_rand_int_range(random, 0, PIECE_LIMIT); left > 0; left--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, (int)count)]);
    return text;
}

static void an_address_is_refused_or_kept_as_typed(void **state G_GNUC_UNUSED)
{
    static const char *const pieces[] = {"a", "b/",   "/",  ".", "..", "%2F", " ",
                                         "é", "\xff", "\n", "@", ":",  "?"};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) text =
            join_random_pieces(random, round % 2 ? "s3://" : "fds://bucket/", pieces, G_N_ELEMENTS(pieces));
        g_auto(Address) address = {0};
        if (!address_parse(text->str, &address, NULL))
            continue;
        accepted++;
        g_autofree char *again = address_format(&address, address.key);
        if (!*address.key && !g_str_has_suffix(text->str, "/"))
            g_string_append_c(text, '/');
        assert_string_equal(again, text->str);
        assert_null(strpbrk(address.bucket, "@:/? "));
        assert_null(strstr(again, "/../"));
    }
    assert_in_range(accepted, ROUNDS / 10, ROUNDS - 1);
}

static void only_a_whole_document_is_read(void **state G_GNUC_UNUSED)
{
    static const char *const pieces[] = {"<A>",  "</A>",          "<B/>", "<Key>a&amp;b</Key>", "&", "<",
                                         "\xff", "<![CDATA[x]]>", " "};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    int read = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) text = join_random_pieces(
            random, "<?xml version=\"1.0\"?>\n<Root><Key>a&amp;b</Key>", pieces, G_N_ELEMENTS(pieces));
        assert_null(xml_read(bytes_of_text(text->str), "Root"));
        g_string_append(text, "</Root>");
        g_autoptr(json_t) root = xml_read(bytes_of_text(text->str), "Root");
        read += root != NULL;
        if (root)
            assert_string_equal(xml_text(root, "Key"), "a&b");
    }
    assert_in_range(read, ROUNDS / 10, ROUNDS - 1);
}

/* The request, its key and its signature are the first example in Amazon's reference for S3. */
static void a_request_is_signed_as_amazon_does(void **state G_GNUC_UNUSED)
{
    char region[] = "us-east-1";
    char key_id[] = "AKIAIOSFODNN7EXAMPLE";
    char secret[] = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY";
    StorageSettings settings = {.region = region, .key_id = key_id, .secret = secret};
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(headers, g_strdup("range:bytes=0-9"));
    g_ptr_array_add(headers, g_strdup("host:examplebucket.s3.amazonaws.com"));
    g_autoptr(GDateTime) time = g_date_time_new_utc(2013, 5, 24, 0, 0, 0);
    sign_request(&settings, &(SignedParts){.method = "GET", .path = "/test.txt", .query = ""}, time, headers);
    assert_true(
        g_str_has_suffix(headers->pdata[headers->len - 1],
                         "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_refused_or_kept_as_typed),
        cmocka_unit_test(only_a_whole_document_is_read),
        cmocka_unit_test(a_request_is_signed_as_amazon_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
