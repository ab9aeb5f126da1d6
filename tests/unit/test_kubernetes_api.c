/* The Kubernetes client against a scripted server, for answers that a real one gives only by chance. */
#include <arpa/inet.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/files.h"
#include "cloud/kubernetes/api.h"
#include "wire/descriptor.h"

#define OBJECT(name, version) "{'metadata':{'name':'" name "','resourceVersion':'" version "'}}"
#define EVENT(type, object) "{'type':'" type "','object':" object "}\n"

/* A request that must come, as a pattern, and its answer, with ' for ". */
typedef struct Turn {
    const char *request;
    const char *status;
    const char *body;
    bool is_cut_off;
} Turn;

typedef struct Scene {
    const Turn *turns;
    int listener;
    GString *surprises;
    char *kubeconfig;
    KubeApi *api;
    Lifetime *lifetime;
    GString *heard;
    GThread *server;
} Scene;

static void answer(Scene *scene, const Turn *turn)
{
    AUTO_CLOSE peer = accept(scene->listener, NULL, NULL);
    char request[4096] = "";
    for (size_t size = 0; !strstr(request, "\r\n\r\n") && read(peer, request + size, 1) == 1;)
        size++;
    if (!g_pattern_match_simple(turn->request, request))
        g_string_append(scene->surprises, request);
    g_autofree char *text = g_strdup_printf("HTTP/1.1 %s\r\nContent-Length: %zu\r\n\r\n%s", turn->status,
                                            strlen(turn->body) + turn->is_cut_off, turn->body);
    (void)write_all(peer, bytes_of_text(g_strdelimit(text, "'", '"')));
}

static void *serve(void *data)
{
    Scene *scene = data;
    for (const Turn *turn = scene->turns; turn->request; turn++)
        answer(scene, turn);
    return NULL;
}

