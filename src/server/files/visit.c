#include "server/files/visit.h"

#include <errno.h>

#include "server/accounts/audit.h"

char *visit_parse_changed(const char *path, GError **error)
{
    LastingFolder folder = LASTING_USER_HOME;
    g_autofree char *name = home_parse_path(path, &folder, error);
    if (name && folder != LASTING_USER_HOME)
        error_set(error, ERROR_FORBIDDEN, CONTAINED_GDATA " is read-only");
    else if (name && !*name)
        error_set(error, ERROR_INVALID, "that is the home itself; name something in it");
    else
        return g_steal_pointer(&name);
    return NULL;
}

static void arrive(void *data, const GError *error)
{
    Call *call = data;
    if (error)
        call_fail(call, error);
    else
        ((Visit *)call->state)->then(call);
}

void visit_begin(Call *call, Purpose purpose, size_t state_size, RouteHandler then)
{
    const char *given = http_request_query(call->request, "path", 0);
    const char *path = given ? given : "";
    g_autoptr(GError) error = NULL;
    Visit *visit = call->state = lifetime_alloc(call->lifetime, state_size);
    visit->then = then;
    visit->folder = LASTING_USER_HOME;
    visit->name = purpose == TO_CHANGE ? visit_parse_changed(path, &error)
                                       : home_parse_path(path, &visit->folder, &error);
    lifetime_on_end(call->lifetime, g_free, visit->name);
    if (visit->name)
        visit->site = home_find_site(call->server, call->owner, http_request_query(call->request, "cloud", 0),
                                     http_request_query(call->request, "host", 0), visit->folder, &error);
    if (!visit->site) {
        call_fail(call, error);
        return;
    }
    if (!g_str_equal(http_request_method(call->request), "GET"))
        audit_note(call, "%s on %s", visit->name, visit->site->name);
    home_reach(visit->site, call->lifetime, arrive, call);
}

Buffer visit_request(const Call *call, LinkOperation operation)
{
    const Visit *visit = call->state;
    return home_request(visit->site, visit->folder, operation, visit->name);
}

static ErrorCode code_of(int64_t number, ErrorCode otherwise)
{
    switch (number) {
    case EACCES:
    case EPERM:
    case EROFS:
    case EXDEV:
        return ERROR_FORBIDDEN;
    case EEXIST:
    case EISDIR:
    case ENOTDIR:
    case ENOTEMPTY:
    case ESTALE:
        return ERROR_CONFLICT;
    case EINVAL:
    case ELOOP:
    case ENAMETOOLONG:
        return ERROR_INVALID;
    case EFBIG:
        return ERROR_TOO_LARGE;
    case EBUSY:
        return ERROR_BUSY;
    default:
        return otherwise;
    }
}

void visit_fail(Call *call, Bytes reply, const GError *error)
{
    call_refuse(call, code_of(message_number(reply, REPLY_ERRNO), (ErrorCode)error->code), "%s",
                error->message);
}

static void clear_buffer(void *buffer)
{
    buffer_clear(buffer);
}

void visit_own_buffer(Call *call, Buffer *buffer)
{
    lifetime_on_end(call->lifetime, clear_buffer, buffer);
}

json_t *visit_show_path(const Call *call)
{
    const Visit *visit = call->state;
    g_autofree char *path = home_show_path(visit->folder, visit->name);
    return json_from_bytes(path);
}
