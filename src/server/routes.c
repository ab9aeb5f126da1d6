#include "server/routes.h"

#include "base/text.h"

enum {
    JSON_BODY_LIMIT = 4 * 1024 * 1024,
    JOB_SEGMENT = 3, /* api, v1, jobs, JOB */
};

typedef struct Route {
    const char *method;
    const char *path; /* below /api/v1 */
    RouteHandler handler;
    bool takes_json;
} Route;

typedef struct Dispatch {
    Call call;
    const Route *route;
} Dispatch;

// clang-format off
static const Route routes[] = {
    {"GET", "/server", route_server, false},
    {"POST", "/server/stop", route_server_stop, false},
    {"GET", "/metrics", route_prometheus, false},
    {"GET", "/usage", route_usage, false},
    {"GET", "/clouds", route_clouds, false},
    {"POST", "/clouds/{cloud}/connect", route_connect, false},
    {"POST", "/gc", route_collect, false},
    {"POST", "/packages", route_add_package, false},
    {"POST", "/blobs", route_add_blobs, false},
    {"POST", "/jobs", route_submit, true},
    {"GET", "/jobs", route_list, false},
    {"GET", "/jobs/{job}", route_show, false},
    {"PATCH", "/jobs/{job}", route_update, true},
    {"DELETE", "/jobs/{job}", route_delete, false},
    {"POST", "/jobs/{job}/stop", route_stop, false},
    {"POST", "/jobs/{job}/upload", route_upload, true},
    {"GET", "/jobs/{job}/events", route_events, false},
    {"GET", "/jobs/{job}/logs", route_logs, false},
    {"GET", "/jobs/{job}/trials", route_trials, false},
    {"GET", "/jobs/{job}/why", route_why, false},
    {"GET", "/jobs/{job}/stacks", route_stacks, false},
    {"GET", "/jobs/{job}/metrics", route_metrics, false},
    {"GET", "/jobs/{job}/points", route_points, false},
    {"GET", "/jobs/{job}/diff", route_diff, false},
    {"GET", "/jobs/{job}/files", route_files, false},
    {"GET", "/jobs/{job}/file", route_file, false},
    {"GET", "/jobs/{job}/terminal", route_terminal, false},
    {"GET", "/jobs/{job}/tunnel", route_tunnel, false},
    {"GET", "/jobs/{job}/dashboard", route_dashboard, false},
};
// clang-format on

static bool path_matches(const char *pattern, const char *const *segments)
{
    for (; *pattern == '/' && *segments; segments++) {
        const char *part = pattern + 1;
        size_t length = strcspn(part, "/");
        if (*part != '{' && (strlen(*segments) != length || strncmp(part, *segments, length) != 0))
            return false;
        pattern = part + length;
    }
    return !*pattern && !*segments;
}

static const Route *find_route(const HttpRequest *request)
{
    const char *const *segments = http_request_path(request);
    bool is_versioned = g_strcmp0(segments[0], "api") == 0 && g_strcmp0(segments[1], "v1") == 0;
    /* Prometheus looks at the top by default. */
    if (!is_versioned && g_strcmp0(segments[0], "metrics") != 0)
        return NULL;
    for (size_t index = 0; index < G_N_ELEMENTS(routes); index++) {
        if (g_str_equal(routes[index].method, http_request_method(request)) &&
            path_matches(routes[index].path, is_versioned ? segments + 2 : segments))
            return &routes[index];
    }
    return NULL;
}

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

void routes_dispatch(void *server, HttpRequest *request)
{
    Lifetime *lifetime = http_request_lifetime(request);
    Dispatch *dispatch = lifetime_alloc(lifetime, sizeof(Dispatch));
    dispatch->call =
        (Call){.server = server, .request = request, .lifetime = lifetime, .owner = PERSONAL_OWNER};
    dispatch->route = find_route(request);
    lifetime_on_end(lifetime, call_clear, &dispatch->call);
    if (!dispatch->route) {
        g_autofree char *path = g_strjoinv("/", (char **)http_request_path(request));
        g_autofree char *shown = text_escape(path);
        call_refuse(&dispatch->call, ERROR_NOT_FOUND, "there is no route %s /%s",
                    http_request_method(request), shown);
    } else if (dispatch->route->takes_json) {
        http_request_read_body(request, JSON_BODY_LIMIT, take_json, dispatch);
    } else {
        run_route(dispatch);
    }
}
