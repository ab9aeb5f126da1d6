/* The reader of `datasets`, and the checksum of their copies: seeded properties. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/text.h"
#include "spec/job_spec.h"
#include "wire/dataset.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

enum {
    SEED = 20260101,
    ROUNDS = 5000,
};

static char *random_dataset(GRand *random)
{
    static const char *const parts[] = {"a",      "B-1",    "/",      "..",     ".",       "~/",
                                        "=",      "claim=", ":cache", "/gdata", "s3://b/", "名 字",
                                        "\xff\n", " ",      "://",    "~"};
    GString *text = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 1, 7); count > 0; count--)
        g_string_append(text, parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
    return g_string_free(text, FALSE);
}

static void assert_is_tidy(const Dataset *dataset)
{
    g_autofree char *closed = g_strconcat(dataset->source, "/", NULL);
    assert_true(dataset_is_fetched(dataset) || !strstr(closed, "/../"));
    assert_true(*dataset->name && *dataset->name != '.' && !strchr(dataset->name, '/'));
}

/* What is stored must mean the same when the job starts. */
TEST(any_text_is_refused_or_reads_back_the_same)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *text = random_dataset(random);
        g_autoptr(json_t) given = json_pack("{s[o]}", "datasets", json_from_bytes(text));
        g_autoptr(JobSpec) spec = job_spec_new();
        g_autoptr(GError) error = NULL;
        if (!job_spec_read_json(spec, given, "given", &error)) {
            assert_true(text_is_printable(error->message));
            continue;
        }
        accepted++;
        g_autoptr(json_t) stored = job_spec_to_json(spec);
        g_autoptr(JobSpec) again = job_spec_new();
        if (!job_spec_read_json(again, stored, "stored", &error))
            fail_msg("%s: %s", text, error->message);
        const Dataset *first = spec->datasets->pdata[0];
        const Dataset *second = again->datasets->pdata[0];
        assert_is_tidy(first);
        assert_string_equal(first->name, second->name);
        assert_string_equal(first->source, second->source);
        assert_int_equal(first->is_cached, second->is_cached);
    }
    assert_true(accepted > ROUNDS / 10);
}

TEST(a_checksum_goes_on_by_blocks_and_sees_any_flipped_bit)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    size_t size = DATASET_BLOCK + 77;
    g_autofree uint8_t *data = g_malloc0(size);
    uint64_t of_first = dataset_checksum(0, (Bytes){data, DATASET_BLOCK});
    assert_int_equal(dataset_checksum(0, (Bytes){data, size}),
                     dataset_checksum(of_first, (Bytes){data + DATASET_BLOCK, size - DATASET_BLOCK}));
    for (int round = 0; round < ROUNDS; round++) {
        Bytes bytes = {data, (size_t)g_rand_int_range(random, 1, 300)};
        uint64_t before = dataset_checksum(0, bytes);
        assert_int_not_equal(before, dataset_checksum(0, (Bytes){data, bytes.size - 1}));
        data[g_rand_int_range(random, 0, (int)bytes.size)] ^= 1U << g_rand_int_range(random, 0, 8);
        assert_int_not_equal(before, dataset_checksum(0, bytes));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_is_refused_or_reads_back_the_same),
        cmocka_unit_test(a_checksum_goes_on_by_blocks_and_sees_any_flipped_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