static void begin(Scene *scene, const Turn *turns)
{
    *scene = (Scene){turns, socket(AF_INET, SOCK_STREAM, 0), g_string_new(NULL), .heard = g_string_new(NULL)};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    assert_int_equal(bind(scene->listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(scene->listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
                     0);
    assert_int_equal(listen(scene->listener, 8), 0);
    g_autofree char *text =
        g_strdup_printf("{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],\n"
                        " users: [{name: a, user: {token: secret}}],\n"
                        " clusters: [{name: a, cluster: {server: 'http://127.0.0.1:%d/gateway/'}}]}",
                        ntohs(address.sin_port));
    AUTO_CLOSE file = g_file_open_tmp(NULL, &scene->kubeconfig, NULL);
    assert_true(write_all(file, bytes_of_text(text)));
    (void)loop_base();
    scene->api = kube_api_new(scene->kubeconfig);
    scene->lifetime = lifetime_new();
    scene->server = g_thread_new("server", serve, scene);
}

static void play(Scene *scene, const char *expected)
{
    event_base_dispatch(loop_base());
    if (!g_pattern_match_simple(expected, scene->heard->str))
        fail_msg("heard: %s\nsurprises: %s", scene->heard->str, scene->surprises->str);
    g_thread_join(scene->server);
    assert_string_equal(scene->surprises->str, "");
    kube_api_free(scene->api);
    descriptor_close(&scene->listener);
    (void)unlink(scene->kubeconfig);
    g_free(scene->kubeconfig);
    g_string_free(scene->surprises, TRUE);
    g_string_free(scene->heard, TRUE);
}

static void leave(Scene *scene)
{
    lifetime_end(scene->lifetime);
    event_base_loopbreak(loop_base());
}

static const char *name_of(const json_t *object)
{
    return json_get_text(json_object_get(object, "metadata"), "name");
}

static void hear_reply(void *data, json_t *reply, const GError *error)
{
    Scene *scene = data;
    if (error)
        g_string_printf(scene->heard, "%s: %s", error_code_name((ErrorCode)error->code), error->message);
    else
        g_string_assign(scene->heard, name_of(reply));
    leave(scene);
}

static void assert_reply(const Turn *turns, const char *expected)
{
    Scene scene;
    begin(&scene, turns);
    kube_request(scene.api, scene.lifetime, "GET", "/pods/a", NULL, hear_reply, &scene);
    play(&scene, expected);
}

static void hear_listing(void *data)
{
    g_string_append(((Scene *)data)->heard, "( ");
}

static void hear_listed(void *data)
{
    g_string_append(((Scene *)data)->heard, ") ");
}

static void hear_change(void *data, json_t *object, bool is_deleted)
{
    Scene *scene = data;
    g_string_append_printf(scene->heard, "%s%s ", is_deleted ? "-" : "+", name_of(object));
    if (g_str_equal(name_of(object), "last"))
        leave(scene);
}

static void hear_trouble(void *data, const GError *error)
{
    g_string_append(((Scene *)data)->heard, error ? "trouble " : "mended ");
}

static void assert_watch(const Turn *turns, const char *expected)
{
    static const KubeWatchHandlers handlers = {hear_listing, hear_listed, hear_change, hear_trouble};
    Scene scene;
    begin(&scene, turns);
    kube_watch(scene.api, scene.lifetime, "/pods?labelSelector=x", &handlers, &scene);
    play(&scene, expected);
}

static void a_throttled_request_is_repeated(void **state G_GNUC_UNUSED)
{
    static const Turn turns[] = {
        {"GET /gateway/pods/a *", "429 Wait", "Too many requests", false},
        {"GET /gateway/pods/a *", "429 Wait\r\nRetry-After: 0", "", false},
        {"GET /gateway/pods/a *", "200 OK", OBJECT("a", "1"), false},
        {0},
    };
    assert_reply(turns, "a");
}

static void a_token_is_not_sent_without_tls(void **state G_GNUC_UNUSED)
{
    static const Turn turns[] = {
        {"*User-Agent: stoker/" STOKER_VERSION "\r\nAccept: application/json\r\n\r\n", "401 No", "", false},
        {0},
    };
    assert_reply(turns, "failed: *refuses the credentials*");
}

static void refusals_and_broken_answers_are_told_apart(void **state G_GNUC_UNUSED)
{
    assert_reply((Turn[]){{"*", "409 Conflict", "{'message':'it exists'}", false}, {0}},
                 "conflict: it exists");
    assert_reply((Turn[]){{"*", "502 Bad", "no upstream", false}, {0}},
                 "unreachable: *502 Bad Gateway: no upstream");
    assert_reply((Turn[]){{"*", "200 OK", "<html>", false}, {0}}, "failed: *is not JSON*");
    assert_reply((Turn[]){{"*", "200 OK", OBJECT("a", "1"), true}, {0}}, "unreachable: *connection was lost");
}

static void a_watch_lists_every_page_and_resumes_where_it_was(void **state G_GNUC_UNUSED)
{
    static const Turn turns[] = {
        {"*?labelSelector=x&limit=*&continue= *", "200 OK",
         "{'metadata':{'continue':'p/2'},'items':[" OBJECT("a", "3") "]}", false},
        {"*&continue=p%2F2 *", "200 OK",
         "{'metadata':{'resourceVersion':'7'},'items':[" OBJECT("b", "4") "]}", false},
        {"*watch=true*resourceVersion=7 *", "200 OK", EVENT("MODIFIED", OBJECT("a", "8")) "{'type':'DEL",
         true},
        {"*watch=true*resourceVersion=8 *", "200 OK",
         EVENT("DELETED", OBJECT("b", "9")) EVENT("BOOKMARK", OBJECT("", "12")), false},
        {"*watch=true*resourceVersion=12 *", "200 OK",
         EVENT("ADDED", OBJECT("last", "13")) EVENT("ADDED", OBJECT("unheard", "14")), false},
        {0},
    };
    assert_watch(turns, "( +a +b ) +a trouble mended -b +last ");
}

static void an_expired_watch_or_page_lists_again(void **state G_GNUC_UNUSED)
{
    static const Turn turns[] = {
        {"*&continue= *", "200 OK", "{'metadata':{'continue':'old'},'items':[" OBJECT("stale", "1") "]}",
         false},
        {"*&continue=old *", "410 Gone", "{'message':'too old'}", false},
        {"*&continue= *", "200 OK", "{'metadata':{'resourceVersion':'2'},'items':[" OBJECT("a", "2") "]}",
         false},
        {"*resourceVersion=2 *", "410 Gone", "{'message':'too old'}", false},
        {"*&continue= *", "200 OK", "{'metadata':{'resourceVersion':'3'},'items':[" OBJECT("b", "3") "]}",
         false},
        {"*resourceVersion=3 *", "200 OK", EVENT("ERROR", "{'code':410}"), false},
        {"*&continue= *", "200 OK", "{'metadata':{'resourceVersion':'4'},'items':[]}", false},
        {"*resourceVersion=4 *", "200 OK", EVENT("ADDED", OBJECT("last", "5")), false},
        {0},
    };
    assert_watch(turns, "( +stale ( +a ) ( +b ) ( ) +last ");
}

static void a_watch_may_be_ended_in_the_middle_of_a_page(void **state G_GNUC_UNUSED)
{
    static const Turn turns[] = {
        {"*&continue= *", "200 OK", "{'items':[" OBJECT("last", "1") "," OBJECT("unheard", "2") "]}", false},
        {0},
    };
    assert_watch(turns, "( +last ");
}

int main(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_throttled_request_is_repeated),
        cmocka_unit_test(a_token_is_not_sent_without_tls),
        cmocka_unit_test(refusals_and_broken_answers_are_told_apart),
        cmocka_unit_test(a_watch_lists_every_page_and_resumes_where_it_was),
        cmocka_unit_test(an_expired_watch_or_page_lists_again),
        cmocka_unit_test(a_watch_may_be_ended_in_the_middle_of_a_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
