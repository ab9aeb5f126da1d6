/* Finds the node's container engine and the user's registry logins, where the engines' own commands would. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/serve/operations.h"
#include "runner/serve/podman_service.h"
#include "runner/serve/task_files.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/system/sockets.h"
#include "wire/message.h"
#include "wire/task.h"

#define SOCKET_SCHEME "unix://"
#define RUNTIME_VARIABLE "XDG_RUNTIME_DIR"
#define ROOTLESS_FIX                                                                                         \
    "a team's jobs need a rootless engine, so have Podman and uidmap installed there, with a range for the " \
    "account in /etc/subuid and /etc/subgid, and no `engine` or `engine_socket` that names another"

enum {
    LOGINS_SIZE_LIMIT = 1024 * 1024,
    INFO_SIZE_LIMIT = 1024 * 1024,
    INFO_TIME_LIMIT = 60 * 1000, /* milliseconds */
};

/* What the search for an engine has come to. */
typedef struct Search {
    Bytes request;
    char *socket;
    Failure
        refusal; /* about the first engine that is there and cannot be used; its text is empty if none is */
} Search;

/* The value of the variable, if there is one, and then the rest. */
typedef struct Place {
    const char *variable;
    const char *rest;
} Place;

static const struct {
    const char *engine;
    Place place;
} engine_sockets[] = {
    {ENGINE_DOCKER, {NULL, "/var/run/docker.sock"}},
    {ENGINE_DOCKER, {RUNTIME_VARIABLE, "/docker.sock"}},
    {ENGINE_PODMAN, {RUNTIME_VARIABLE, "/podman/podman.sock"}},
    {ENGINE_PODMAN, {NULL, "/run/podman/podman.sock"}},
};

static const Place login_files[] = {
    {"REGISTRY_AUTH_FILE", ""},
    {"DOCKER_CONFIG", "/config.json"},
    {"HOME", "/.docker/config.json"},
    {RUNTIME_VARIABLE, "/containers/auth.json"},
    {"XDG_CONFIG_HOME", "/containers/auth.json"},
    {"HOME", "/.config/containers/auth.json"},
};

/* NULL if the variable is not set. */
static char *place_path(Place place)
{
    const char *start = place.variable ? getenv(place.variable) : "";
    AUTO_FREE char *usual = !start && strcmp(place.variable, RUNTIME_VARIABLE) == 0 ? runtime_folder() : NULL;
    return start || usual ? text_format("%s%s", start ? start : usual, place.rest) : NULL;
}

/* In HTTP/1.0 the answer comes in one piece, and ends with the connection. Docker and Podman each have their
 * word. */
static bool reports_itself_rootless(int connection)
{
    AUTO_BUFFER answer = {0};
    struct pollfd input = {.fd = connection, .events = POLLIN};
    ssize_t count = write_all(connection, bytes_of_text("GET /info HTTP/1.0\r\nHost: engine\r\n\r\n"));
    while (count > 0 && answer.size < INFO_SIZE_LIMIT && poll(&input, 1, INFO_TIME_LIMIT) > 0) {
        count = read(connection, buffer_reserve(&answer, LINK_CHUNK), LINK_CHUNK);
        buffer_commit(&answer, count > 0 ? (size_t)count : 0);
    }
    return strstr(buffer_text(&answer), "\"name=rootless\"") ||
           strstr(buffer_text(&answer), "\"Rootless\":true");
}

static bool must_be_rootless(const Search *search)
{
    return message_number(search->request, REQUEST_ROOTLESS) != 0;
}

static void note_refusal(Search *search, const char *start, const char *rest)
{
    if (!*search->refusal.text)
        (void)fail(&search->refusal, 0, "%s%s", start, rest);
}

/* A socket that is only a guess may be absent. */
static bool try_socket(Search *search, const char *path, bool is_guess)
{
    Failure failure;
    AUTO_CLOSE int connection = connect_to_socket(path, &failure);
    if (connection < 0 && is_guess && failure.code == ENOENT)
        return false;
    if (connection < 0 && failure.code != EACCES)
        note_refusal(search, failure.text, "; start it, or set `engine_socket` in the configuration");
    else if (connection < 0)
        note_refusal(search, failure.text,
                     must_be_rootless(search) ? "; " ROOTLESS_FIX
                                              : "; ask for access to it, as by the group `docker`");
    else if (!must_be_rootless(search) || reports_itself_rootless(connection))
        search->socket = text_format("%s", path);
    else
        note_refusal(search, path, " does not report itself rootless; " ROOTLESS_FIX);
    return search->socket != NULL;
}

static bool allows(Bytes request, const char *engine)
{
    return !message_has(request, REQUEST_NAME) || strcmp(message_text(request, REQUEST_NAME), engine) == 0;
}

/* The socket that the user has chosen, which no other may stand in for; or NULL. */
static const char *named_socket(Bytes request)
{
    const char *host = getenv("DOCKER_HOST");
    if (!allows(request, ENGINE_DOCKER) && !allows(request, ENGINE_PODMAN))
        return NULL;
    if (message_has(request, REQUEST_SOCKET))
        return message_text(request, REQUEST_SOCKET);
    bool is_socket = host && strncmp(host, SOCKET_SCHEME, strlen(SOCKET_SCHEME)) == 0;
    return is_socket && allows(request, ENGINE_DOCKER) ? host + strlen(SOCKET_SCHEME) : NULL;
}

