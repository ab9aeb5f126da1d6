/* The API (docs/api.md). Each route's file parses, calls the rest of the server, and formats. */
#pragma once

#include "server/call.h"

typedef enum RouteFlag {
    ROUTE_TAKES_JSON = 1,
    ROUTE_FOR_ADMINS = 2,
    ROUTE_FOR_STRANGERS = 4, /* its call has no user */
    ROUTE_ONLY_READS = 8,    /* though it is no GET; so the audit trail takes it for one */
} RouteFlag;

typedef struct Route {
    const char *method;
    const char *path; /* below /api/v1 */
    RouteHandler handler;
    RouteFlag flags;
} Route;

/* NULL if there is none. */
const Route *routes_find(const HttpRequest *request);

void route_server(Call *call);
void route_server_stop(Call *call);
void route_snapshot(Call *call);
void route_clouds(Call *call);
void route_connect(Call *call);
void route_collect(Call *call);
void route_add_package(Call *call);
void route_add_blobs(Call *call);
void route_submit(Call *call);
void route_list(Call *call);
void route_list_page(Call *call);
void route_trials(Call *call);
void route_show(Call *call);
void route_update(Call *call);
void route_stop(Call *call);
void route_upload(Call *call);
void route_delete(Call *call);
void route_events(Call *call);
void route_logs(Call *call);
void route_why(Call *call);
void route_stacks(Call *call);
void route_metrics(Call *call);
void route_points(Call *call);
void route_diff(Call *call);
void route_prometheus(Call *call);
void route_activity(Call *call);
void route_files(Call *call);
void route_file(Call *call);
void route_terminal(Call *call);
void route_tunnel(Call *call);
void route_dashboard(Call *call);

/* Accounts */
void route_login(Call *call);
void route_logout(Call *call);
void route_whoami(Call *call);
void route_users(Call *call);
void route_add_user(Call *call);
void route_update_user(Call *call);
void route_set_password(Call *call);
void route_user_key(Call *call);
void route_tokens(Call *call);
void route_add_token(Call *call);
void route_revoke_token(Call *call);
void route_audit(Call *call);

/* The console */
void route_ways_in(Call *call);
void route_open_session(Call *call);
void route_close_session(Call *call);
void route_add_ticket(Call *call);
void route_add_pass(Call *call);
void route_search(Call *call);
void route_changes(Call *call);
void route_log_window(Call *call);
void route_log_search(Call *call);
void route_archive(Call *call);
void route_read_spec(Call *call);
void route_add_archive(Call *call);

/* Queues */
void route_queues(Call *call);
void route_nodes(Call *call);
void route_drain_node(Call *call);
void route_resume_node(Call *call);
void route_usage(Call *call);

/* Secrets and keys */
void route_secrets(Call *call);
void route_set_secret(Call *call);
void route_delete_secret(Call *call);
void route_keys(Call *call);
void route_set_key(Call *call);
void route_delete_key(Call *call);
void route_fetch_package(Call *call);
void route_check_storage(Call *call);

/* Datasets */
void route_datasets(Call *call);
void route_drop_dataset(Call *call);

/* Files */
void route_home_list(Call *call);
void route_home_remove(Call *call);
void route_home_download(Call *call);
void route_home_upload(Call *call);
void route_home_partial(Call *call);
void route_home_make_folder(Call *call);
void route_home_make_link(Call *call);
void route_home_move(Call *call);
void route_file_access(Call *call);
void route_file_password(Call *call);
void route_file_password_remove(Call *call);
void route_disk(Call *call);
void route_disks(Call *call);
void route_disk_of_user(Call *call);
void route_disk_set_quota(Call *call);

/* Pages of jobs */
void route_link(Call *call);
void route_revoke_links(Call *call);

/* Images */
void route_images(Call *call);
void route_delete_image(Call *call);
void route_commit(Call *call);
void route_show_commit(Call *call);
void route_cancel_commit(Call *call);
