#include "server/dispatch.h"

#include "base/text.h"
#include "server/accounts/audit.h"
#include "server/accounts/caller.h"
#include "server/console/assets.h"
#include "server/console/guard.h"
#include "server/routes.h"

enum {
    JSON_BODY_LIMIT = 4 * 1024 * 1024,
    STRANGERS_BODY_LIMIT = 16 * 1024,
    JOB_SEGMENT = 3, /* api, v1, jobs, JOB */
};

typedef struct Dispatch {
    Call call;
    Caller caller;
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

static void refuse_unknown_route(Call *call)
{
    g_autofree char *path = g_strjoinv("/", (char **)http_request_path(call->request));
    g_autofree char *shown = text_escape(path);
    call_refuse(call, ERROR_NOT_FOUND, "there is no route %s /%s", http_request_method(call->request), shown);
}

/* Answers whatever does not get as far as the API. Any site may lead a person to the console. */
static bool pass_guards(Call *call)
{
    const TeamConfig *team = &call->server->config->team;
    g_autoptr(GError) error = NULL;
    if (guard_check_host(team, call->request, &error) && assets_are_asked_for(call->request)) {
        assets_serve(call->request);
        return false;
    }
    guard_mark_as_data(call->request);
    if (!error && guard_check_origin(team, call->request, &error))
        return true;
    call_fail(call, error);
    return false;
}

void dispatch_request(void *server, HttpRequest *request)
{
    Lifetime *lifetime = http_request_lifetime(request);
    Dispatch *dispatch = lifetime_alloc(lifetime, sizeof(Dispatch));
    Call *call = &dispatch->call;
    *call = (Call){.server = server, .request = request, .lifetime = lifetime, .caller = &dispatch->caller};
    dispatch->caller.call = call;
    dispatch->route = routes_find(request);
    lifetime_on_end(lifetime, call_clear, call);
    audit_watch(call);

    RouteFlag flags = dispatch->route ? dispatch->route->flags : 0;
    bool is_for_strangers = flags & ROUTE_FOR_STRANGERS;
    dispatch->caller.only_reads =
        flags & ROUTE_ONLY_READS || g_str_equal(http_request_method(request), "GET");
    if (!pass_guards(call) || (!is_for_strangers && !caller_admit(call, flags & ROUTE_FOR_ADMINS)))
        return;
    if (!dispatch->route)
        refuse_unknown_route(call);
    else if (flags & ROUTE_TAKES_JSON)
        http_request_read_body(request, is_for_strangers ? STRANGERS_BODY_LIMIT : JSON_BODY_LIMIT, take_json,
                               dispatch);
    else
        run_route(dispatch);
}
