#include "server/accounts/audit.h"

#include "base/text.h"
#include "server/accounts/caller.h"
#include "store/audit_table.h"

enum {
    TEXT_LIMIT = 200, /* characters */
    SWITCHING_PROTOCOLS = 101,
    FORBIDDEN = 403,
};

static bool is_kept(const Server *server)
{
    return server->config->team.listen || users_list(server->users)->len > 1;
}

static json_t *text_or_null(const char *text)
{
    g_autofree char *shown = text && *text ? text_shorten(text, TEXT_LIMIT) : NULL;
    return json_from_bytes(shown);
}

static json_t *number_or_null(int64_t number)
{
    return number ? json_integer(number) : json_null();
}

static json_t *make_row(const AuditEntry *entry)
{
    return json_pack("{sI sI so so so so}", "owner",
                     (json_int_t)(entry->user ? entry->user->identity.owner : 0), "time",
                     (json_int_t)g_get_real_time(), "address", text_or_null(entry->address), "action",
                     text_or_null(entry->action), "job", number_or_null(entry->job), "detail",
                     text_or_null(entry->detail));
}

static void report_loss(void *data G_GNUC_UNUSED, json_t *result G_GNUC_UNUSED, const GError *error)
{
    if (error)
        g_printerr("stoker: an entry of the audit trail is lost: %s\n", error->message);
}

static void store_row(Server *server, json_t *row)
{
    store_jot(server->store, server->lifetime, audit_table_add, row, report_loss, NULL);
}

void audit_add(Server *server, const AuditEntry *entry)
{
    if (is_kept(server))
        store_row(server, make_row(entry));
}

void audit_note(Call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(call->caller->note);
    call->caller->note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

/* Someone may give a token's secret where its id belongs. */
static char *describe_request(const HttpRequest *request)
{
    const char *const *segments = http_request_path(request);
    if (g_strcmp0(segments[0], "api") == 0 && g_strcmp0(segments[1], "v1") == 0)
        segments += 2;
    GString *text = g_string_new(http_request_method(request));
    g_string_append_c(text, ' ');
    for (; *segments; segments++)
        g_string_append_printf(text, "/%s", strstr(*segments, TOKEN_PREFIX) ? TOKEN_PREFIX "..." : *segments);
    return g_string_free(text, FALSE);
}

static bool is_of_interest(const Call *call)
{
    int status = http_request_status(call->request);
    bool only_reads = call->caller->only_reads && status != SWITCHING_PROTOCOLS;
    return call->caller->note ||
           (call->caller->actor && (!only_reads || status == FORBIDDEN || caller_is_acting(call)));
}

static void record(void *data)
{
    const Call *call = data;
    Caller *caller = call->caller;
    if (caller->is_recorded || !is_kept(call->server) || !is_of_interest(call))
        return;
    caller->is_recorded = true;
    g_autofree char *action = describe_request(call->request);
    json_t *row = make_row(&(AuditEntry){caller->actor, http_request_peer(call->request), action,
                                         call->job ? call->job->id : 0, caller->note});
    json_object_update_new(row, json_pack("{so so so}", "acted_for",
                                          number_or_null(caller_is_acting(call) ? call->owner : 0), "token",
                                          text_or_null(caller->token_id), "status",
                                          number_or_null(http_request_status(call->request))));
    store_row(call->server, row);
}

/* A client that goes away unanswered may still have changed something. */
static void finish(void *data)
{
    const Call *call = data;
    record(data);
    g_free(call->caller->note);
}

void audit_watch(Call *call)
{
    http_request_when_answered(call->request, record, call);
    lifetime_on_end(call->lifetime, finish, call);
}
