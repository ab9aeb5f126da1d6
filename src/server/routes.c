#include "server/routes.h"

// clang-format off
static const Route routes[] = {
    {"GET", "/server", route_server, 0},
    {"POST", "/server/stop", route_server_stop, ROUTE_FOR_ADMINS},
    {"POST", "/server/snapshot", route_snapshot, ROUTE_FOR_ADMINS},
    {"GET", "/metrics", route_prometheus, 0},
    {"GET", "/activity", route_activity, 0},
    {"GET", "/clouds", route_clouds, 0},
    {"POST", "/clouds/{cloud}/connect", route_connect, 0},
    {"POST", "/gc", route_collect, 0},
    {"POST", "/packages", route_add_package, 0},
    {"POST", "/blobs", route_add_blobs, 0},
    {"POST", "/jobs", route_submit, ROUTE_TAKES_JSON},
    {"GET", "/jobs", route_list, 0},
    {"GET", "/list/jobs", route_list_page, 0},
    {"GET", "/jobs/{job}", route_show, 0},
    {"PATCH", "/jobs/{job}", route_update, ROUTE_TAKES_JSON},
    {"DELETE", "/jobs/{job}", route_delete, 0},
    {"POST", "/jobs/{job}/stop", route_stop, 0},
    {"POST", "/jobs/{job}/upload", route_upload, ROUTE_TAKES_JSON},
    {"GET", "/jobs/{job}/events", route_events, 0},
    {"GET", "/jobs/{job}/logs", route_logs, 0},
    {"GET", "/jobs/{job}/trials", route_trials, 0},
    {"GET", "/jobs/{job}/why", route_why, 0},
    {"GET", "/jobs/{job}/stacks", route_stacks, 0},
    {"GET", "/jobs/{job}/metrics", route_metrics, 0},
    {"GET", "/jobs/{job}/points", route_points, 0},
    {"GET", "/jobs/{job}/diff", route_diff, 0},
    {"GET", "/jobs/{job}/files", route_files, 0},
    {"GET", "/jobs/{job}/file", route_file, 0},
    {"GET", "/jobs/{job}/terminal", route_terminal, 0},
    {"GET", "/jobs/{job}/tunnel", route_tunnel, 0},
    {"GET", "/jobs/{job}/dashboard", route_dashboard, 0},

    /* Accounts */
    {"POST", "/login", route_login, ROUTE_TAKES_JSON | ROUTE_FOR_STRANGERS},
    {"POST", "/logout", route_logout, 0},
    {"GET", "/whoami", route_whoami, 0},
    {"GET", "/users", route_users, ROUTE_FOR_ADMINS},
    {"POST", "/users", route_add_user, ROUTE_TAKES_JSON | ROUTE_FOR_ADMINS},
    {"PATCH", "/users/{user}", route_update_user, ROUTE_TAKES_JSON | ROUTE_FOR_ADMINS},
    {"PUT", "/users/{user}/password", route_set_password, ROUTE_TAKES_JSON},
    {"GET", "/users/{user}/key", route_user_key, 0},
    {"GET", "/tokens", route_tokens, 0},
    {"POST", "/tokens", route_add_token, ROUTE_TAKES_JSON},
    {"DELETE", "/tokens/{token}", route_revoke_token, 0},
    {"GET", "/audit", route_audit, 0},

    /* The console */
    {"GET", "/session", route_ways_in, ROUTE_FOR_STRANGERS},
    {"POST", "/session", route_open_session, ROUTE_TAKES_JSON | ROUTE_FOR_STRANGERS},
    {"DELETE", "/session", route_close_session, 0},
    {"POST", "/session/ticket", route_add_ticket, 0},
    {"POST", "/session/pass", route_add_pass, ROUTE_ONLY_READS},
    {"GET", "/search/jobs", route_search, 0},
    {"GET", "/changes", route_changes, 0},
    {"GET", "/jobs/{job}/log", route_log_window, 0},
    {"GET", "/jobs/{job}/log/search", route_log_search, 0},
    {"GET", "/jobs/{job}/archive", route_archive, 0},
    {"POST", "/specs/read", route_read_spec, ROUTE_TAKES_JSON | ROUTE_ONLY_READS},
    {"POST", "/packages/archive", route_add_archive, 0},

    /* Queues */
    {"GET", "/queues", route_queues, 0},
    {"GET", "/nodes", route_nodes, 0},
    {"PUT", "/clouds/{cloud}/nodes/{node}/drain", route_drain_node, ROUTE_TAKES_JSON | ROUTE_FOR_ADMINS},
    {"DELETE", "/clouds/{cloud}/nodes/{node}/drain", route_resume_node, ROUTE_FOR_ADMINS},
    {"GET", "/usage", route_usage, 0},

    /* Secrets and keys */
    {"GET", "/secrets", route_secrets, 0},
    {"PUT", "/secrets/{name}", route_set_secret, ROUTE_TAKES_JSON},
    {"DELETE", "/secrets/{name}", route_delete_secret, 0},
    {"GET", "/keys", route_keys, 0},
    {"PUT", "/keys/{name}", route_set_key, ROUTE_TAKES_JSON},
    {"DELETE", "/keys/{name}", route_delete_key, 0},
    {"POST", "/storage/fetch", route_fetch_package, ROUTE_TAKES_JSON},
    {"POST", "/storage/check", route_check_storage, ROUTE_TAKES_JSON},

    /* Datasets */
    {"GET", "/datasets", route_datasets, 0},
    {"DELETE", "/datasets/{id}", route_drop_dataset, 0},

    /* Files */
    {"GET", "/files", route_home_list, 0},
    {"DELETE", "/files", route_home_remove, 0},
    {"GET", "/files/content", route_home_download, 0},
    {"POST", "/files/content", route_home_upload, 0},
    {"GET", "/files/partial", route_home_partial, 0},
    {"POST", "/files/folder", route_home_make_folder, 0},
    {"POST", "/files/link", route_home_make_link, 0},
    {"POST", "/files/move", route_home_move, 0},
    {"GET", "/files/access", route_file_access, 0},
    {"PUT", "/files/password", route_file_password, ROUTE_TAKES_JSON},
    {"DELETE", "/files/password", route_file_password_remove, 0},
    {"GET", "/disk", route_disk, 0},
    {"GET", "/disks", route_disks, ROUTE_FOR_ADMINS},
    {"GET", "/disks/{user}", route_disk_of_user, ROUTE_FOR_ADMINS},
    {"PATCH", "/disks/{user}", route_disk_set_quota, ROUTE_TAKES_JSON | ROUTE_FOR_ADMINS},

    /* Pages of jobs */
    {"POST", "/jobs/{job}/link", route_link, 0},
    {"DELETE", "/jobs/{job}/link", route_revoke_links, 0},

    /* Images */
    {"GET", "/images", route_images, 0},
    {"DELETE", "/images/{name}", route_delete_image, 0},
    {"POST", "/jobs/{job}/commit", route_commit, ROUTE_TAKES_JSON},
    {"GET", "/jobs/{job}/commit", route_show_commit, 0},
    {"DELETE", "/jobs/{job}/commit", route_cancel_commit, 0},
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

const Route *routes_find(const HttpRequest *request)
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
