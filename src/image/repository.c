#include "image/repository.h"

#include "image/login.h"
#include "image/request.h"

#define ACCEPTED_MANIFESTS                                                 \
    MANIFEST_TYPE ", application/vnd.oci.image.index.v1+json, "            \
                  "application/vnd.docker.distribution.manifest.v2+json, " \
                  "application/vnd.docker.distribution.manifest.list.v2+json"

enum {
    TRY_LIMIT = 3,
    FIRST_PAUSE = 500 * 1000, /* microseconds */
};

struct Repository {
    const char *address; /* "https://HOST" */
    const char *name;
    json_t *login;
    char *scopes[3]; /* its own, and perhaps one to mount from */
    char *authorization;
};

Repository *repository_new(const json_t *place, const char *actions)
{
    Repository *repository = g_new(Repository, 1);
    const char *name = json_get_text(place, "repository");
    *repository = (Repository){
        .address = json_get_text(place, "address"),
        .name = name,
        .login = login_decode(json_get_text(place, "login")),
        .scopes = {g_strconcat("repository:", name, ":", actions, NULL)},
    };
    return repository;
}

void repository_free(Repository *repository)
{
    if (!repository)
        return;
    json_decref(repository->login);
    g_free(repository->scopes[0]);
    g_free(repository->scopes[1]);
    g_free(repository->authorization);
    g_free(repository);
}

const char *repository_name(const Repository *repository)
{
    return repository->name;
}

bool repository_is_beside(const Repository *repository, const Repository *other)
{
    return g_str_equal(repository->address, other->address);
}

static const char *host_of(const Repository *repository)
{
    return strstr(repository->address, "://") + strlen("://");
}

/* Takes over the fault. Returns false. */
static bool explain(const Repository *repository, GError *fault, GError **error)
{
    g_autoptr(GError) owned = fault;
    g_autofree char *advice =
        error_is(owned, ERROR_FORBIDDEN)
            ? g_strdup_printf("; the server's account needs %s `docker login %s`",
                              repository->login ? "more rights than it has from" : "a", host_of(repository))
            : NULL;
    return error_set(error, (ErrorCode)owned->code, "%s/%s: %s%s", host_of(repository), repository->name,
                     owned->message, advice ? advice : "");
}

static bool refuse(const Repository *repository, const Answer *answer, GError **error)
{
    g_autofree char *reason = answer_describe(answer);
    bool is_forbidden = answer->status == STATUS_UNAUTHORIZED || answer->status == STATUS_FORBIDDEN;
    GError *fault = NULL;
    error_set(&fault, is_forbidden ? ERROR_FORBIDDEN : ERROR_FAILED, "%s", reason);
    return explain(repository, fault, error);
}

/* An upload may go on at another host, which is not to get the login. */
static bool send_once(Repository *repository, Request *request, Answer *answer, GError **error)
{
    bool is_own = g_str_has_prefix(request->url, repository->address) &&
                  request->url[strlen(repository->address)] == '/';
    request->authorization = is_own ? repository->authorization : NULL;
    if (!request_send(request, answer, error))
        return false;
    if (answer->status != STATUS_UNAUTHORIZED || !answer->challenge || !is_own)
        return true;
    g_free(repository->authorization);
    request->authorization = repository->authorization =
        login_answer(repository->login, answer->challenge, repository->address, repository->scopes, error);
    return request->authorization && request_send(request, answer, error);
}

/* A sink cannot take back what it has had, so only a request without one is repeated after a lost connection.
 */
static bool send_to(Repository *repository, Request request, Answer *answer, GError **error)
{
    GError *fault = NULL;
    for (int tries = 1;; tries++) {
        bool is_answered = send_once(repository, &request, answer, &fault);
        bool may_pass =
            is_answered ? answer->status / 100 == 5 : error_is(fault, ERROR_UNREACHABLE) && !request.sink;
        if (!may_pass || tries == TRY_LIMIT)
            return is_answered || explain(repository, fault, error);
        g_clear_error(&fault);
        g_usleep((gulong)FIRST_PAUSE * (gulong)tries);
    }
}

/* `request.url` is what follows the repository's own, and `last` follows that. */
static bool ask(Repository *repository, Request request, const char *last, Answer *answer, GError **error)
{
    g_autofree char *url =
        g_strconcat(repository->address, "/v2/", repository->name, request.url, last, NULL);
    request.url = url;
    return send_to(repository, request, answer, error);
}

static bool require(Repository *repository, Request request, const char *last, Answer *answer, GError **error)
{
    return ask(repository, request, last, answer, error) &&
           (answer_is_good(answer) || refuse(repository, answer, error));
}

