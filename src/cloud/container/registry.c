#include "cloud/container/registry.h"

#include "base/json.h"
#include "cloud/site_command.h"

#define DOCKER_SCHEME "docker://"
#define DOCKER_HUB_ADDRESS "https://index.docker.io/v1/"
#define TOKEN_USER "<token>"

enum {
    HELPER_TIME_LIMIT = 30 * 1000,
};

typedef struct Search {
    Site *site;
    Lifetime *lifetime;
    char *registry;
    Buffer reply;
    Bytes files_left;
    json_t *file; /* the one in hand */
    LoginCallback found;
    void *data;
} Search;

static void try_next_file(Search *search);

char *image_reference(const char *image)
{
    const char *name = g_str_has_prefix(image, DOCKER_SCHEME) ? image + strlen(DOCKER_SCHEME) : image;
    const char *last_part = strrchr(name, '/') ? strrchr(name, '/') : name;
    bool is_id = strlen(name) >= 12 && !name[strspn(name, "0123456789abcdef")];
    return g_strconcat(name, is_id || strpbrk(last_part, ":@") ? "" : ":latest", NULL);
}

/* Of an address as the files have them, which may come with a scheme and a path. */
static char *host_of(const char *address)
{
    const char *start = strstr(address, "://") ? strstr(address, "://") + strlen("://") : address;
    g_autofree char *host = g_strndup(start, strcspn(start, "/"));
    return g_strdup(g_str_has_suffix(host, "." DOCKER_HUB) ? DOCKER_HUB : host);
}

static bool names_host(const char *reference)
{
    g_autofree char *host = host_of(reference);
    return strchr(reference, '/') && (strpbrk(host, ".:") || g_str_equal(host, "localhost"));
}

char *image_registry(const char *reference)
{
    return names_host(reference) ? host_of(reference) : g_strdup(DOCKER_HUB);
}

static const char *after_host(const char *reference)
{
    const char *start = strstr(reference, "://") ? strstr(reference, "://") + strlen("://") : reference;
    return names_host(reference) ? start + strcspn(start, "/") + (strchr(start, '/') != NULL) : start;
}

char *image_repository(const char *reference)
{
    const char *rest = after_host(reference);
    g_autofree char *path = g_strndup(rest, strcspn(rest, ":@"));
    g_autofree char *registry = image_registry(reference);
    return g_strconcat(g_str_equal(registry, DOCKER_HUB) && !strchr(path, '/') ? "library/" : "", path, NULL);
}

char *image_version(const char *reference)
{
    const char *rest = after_host(reference);
    const char *mark = strchr(rest, '@') ? strchr(rest, '@') : strchr(rest, ':');
    return g_strdup(mark ? mark + 1 : "latest");
}

static const char *server_address(const Search *search)
{
    return g_str_equal(search->registry, DOCKER_HUB) ? DOCKER_HUB_ADDRESS : search->registry;
}

static json_t *entry_for_registry(const Search *search, const char *section)
{
    const char *address = NULL;
    json_t *entry = NULL;
    json_object_foreach(json_object_get(search->file, section), address, entry) {
        g_autofree char *host = host_of(address);
        if (g_str_equal(host, search->registry))
            return entry;
    }
    return NULL;
}

/* False, and nothing is called, unless there is a user and a secret. */
static bool offer(const Search *search, const char *user, const char *secret)
{
    if (!user || !secret || !*secret)
        return false;
    g_autoptr(json_t) login = g_str_equal(user, TOKEN_USER)
                                  ? json_pack("{ss}", "identitytoken", secret)
                                  : json_pack("{ss ss}", "username", user, "password", secret);
    if (!login)
        return false;
    json_object_set_new(login, "serveraddress", json_string(server_address(search)));
    g_autofree char *text = json_to_text(login);
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    search->found(search->data, g_strdelimit(g_strdelimit(encoded, "+", '-'), "/", '_'), NULL);
    return true;
}

static void try_stored_login(Search *search)
{
    const json_t *entry = entry_for_registry(search, "auths");
    const char *encoded = json_get_text(entry, "auth");
    gsize size = 0;
    g_autofree guchar *decoded = g_base64_decode(encoded ? encoded : "", &size);
    g_autofree char *pair = g_strndup((const char *)decoded, size);
    g_auto(GStrv) parts = g_strsplit(pair ? pair : "", ":", 2);
    if (!offer(search, TOKEN_USER, json_get_text(entry, "identitytoken")) &&
        !offer(search, parts[0], parts[0] ? parts[1] : NULL) &&
        !offer(search, json_get_text(entry, "username"), json_get_text(entry, "password")))
        try_next_file(search);
}

/* A helper that fails usually just knows no such registry, and the image may be public. */
static void take_helpers_answer(void *data, const CommandResult *result, const GError *error)
{
    Search *search = data;
    g_autoptr(json_t) answer = result && result->status == 0 ? json_loads(result->output, 0, NULL) : NULL;
    if (error_is(error, ERROR_UNREACHABLE))
        search->found(search->data, NULL, error);
    else if (!offer(search, json_get_text(answer, "Username"), json_get_text(answer, "Secret")))
        try_stored_login(search);
}

static void try_next_file(Search *search)
{
    Bytes contents = {0};
    if (!message_take(&search->files_left, REPLY_LOGINS, &contents)) {
        search->found(search->data, NULL, NULL);
        return;
    }
    json_decref(search->file);
    search->file = json_loadb((const char *)contents.data, contents.size, 0, NULL);
    const char *helper = json_string_value(entry_for_registry(search, "credHelpers"));
    helper = helper ? helper : json_get_text(search->file, "credsStore");
    if (!helper || !*helper) {
        try_stored_login(search);
        return;
    }
    g_autofree char *program = g_strconcat("docker-credential-", helper, NULL);
    SiteCommand command = {
        .arguments = (const char *const[]){program, "get", NULL},
        .input = server_address(search),
        .time_limit = HELPER_TIME_LIMIT,
    };
    site_run(search->site, search->lifetime, &command, take_helpers_answer, search);
}

static void take_files(void *data, Bytes reply, const GError *error)
{
    Search *search = data;
    if (error) {
        search->found(search->data, NULL, error);
        return;
    }
    buffer_append(&search->reply, reply.data, reply.size);
    search->files_left = buffer_bytes(&search->reply);
    try_next_file(search);
}

static void clear_search(void *data)
{
    Search *search = data;
    g_free(search->registry);
    buffer_clear(&search->reply);
    json_decref(search->file);
}

void registry_find_login(Site *site, const char *registry, Lifetime *lifetime, LoginCallback found,
                         void *data)
{
    Search *search = lifetime_alloc(lifetime, sizeof(Search));
    *search = (Search){site, lifetime, g_strdup(registry), .found = found, .data = data};
    lifetime_on_end(lifetime, clear_search, search);
    Buffer request = link_request(LINK_REGISTRY_LOGINS, NULL);
    link_ask(site->link, lifetime, &request, take_files, search);
}