static bool try_usual_sockets(Search *search)
{
    for (size_t index = 0; index < sizeof engine_sockets / sizeof *engine_sockets; index++) {
        AUTO_FREE char *path = place_path(engine_sockets[index].place);
        if (path && allows(search->request, engine_sockets[index].engine) && try_socket(search, path, true))
            return true;
    }
    return false;
}

static bool has_program(const Search *search, const char *engine)
{
    if (!allows(search->request, engine))
        return false;
    AUTO_FREE char *path = find_program(getenv("PATH") ? getenv("PATH") : "/usr/bin", engine);
    return path != NULL;
}

/* It runs as this user, so it is rootless. Root has the system's socket for the asking. */
static bool try_own_podman(Search *search)
{
    if (geteuid() == 0 || !has_program(search, ENGINE_PODMAN))
        return false;
    AUTO_FREE char *socket = podman_service_socket();
    Failure failure;
    if (message_number(search->request, REQUEST_ONLY_LOOK) || podman_service_ensure(socket, &failure))
        search->socket = text_format("%s", socket);
    else
        (void)fail(&search->refusal, 0, "%s; see that `podman info` works for this account", failure.text);
    return search->socket != NULL;
}

/* The socket stays NULL for Apptainer. */
static bool find_engine(Bytes request, char **ret_socket, Failure *failure)
{
    const char *named = named_socket(request);
    Search search = {.request = request};
    if (named ? try_socket(&search, named, false)
              : try_usual_sockets(&search) || try_own_podman(&search) ||
                    has_program(&search, ENGINE_APPTAINER)) {
        *ret_socket = search.socket;
        return true;
    }
    if (*search.refusal.text)
        return fail(failure, 0, "the container engine on %s cannot be used: %s", host_name(),
                    search.refusal.text);
    const char *wanted = message_optional_text(request, REQUEST_NAME);
    return fail(failure, 0, "%s was not found on %s; %s", wanted ? wanted : "a container engine", host_name(),
                must_be_rootless(&search) ? ROOTLESS_FIX
                                          : "install Docker, Podman or Apptainer, or set `engine` and "
                                            "`engine_socket` in the configuration");
}

static bool check_sources(Bytes request, Failure *failure)
{
    MESSAGE_FOREACH(source, request, REQUEST_SOURCE) {
        const char *path = field_text(source);
        if (path && access(path, F_OK) != 0)
            return fail(failure, 0, "cannot mount %s from %s: %s", path, host_name(), strerror(errno));
    }
    return true;
}

static bool describe_engine(Bytes request, Buffer *reply, Failure *failure)
{
    AUTO_FREE char *path = task_file_path(request, TASK_ENGINE_FILE);
    char socket[PATH_MAX] = "";
    if (readlink(path, socket, sizeof socket - 1) < 0 && errno != ENOENT)
        return fail(failure, errno, "cannot read %s", path);
    message_add_text(reply, REPLY_SOCKET, *socket ? socket : NULL);
    AUTO_CLAIM claim = {0};
    if (!claim_read(request, &claim, failure))
        return false;
    message_add_number(reply, REPLY_CLAIMED, claim.exists);
    message_add_number(reply, REPLY_RELEASED, task_is_released(request));
    return true;
}

bool choose_engine(Bytes request, Buffer *reply, Failure *failure)
{
    AUTO_FREE char *socket = NULL;
    if (!find_engine(request, &socket, failure) || !check_sources(request, failure))
        return false;
    AUTO_FREE char *path = task_file_path(request, TASK_ENGINE_FILE);
    if (socket && symlink(socket, path) != 0 && errno != EEXIST)
        return fail(failure, errno, "cannot create %s", path);
    return describe_engine(request, reply, failure);
}

/* A service that does not come back is named by whoever then fails to connect. */
bool recall_engine(Bytes request, Buffer *reply, Failure *failure)
{
    if (!describe_engine(request, reply, failure))
        return false;
    const char *socket = message_text(buffer_bytes(reply), REPLY_SOCKET);
    if (is_podman_service_socket(socket))
        (void)podman_service_ensure(socket, failure);
    return true;
}

bool wake_engine(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    const char *socket = message_text(request, REQUEST_PATH);
    return !is_podman_service_socket(socket) || podman_service_ensure(socket, failure);
}

bool read_registry_logins(Bytes request, Buffer *reply, Failure *failure)
{
    (void)request;
    for (size_t index = 0; index < sizeof login_files / sizeof *login_files; index++) {
        AUTO_FREE char *path = place_path(login_files[index]);
        AUTO_BUFFER contents = {0};
        if (path && read_file(path, LOGINS_SIZE_LIMIT, &contents, failure))
            message_add_bytes(reply, REPLY_LOGINS, buffer_bytes(&contents));
    }
    return true;
}
