#include "server/images/removal.h"

#include "base/text.h"
#include "cloud/container/docker_api.h"
#include "server/images/catalog.h"
#include "server/images/courier.h"
#include "server/images/naming.h"
#include "server/turns.h"

enum {
    REASON_LIMIT = 300, /* characters */
};

typedef struct Removal {
    Server *server;
    int64_t owner;
    char *name;
    json_t *versions; /* that are left; the last is in hand */
    Link *link;       /* to the engine that has that one */
    json_t *notes;
    Lifetime *work;
    LifetimeHook *hook; /* on the server's */

    Lifetime *lifetime;
    ImageRemovalCallback done;
    void *data;
} Removal;

static void remove_next(void *data, const GError *error);

static void removal_free(void *data)
{
    Removal *removal = data;
    g_queue_remove(&removal->server->images->removals, removal);
    lifetime_end(removal->work);
    g_free(removal->name);
    json_decref(removal->versions);
    json_decref(removal->notes);
    lifetime_unref(removal->lifetime);
    g_free(removal);
}

static const json_t *in_hand(const Removal *removal)
{
    return json_array_get(removal->versions, json_array_size(removal->versions) - 1);
}

static void go_on(void *removal)
{
    remove_next(removal, NULL);
}

/* `reason` is NULL if it has gone. */
static void finish_version(Removal *removal, const char *reason)
{
    if (reason) {
        const json_t *row = in_hand(removal);
        g_autofree char *location = image_location(json_get_text(row, "reference"));
        g_autofree char *shown = text_shorten(reason, REASON_LIMIT);
        json_array_append_new(removal->notes, json_get_text(row, "digest")
                                                  ? json_sprintf("the registry keeps %s: %s", location, shown)
                                                  : json_sprintf("the engine keeps %s: %s",
                                                                 json_get_text(row, "reference"), shown));
    }
    json_array_remove(removal->versions, json_array_size(removal->versions) - 1);
    lifetime_after(removal->work, 0, go_on, removal);
}

static void take_engines_answer(void *removal, const DockerReply *reply, const GError *error)
{
    finish_version(removal, error ? error->message : reply->status == HTTP_NOT_FOUND ? NULL : reply->refusal);
}

static void ask_engine(void *data, const GError *error)
{
    Removal *removal = data;
    g_autofree char *socket = json_get_bytes(in_hand(removal), "socket");
    g_autofree char *target = g_strconcat("/images/", json_get_text(in_hand(removal), "reference"), NULL);
    if (error)
        finish_version(removal, error->message);
    else
        docker_call(removal->link, socket, removal->work,
                    &(DockerRequest){.method = "DELETE", .target = target}, take_engines_answer, removal);
}

static void remove_from_engine(Removal *removal, const json_t *row)
{
    Cloud *cloud = server_find_cloud(removal->server, removal->owner, json_get_text(row, "cloud"), NULL);
    Site *site = cloud ? cloud_find_site(cloud, json_get_text(row, "site")) : NULL;
    if (!site) {
        finish_version(removal, "its host is no longer in the configuration");
        return;
    }
    site_hurry(site);
    removal->link = site->link;
    g_autofree char *socket = json_get_bytes(row, "socket");
    Buffer request = link_request(LINK_WAKE_ENGINE, socket);
    link_do(site->link, removal->work, &request, ask_engine, removal);
}

static void take_registrys_answer(void *removal, const json_t *result G_GNUC_UNUSED, const GError *error)
{
    finish_version(removal, error ? error->message : NULL);
}

/* With the other versions in the same repository. */
static void remove_from_registry(Removal *removal, const json_t *row)
{
    g_autofree char *location = image_location(json_get_text(row, "reference"));
    json_t *digests = json_pack("[s]", json_get_text(row, "digest"));
    for (size_t index = json_array_size(removal->versions) - 1; index-- > 0;) {
        const json_t *other = json_array_get(removal->versions, index);
        g_autofree char *others_location = image_location(json_get_text(other, "reference"));
        if (json_get_text(other, "digest") && g_str_equal(location, others_location)) {
            json_array_append(digests, json_object_get(other, "digest"));
            json_array_remove(removal->versions, index);
        }
    }
    json_t *order = json_pack("{ss so so}", "action", "withdraw", "digests", digests, "target",
                              image_place(&removal->server->config->images, json_get_text(row, "reference")));
    courier_send(removal->server, (Errand){order, .done = take_registrys_answer, .data = removal},
                 removal->work);
}

static void remove_next(void *data, const GError *error)
{
    Removal *removal = data;
    const json_t *row = error ? NULL : in_hand(removal);
    if (row) {
        (json_get_text(row, "digest") ? remove_from_registry : remove_from_engine)(removal, row);
        return;
    }
    if (!lifetime_is_over(removal->lifetime))
        removal->done(removal->data, error ? NULL : removal->notes, error);
    lifetime_forget(removal->hook);
    removal_free(removal);
}

static void await_turn(void *data, const GError *error)
{
    static Turns turns = {.owner_limit = 2, .limit = 8};
    Removal *removal = data;
    if (error)
        remove_next(removal, error);
    else
        turns_await(&turns, removal->owner, removal->work, go_on, removal);
}

void image_removal_begin(Server *server, int64_t owner, const char *name, Lifetime *lifetime,
                         ImageRemovalCallback done, void *data)
{
    Removal *removal = g_new(Removal, 1);
    *removal = (Removal){
        .server = server,
        .owner = owner,
        .name = g_strdup(name),
        .versions = images_versions(server->images, owner, name),
        .notes = json_array(),
        .work = lifetime_new(),
        .hook = lifetime_on_end(server->lifetime, removal_free, removal),
        .lifetime = lifetime_ref(lifetime),
        .done = done,
        .data = data,
    };
    g_queue_push_tail(&server->images->removals, removal);
    images_forget(server->images, owner, name, removal->work, await_turn, removal);
}

bool image_removal_is_running(const Server *server, int64_t owner, const char *name)
{
    for (const GList *item = server->images->removals.head; item; item = item->next) {
        const Removal *removal = item->data;
        if (removal->owner == owner && g_str_equal(removal->name, name))
            return true;
    }
    return false;
}
