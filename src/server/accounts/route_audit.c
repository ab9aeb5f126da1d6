/* Reading the audit trail. */
#include "base/text.h"
#include "server/routes.h"
#include "server/view.h"
#include "store/audit_table.h"

enum {
    DEFAULT_PAGE_SIZE = 50,
    PAGE_SIZE_LIMIT = 1000,
};

static const char *name_user(const Call *call, const json_t *row, const char *key)
{
    const User *user = users_find(call->server->users, json_get_number(row, key));
    return user ? user->identity.name : NULL;
}

/* Where an administrator works from is not the user's business. */
static json_t *view_entry(const Call *call, const json_t *row)
{
    json_t *entry = json_pack("{so ss? ss?}", "time", view_time(json_get_number(row, "time")), "user",
                              name_user(call, row, "owner"), "for", name_user(call, row, "acted_for"));
    static const char *const copied[] = {"id", "address", "token", "action", "status", "job", "detail"};
    for (size_t index = 0; index < G_N_ELEMENTS(copied); index++) {
        json_t *value = json_object_get(row, copied[index]);
        json_object_set(entry, copied[index], value ? value : json_null());
    }
    if (!call->user->is_admin && json_get_number(row, "owner") != call->owner)
        json_object_update_new(entry, json_pack("{sn sn}", "address", "token"));
    return entry;
}

static void reply_with_entries(void *data, json_t *rows, const GError *error)
{
    Call *call = data;
    if (error) {
        call_fail(call, error);
        return;
    }
    json_t *entries = json_array();
    for (size_t index = 0; index < json_array_size(rows); index++)
        json_array_append_new(entries, view_entry(call, json_array_get(rows, index)));
    call_reply(call, 200, entries);
}

/* Leaves `ret_user` NULL for everybody. */
static bool choose_user(const Call *call, const User **ret_user, GError **error)
{
    const char *name = http_request_query(call->request, "user", 0);
    const User *named = name ? users_find_named(call->server->users, name) : NULL;
    if (name && named != call->user && !call->user->is_admin)
        return error_set(error, ERROR_FORBIDDEN, "only an administrator may see what others did");
    if (name && !named) {
        g_autofree char *shown = text_excerpt(name);
        return error_set(error, ERROR_INVALID, "there is no user %s; `stoker user list` shows them", shown);
    }
    *ret_user = call->user->is_admin ? named : call->user;
    return true;
}

void route_audit(Call *call)
{
    int64_t limit = DEFAULT_PAGE_SIZE;
    int64_t before = INT64_MAX;
    const User *user = NULL;
    g_autoptr(GError) error = NULL;
    if (!call_number(call, "limit", &limit, &error) || !call_number(call, "before", &before, &error) ||
        !choose_user(call, &user, &error)) {
        call_fail(call, error);
        return;
    }
    json_t *arguments =
        json_pack("{sI sI}", "limit", (json_int_t)MIN(limit, PAGE_SIZE_LIMIT), "before", (json_int_t)before);
    if (user)
        json_object_set_new(arguments, "user", json_integer(user->identity.owner));
    store_read(call->server->store, call->lifetime, audit_table_list, arguments, reply_with_entries, call);
}
