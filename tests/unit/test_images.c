/* Images' names and references, and a registry's challenges. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "image/login.h"
#include "server/images/naming.h"

enum {
    SEED = 7,
    ROUNDS = 5000,
    PIECE_LIMIT = 8,
};

static GString *join_random_pieces(GRand *random, const char *const *pieces, size_t count)
{
    GString *text = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 0, PIECE_LIMIT); left > 0; left--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, (int)count)]);
    return text;
}

static void no_name_leads_out_of_its_users_prefix(void **state G_GNUC_UNUSED)
{
    static const char *const pieces[] = {"a", "bob", "7", "/", ".",   "..", ":",
                                         "-", "_",   "@", "?", "%2F", "B",  "\n"};
    const ImageConfig config = {.registry = "http://plain.test:5000/site"};
    const User alice = {.identity = {.owner = 2, .name = "alice"}};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) text = join_random_pieces(random, pieces, G_N_ELEMENTS(pieces));
        g_autofree char *name = image_short_name(text->str, NULL);
        if (!name)
            continue;
        accepted++;
        g_autofree char *reference = image_user_reference(&config, &alice, name);
        g_autoptr(json_t) place = image_place(&config, reference);
        assert_string_equal(json_get_text(place, "address"), "http://plain.test:5000");
        assert_true(g_regex_match_simple("^site/alice/[a-z0-9]+([._-][a-z0-9]+)*\\z",
                                         json_get_text(place, "repository"), 0, 0));
        assert_true(g_regex_match_simple("^\\w[\\w.-]*\\z", json_get_text(place, "reference"), 0, 0));
    }
    assert_true(accepted > ROUNDS / 50);
}

static void a_reference_is_split_as_docker_does(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][4] = {
        {"ubuntu", "https://registry-1.docker.io", "library/ubuntu", "latest"},
        {"docker://pytorch/pytorch:2.5", "https://registry-1.docker.io", "pytorch/pytorch", "2.5"},
        {"index.docker.io/ubuntu:24.04", "https://registry-1.docker.io", "library/ubuntu", "24.04"},
        {"localhost/a", "https://localhost", "a", "latest"},
        {"plain.test:5000/a/b:v1@sha256:00", "http://plain.test:5000", "a/b", "sha256:00"},
        {"plain.test:500/a", "https://plain.test:500", "a", "latest"},
        {"docker-pullable://a.test/b@sha256:00", "https://a.test", "b", "sha256:00"},
    };
    const ImageConfig config = {.registry = "http://plain.test:5000"};
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        g_autoptr(json_t) place = image_place(&config, cases[index][0]);
        assert_string_equal(json_get_text(place, "address"), cases[index][1]);
        assert_string_equal(json_get_text(place, "repository"), cases[index][2]);
        assert_string_equal(json_get_text(place, "reference"), cases[index][3]);
    }
    assert_true(image_is_same("A.test:443/b", "docker://a.test/b:latest"));
}

static void a_challenges_parameter_is_found_whatever_the_others_hold(void **state G_GNUC_UNUSED)
{
    static const char *const pieces[] = {"a", ",", "=", " ", "\"", "\\", "realm=", "https://"};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) value = join_random_pieces(random, pieces, G_N_ELEMENTS(pieces));
        g_free(challenge_parameter(value->str, "realm"));
        g_autofree char *quoted = g_strescape(value->str, NULL);
        g_autofree char *challenge =
            g_strdup_printf("Bearer scope=\"%s\", Realm=\"%s\",service=b", quoted, quoted);
        g_autofree char *realm = challenge_parameter(challenge, "realm");
        g_autofree char *service = challenge_parameter(challenge, "service");
        assert_string_equal(realm, value->str);
        assert_string_equal(service, "b");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_name_leads_out_of_its_users_prefix),
        cmocka_unit_test(a_reference_is_split_as_docker_does),
        cmocka_unit_test(a_challenges_parameter_is_found_whatever_the_others_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
