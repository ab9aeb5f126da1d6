#include "server/dispatch.h"

#include "base/text.h"
#include "server/routes.h"

enum {
    JSON_BODY_LIMIT = 4 * 1024 * 1024,
    JOB_SEGMENT = 3, /* api, v1, jobs, JOB */
};

typedef struct Dispatch {
    Call call;
    const Route *route;
} Dispatch;

static void run_route(Dispatch *dispatch)
{
    Call *call = &dispatch->call;
    if (strstr(dispatch->route->path, "{job}"))
        call_find_job(call, http_request_path(call->request)[JOB_SEGMENT], dispatch->route->handler);
    else
        dispatch->route->handler(call);
}

static void take_json(void *data, Bytes body, bool last G_GNUC_UNUSED)
{
    Dispatch *dispatch = data;
    Call *call = &dispatch->call;
    json_error_t fault = {0};
    call->body =
        json_loadb(body.size ? (const char *)body.data : "", body.size, JSON_REJECT_DUPLICATES, &fault);
    if (!call->body)
        call_refuse(call, ERROR_INVALID, "the body is not JSON: line %d: %s", fault.line, fault.text);
    else if (!json_is_object(call->body))
        call_refuse(call, ERROR_INVALID, "the body must be a JSON object");
    else
        run_route(dispatch);
}

static void call_clear(void *data)
{
    Call *call = data;
    json_decref(call->body);
    job_free(call->job);
    json_decref(call->spec);
}

void dispatch_request(void *server, HttpRequest *request)
{
    Lifetime *lifetime = http_request_lifetime(request);
    Dispatch *dispatch = lifetime_alloc(lifetime, sizeof(Dispatch));
    dispatch->call = (Call){.server = server,
                            .request = request,
                            .lifetime = lifetime,
                            .user = users_find(((Server *)server)->users, PERSONAL_OWNER),
                            .owner = PERSONAL_OWNER};
    dispatch->route = routes_find(request);
    lifetime_on_end(lifetime, call_clear, &dispatch->call);
    if (!dispatch->route) {
        g_autofree char *path = g_strjoinv("/", (char **)http_request_path(request));
        g_autofree char *shown = text_escape(path);
        call_refuse(&dispatch->call, ERROR_NOT_FOUND, "there is no route %s /%s",
                    http_request_method(request), shown);
    } else if (dispatch->route->flags & ROUTE_TAKES_JSON) {
        http_request_read_body(request, JSON_BODY_LIMIT, take_json, dispatch);
    } else {
        run_route(dispatch);
    }
}
