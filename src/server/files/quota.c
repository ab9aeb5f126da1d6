#include "server/files/quota.h"

#include "base/units.h"
#include "loop/waiters.h"
#include "server/files/census.h"
#include "server/view.h"
#include "store/disk_table.h"

enum {
    /* An older figure still admits, but is renewed meanwhile. */
    FRESH_TIME = 60 * G_USEC_PER_SEC,
    /* Milliseconds for which anyone waits for a census, before going by the last one. */
    PATIENCE = 20 * 1000,
};

struct Quotas {
    Server *server;
    GHashTable *disks; /* by owner */
};

typedef struct Disk {
    Server *server;
    int64_t owner;
    int64_t quota;
    json_t *parts; /* see server/files/census.h */
    int64_t measured;
    int64_t measured_at;
    int64_t charged;       /* since the last census began */
    bool may_go_by_figure; /* somebody has waited for one under this quota, if in vain */

    Lifetime *census; /* of the one under way, or NULL */
    int64_t charged_before;
    /* It may already have passed what a newcomer has just deleted, so that one waits for the next. */
    Waiters waiters[2];
    int turn;
    bool is_next_wanted;
    CensusReach next_reach;
} Disk;

typedef struct Request {
    Disk *disk;
    int64_t size; /* to be admitted; -1 if it only wants a census */
    Lifetime *wait;
    LifetimeHook *hook;
    DoneCallback done;
    void *data;
} Request;

typedef struct Guard {
    Call *call;
    RouteHandler then;
} Guard;

static void disk_free(void *data)
{
    Disk *disk = data;
    g_clear_pointer(&disk->census, lifetime_end);
    json_decref(disk->parts);
    g_free(disk);
}

static Disk *disk_of(Server *server, int64_t owner)
{
    Disk *disk = g_hash_table_lookup(server->quotas->disks, &owner);
    if (disk)
        return disk;
    disk = g_new(Disk, 1);
    *disk = (Disk){server, owner, SPEC_UNSET, .parts = json_array()};
    g_hash_table_insert(server->quotas->disks, &disk->owner, disk);
    return disk;
}

static void take_parts(Disk *disk, json_t *parts, int64_t time)
{
    json_decref(disk->parts);
    disk->parts = json_deep_copy(parts);
    disk->measured_at = time;
    disk->may_go_by_figure = time != 0;
    disk->measured = 0;
    for (size_t index = 0; index < json_array_size(parts); index++)
        disk->measured += json_get_number(json_array_get(parts, index), "size");
}

static void take_rows(void *server, json_t *rows, const GError *error)
{
    if (error)
        g_printerr("stoker: cannot read the disk quotas: %s\n", error->message);
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach(rows, index, row) {
        Disk *disk = disk_of(server, json_get_number(row, "owner"));
        if (json_is_integer(json_object_get(row, "quota")))
            disk->quota = json_get_number(row, "quota");
        take_parts(disk, json_object_get(row, "parts"), json_get_number(row, "measured_at"));
    }
}

static void quotas_clear(void *quotas)
{
    g_hash_table_unref(((Quotas *)quotas)->disks);
}

Quotas *quotas_new(Server *server)
{
    Quotas *quotas = lifetime_alloc(server->lifetime, sizeof(Quotas));
    *quotas = (Quotas){server, g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, disk_free)};
    lifetime_on_end(server->lifetime, quotas_clear, quotas);
    store_read(server->store, server->lifetime, disk_table_load, json_object(), take_rows, server);
    return quotas;
}

/* 0 for none. */
static int64_t limit_of(const Disk *disk)
{
    return MAX(disk->quota == SPEC_UNSET ? disk->server->config->disk.quota : disk->quota, 0);
}

static bool has_room(const Disk *disk, int64_t size)
{
    return limit_of(disk) == 0 || MAX(size, 1) <= limit_of(disk) - disk->measured - disk->charged;
}

static void begin_census(Disk *disk, CensusReach reach);

static void finish_census(void *data, json_t *parts)
{
    Disk *disk = data;
    Waiters *served = &disk->waiters[disk->turn];
    take_parts(disk, parts, g_get_real_time());
    disk->charged -= disk->charged_before;
    store_jot(disk->server->store, disk->server->lifetime, disk_table_save_use,
              json_pack("{sI sI so}", "owner", (json_int_t)disk->owner, "measured_at",
                        (json_int_t)disk->measured_at, "parts", json_deep_copy(parts)),
              NULL, NULL);
    waiters_release(served, NULL);
    g_clear_pointer(&disk->census, lifetime_end);
    if (disk->is_next_wanted)
        begin_census(disk, disk->next_reach);
}

