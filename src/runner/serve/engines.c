/* Finds the node's container engine and the user's registry logins, where the engines' own commands would. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/serve/operations.h"
#include "runner/serve/task_files.h"
#include "runner/serve/tunnel.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "wire/message.h"
#include "wire/task.h"

#define SOCKET_SCHEME "unix://"

enum {
    LOGINS_SIZE_LIMIT = 1024 * 1024,
};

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
    {ENGINE_DOCKER, {"XDG_RUNTIME_DIR", "/docker.sock"}},
    {ENGINE_PODMAN, {"XDG_RUNTIME_DIR", "/podman/podman.sock"}},
    {ENGINE_PODMAN, {NULL, "/run/podman/podman.sock"}},
};

static const Place login_files[] = {
    {"REGISTRY_AUTH_FILE", ""},
    {"DOCKER_CONFIG", "/config.json"},
    {"HOME", "/.docker/config.json"},
    {"XDG_RUNTIME_DIR", "/containers/auth.json"},
    {"XDG_CONFIG_HOME", "/containers/auth.json"},
    {"HOME", "/.config/containers/auth.json"},
};

/* NULL if the variable is not set. */
static char *place_path(Place place)
{
    const char *start = place.variable ? getenv(place.variable) : "";
    return start ? text_format("%s%s", start, place.rest) : NULL;
}

static bool answers(const char *socket, Failure *failure)
{
    AUTO_CLOSE int connection = connect_to_socket(socket, failure);
    return connection >= 0;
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

/* Without a result, `refusal` is about a socket that is there and cannot be used, if there is one. */
static char *find_socket(Bytes request, Failure *refusal)
{
    for (size_t index = 0; index < sizeof engine_sockets / sizeof *engine_sockets; index++) {
        char *path =
            allows(request, engine_sockets[index].engine) ? place_path(engine_sockets[index].place) : NULL;
        Failure failure;
        if (path && answers(path, &failure))
            return path;
        if (path && failure.code != ENOENT && !refusal->code)
            *refusal = failure;
        free(path);
    }
    return NULL;
}

static bool has_program(const char *name)
{
    AUTO_FREE char *folders = text_format("%s", getenv("PATH") ? getenv("PATH") : "/usr/bin");
    for (char *rest = folders; rest;) {
        AUTO_FREE char *path = path_join(strsep(&rest, ":"), name);
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

/* The socket stays NULL for Apptainer. */
static bool find_engine(Bytes request, char **ret_socket, Failure *failure)
{
    const char *named = named_socket(request);
    Failure refusal = {0};
    if (!named)
        *ret_socket = find_socket(request, &refusal);
    else if (answers(named, &refusal))
        *ret_socket = text_format("%s", named);
    if (*ret_socket || (!named && allows(request, ENGINE_APPTAINER) && has_program(ENGINE_APPTAINER)))
        return true;
    if (refusal.code) {
        return fail(failure, 0, "the container engine on %s cannot be used: %s; %s", host_name(),
                    refusal.text,
                    refusal.code == EACCES ? "ask for access to it, as by the group `docker`"
                                           : "start it, or set `engine_socket` in the configuration");
    }
    const char *wanted = message_optional_text(request, REQUEST_NAME);
    return fail(
        failure, 0,
        "%s was not found on %s; install Docker or Apptainer, start Podman's socket, or set `engine` and "
        "`engine_socket` in the configuration",
        wanted ? wanted : "a container engine", host_name());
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

bool recall_engine(Bytes request, Buffer *reply, Failure *failure)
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
    return recall_engine(request, reply, failure);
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
