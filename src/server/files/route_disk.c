/* Users' disk use, and their quotas. */
#include "base/text.h"
#include "base/units.h"
#include "server/accounts/audit.h"
#include "server/files/quota.h"
#include "server/routes.h"
#include "store/disk_table.h"

/* The call's state is the user whom it is about. */
static void reply_with_disk(void *data, const GError *error G_GNUC_UNUSED)
{
    Call *call = data;
    call_reply(call, 200, quota_describe(call->server, call->state));
}

static void show(Call *call, const User *user)
{
    call->state = (void *)user;
    if (call_flag(call, "measure"))
        quota_measure(call->server, user->identity.owner, call->lifetime, reply_with_disk, call);
    else
        reply_with_disk(call, NULL);
}

void route_disk(Call *call)
{
    show(call, call->user);
}

void route_disk_of_user(Call *call)
{
    const User *user = call_named_user(call);
    if (user)
        show(call, user);
}

void route_disks(Call *call)
{
    const GPtrArray *users = users_list(call->server->users);
    json_t *disks = json_array();
    for (guint index = 0; index < users->len; index++)
        json_array_append_new(disks, quota_describe(call->server, users->pdata[index]));
    call_reply(call, 200, disks);
}

static bool parse_quota(const char *text, int64_t *ret_quota, GError **error)
{
    if (!text)
        return error_set(error, ERROR_INVALID, "give `quota`: a size such as 100G, none or default");
    if (!g_str_equal(text, "none") && !g_str_equal(text, "default"))
        return size_parse(text, ret_quota, error);
    *ret_quota = g_str_equal(text, "none") ? 0 : SPEC_UNSET;
    return true;
}

/* It takes effect even if the client has left, which is why the client's own callback follows a second write.
 */
static void apply_quota(void *server, json_t *row, const GError *error)
{
    const json_t *quota = json_object_get(row, "quota");
    if (!error)
        quota_set(server, json_get_number(row, "owner"),
                  json_is_integer(quota) ? json_integer_value(quota) : SPEC_UNSET);
}

static void confirm_quota(void *call, json_t *result G_GNUC_UNUSED, const GError *error)
{
    if (error)
        call_fail(call, error);
    else
        reply_with_disk(call, NULL);
}

void route_disk_set_quota(Call *call)
{
    const User *user = call_named_user(call);
    int64_t quota = 0;
    g_autoptr(GError) error = NULL;
    if (!user)
        return;
    if (!parse_quota(json_get_text(call->body, "quota"), &quota, &error)) {
        call_fail(call, error);
        return;
    }
    call->state = (void *)user;
    audit_note(call, "disk quota %s", json_get_text(call->body, "quota"));
    Server *server = call->server;
    json_t *row = json_pack("{sI so*}", "owner", (json_int_t)user->identity.owner, "quota",
                            quota == SPEC_UNSET ? NULL : json_integer(quota));
    store_write(server->store, server->lifetime, disk_table_save_quota, json_deep_copy(row), apply_quota,
                server);
    store_write(server->store, call->lifetime, disk_table_save_quota, row, confirm_quota, call);
}
