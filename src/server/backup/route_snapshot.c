/* The database, for a backup. */
#include "server/accounts/caller.h"
#include "server/routes.h"
#include "store/snapshot.h"

static void ask_for_more(void *data);

static void take_piece(void *data, json_t *piece, const GError *error)
{
    Call *call = data;
    Bytes bytes = {(const uint8_t *)json_string_value(piece), json_string_length(piece)};
    if (error) {
        call_fail(call, error);
    } else if (json_is_null(piece)) {
        ask_for_more(call);
    } else if (bytes.size == 0) {
        http_respond_end(call->request);
    } else {
        call_begin_stream(call, "application/vnd.sqlite3");
        (void)http_respond_write(call->request, bytes);
        http_respond_when_drained(call->request, ask_for_more, call);
    }
}

static void ask_for_more(void *data)
{
    Call *call = data;
    store_read(call->server->store, call->lifetime, snapshot_continue, NULL, take_piece, call);
}

static void end_snapshot(void *data)
{
    Server *server = data;
    server->is_backing_up = false;
    store_read(server->store, server->lifetime, snapshot_end, NULL, NULL, NULL);
}

void route_snapshot(Call *call)
{
    Server *server = call->server;
    /* It holds what not even an administrator is shown, such as the submitters' environments. */
    if (call->caller->token_id[0] || http_request_peer(call->request)) {
        call_refuse(call, ERROR_FORBIDDEN,
                    "only the server's own account makes backups; run `stoker server backup` as that one");
    } else if (server->is_backing_up) {
        call_refuse(call, ERROR_CONFLICT, "another backup is reading the database; try again after it");
    } else {
        server->is_backing_up = true;
        lifetime_on_end(call->lifetime, end_snapshot, server);
        ask_for_more(call);
    }
}