static void abandon_upload(Repository *repository, const Answer *begun)
{
    g_auto(Answer) answer = {0};
    if (begun->status == STATUS_ACCEPTED && begun->location)
        (void)send_once(repository, &(Request){.method = "DELETE", .url = begun->location}, &answer, NULL);
}

static bool begin_upload(Repository *repository, Answer *answer, GError **error)
{
    return require(repository, (Request){.method = "POST", .url = "/blobs/uploads/"}, "", answer, error) &&
           (answer->location || refuse(repository, answer, error));
}

bool repository_check_writable(Repository *repository, GError **error)
{
    g_auto(Answer) answer = {0};
    if (!begin_upload(repository, &answer, error))
        return false;
    abandon_upload(repository, &answer);
    return true;
}

json_t *repository_get_manifest(Repository *repository, const char *reference, GError **error)
{
    g_auto(Answer) answer = {0};
    Request request = {"GET", "/manifests/", .accept = ACCEPTED_MANIFESTS};
    if (!require(repository, request, reference, &answer, error))
        return NULL;
    g_autofree char *digest = digest_of(buffer_bytes(&answer.body));
    json_t *manifest =
        !digest_is_valid(reference) || g_str_equal(digest, reference) ? answer_json(&answer) : NULL;
    if (!manifest)
        error_set(error, ERROR_FAILED, "%s/%s: the manifest %s is damaged", host_of(repository),
                  repository->name, reference);
    return manifest;
}

bool repository_put_manifest(Repository *repository, const char *tag, const char *text, GError **error)
{
    g_auto(Answer) answer = {0};
    Request request = {"PUT", "/manifests/", .content_type = MANIFEST_TYPE, .body = bytes_of_text(text)};
    return require(repository, request, tag, &answer, error);
}

bool repository_delete_manifest(Repository *repository, const char *digest, GError **error)
{
    g_auto(Answer) answer = {0};
    if (!ask(repository, (Request){.method = "DELETE", .url = "/manifests/"}, digest, &answer, error))
        return false;
    if (answer.status == STATUS_NOT_ALLOWED)
        return error_set(error, ERROR_FAILED, "%s is set to delete nothing", host_of(repository));
    return answer_is_good(&answer) || answer.status == STATUS_NOT_FOUND || refuse(repository, &answer, error);
}

/* A registry that will not mount begins an upload instead. */
static bool mount_blob(Repository *repository, const char *digest, const char *neighbour, GError **error)
{
    g_free(repository->scopes[1]);
    repository->scopes[1] = g_strconcat("repository:", neighbour, ":pull", NULL);
    g_autofree char *query = g_strconcat("?mount=", digest, "&from=", neighbour, NULL);
    g_auto(Answer) answer = {0};
    if (!ask(repository, (Request){.method = "POST", .url = "/blobs/uploads/"}, query, &answer, error))
        return false;
    abandon_upload(repository, &answer);
    return true;
}

bool repository_find_blob(Repository *repository, const char *digest, const char *neighbour,
                          int64_t *ret_size, GError **error)
{
    g_auto(Answer) answer = {0};
    if ((neighbour && !mount_blob(repository, digest, neighbour, error)) ||
        !ask(repository, (Request){.method = "HEAD", .url = "/blobs/"}, digest, &answer, error))
        return false;
    *ret_size = answer_is_good(&answer) ? answer.length : -1;
    return answer_is_good(&answer) || answer.status == STATUS_NOT_FOUND || refuse(repository, &answer, error);
}

bool repository_get_blob(Repository *repository, const char *digest, Sink sink, void *data, GError **error)
{
    g_auto(Answer) answer = {0};
    return require(repository, (Request){"GET", "/blobs/", .sink = sink, .data = data}, digest, &answer,
                   error);
}

bool repository_put_blob(Repository *repository, const char *digest, Region contents, GError **error)
{
    g_auto(Answer) answer = {0};
    if (!begin_upload(repository, &answer, error))
        return false;
    g_autofree char *url =
        g_strconcat(answer.location, strchr(answer.location, '?') ? "&" : "?", "digest=", digest, NULL);
    Request request = {"PUT", url, .content_type = "application/octet-stream", .upload = &contents};
    return send_to(repository, request, &answer, error) &&
           (answer_is_good(&answer) || refuse(repository, &answer, error));
}

json_t *descriptor_new(const char *type, const char *digest, int64_t size)
{
    return json_pack("{ss ss sI}", "mediaType", type, "digest", digest, "size", (json_int_t)size);
}