static void begin_census(Disk *disk, CensusReach reach)
{
    disk->turn = !disk->turn;
    disk->is_next_wanted = false;
    disk->next_reach = CENSUS_CONNECTED;
    disk->charged_before = disk->charged;
    disk->census = lifetime_new();
    census_begin(disk->server, disk->owner, reach, disk->parts, disk->census, finish_census, disk);
}

static void explain_refusal(const Disk *disk, int64_t size, GError **error)
{
    g_autofree char *used = size_describe(disk->measured + disk->charged);
    g_autofree char *limit = size_describe(limit_of(disk));
    g_autofree char *more = size_describe(size);
    g_autofree char *lack =
        has_room(disk, 0) ? g_strdup_printf(", and %s more will not fit", more) : g_strdup("");
    error_set(
        error, ERROR_DISK_FULL,
        "you use %s of your disk quota of %s%s; `stoker files usage` shows where. Free some with `stoker "
        "files rm`, `stoker delete --outputs` or `stoker gc`, or ask an administrator for more",
        used, limit, lack);
}

static void request_free(void *data)
{
    Request *request = data;
    lifetime_end(request->wait);
    g_free(request);
}

static void decide(void *data)
{
    Request request = *(Request *)data;
    g_autoptr(GError) error = NULL;
    lifetime_forget(request.hook);
    request_free(data);
    request.disk->may_go_by_figure = true;
    if (request.size >= 0 && !has_room(request.disk, request.size))
        explain_refusal(request.disk, request.size, &error);
    request.done(request.data, error);
}

static void take_census(void *request, const GError *error G_GNUC_UNUSED)
{
    decide(request);
}

static void await_census(Request wanted, CensusReach reach, Lifetime *lifetime)
{
    Disk *disk = wanted.disk;
    Request *request = g_memdup2(&wanted, sizeof wanted);
    request->wait = lifetime_new();
    request->hook = lifetime_on_end(lifetime, request_free, request);
    lifetime_after(request->wait, PATIENCE, decide, request);
    waiters_add(&disk->waiters[!disk->turn], request->wait, take_census, request);
    disk->is_next_wanted = true;
    disk->next_reach = MAX(disk->next_reach, reach);
    if (!disk->census)
        begin_census(disk, disk->next_reach);
}

void quota_admit(Server *server, int64_t owner, int64_t size, Lifetime *lifetime, DoneCallback done,
                 void *data)
{
    Disk *disk = disk_of(server, owner);
    if (limit_of(disk) > 0 && (!disk->may_go_by_figure || !has_room(disk, size))) {
        await_census((Request){disk, size, .done = done, .data = data}, CENSUS_USED, lifetime);
        return;
    }
    if (limit_of(disk) > 0 && !disk->census && g_get_real_time() - disk->measured_at > FRESH_TIME)
        begin_census(disk, CENSUS_CONNECTED);
    done(data, NULL);
}

static void pass_guard(void *data, const GError *error)
{
    const Guard *guard = data;
    if (error)
        call_fail(guard->call, error);
    else
        guard->then(guard->call);
}

void quota_guard(Call *call, RouteHandler then)
{
    Guard *guard = lifetime_alloc(call->lifetime, sizeof(Guard));
    *guard = (Guard){call, then};
    quota_admit(call->server, call->owner, 0, call->lifetime, pass_guard, guard);
}

void quota_charge(Server *server, int64_t owner, int64_t size)
{
    disk_of(server, owner)->charged += size;
}

void quota_measure(Server *server, int64_t owner, Lifetime *lifetime, DoneCallback done, void *data)
{
    await_census((Request){disk_of(server, owner), -1, .done = done, .data = data}, CENSUS_ALL, lifetime);
}

/* Figures may be very old if there was no quota to renew them for. */
void quota_set(Server *server, int64_t owner, int64_t quota)
{
    Disk *disk = disk_of(server, owner);
    disk->quota = quota;
    disk->may_go_by_figure = false;
}

static json_t *describe_part(const json_t *part)
{
    return json_pack("{ss ss? ss? sI ss?}", "kind", json_get_text(part, "kind"), "cloud",
                     json_get_text(part, "cloud"), "host", json_get_text(part, "host"), "size",
                     (json_int_t)json_get_number(part, "size"), "trouble", json_get_text(part, "trouble"));
}

json_t *quota_describe(Server *server, const User *user)
{
    const Disk *disk = disk_of(server, user->identity.owner);
    json_t *parts = json_array();
    for (size_t index = 0; index < json_array_size(disk->parts); index++)
        json_array_append_new(parts, describe_part(json_array_get(disk->parts, index)));
    return json_pack("{ss sI so sb so so}", "user", user->identity.name, "used",
                     (json_int_t)disk->measured + disk->charged, "quota",
                     limit_of(disk) ? json_integer(limit_of(disk)) : json_null(), "is_default",
                     disk->quota == SPEC_UNSET, "measured_at", view_time(disk->measured_at), "parts", parts);
}
