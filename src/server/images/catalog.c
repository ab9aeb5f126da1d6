#include "server/images/catalog.h"

#include "base/units.h"
#include "server/images/naming.h"
#include "server/images/supply.h"
#include "spec/container_values.h"
#include "store/image_table.h"

typedef struct Change {
    Images *images;
    json_t *row; /* without a reference, it stands for all versions that are to go */
    LifetimeHook *hook;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;
} Change;

Images *images_load(Server *server, Database *database, GError **error)
{
    json_t *versions = image_table_load(database, NULL, error);
    if (!versions)
        return NULL;
    supply_offer(server);
    return g_memdup2(&(Images){.server = server, .versions = versions}, sizeof(Images));
}

void images_free(Images *images)
{
    if (images)
        json_decref(images->versions);
    g_free(images);
}

static bool row_is(const json_t *row, int64_t owner, const char *name)
{
    return json_get_number(row, "owner") == owner && (!name || g_str_equal(json_get_text(row, "name"), name));
}

json_t *images_versions(const Images *images, int64_t owner, const char *name)
{
    json_t *found = json_array();
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach(images->versions, index, row) {
        if (row_is(row, owner, name))
            json_array_append(found, row);
    }
    return found;
}

/* Whose it is */

static bool is_in_same_repository(const char *first, const char *second)
{
    g_autofree char *one = image_location(first);
    g_autofree char *other = image_location(second);
    return g_str_equal(one, other);
}

static bool matches_public(const Server *server, const char *reference,
                           bool (*matches)(const char *first, const char *second))
{
    const char *name = NULL;
    const json_t *image = NULL;
    json_object_foreach(server->config->images.public_images, name, image) {
        const char *known = json_get_text(image, "image");
        if (image_is_path(known) || image_is_path(reference) ? g_str_equal(known, reference)
                                                             : matches(known, reference))
            return true;
    }
    return false;
}

bool images_has_public_beside(const Server *server, const char *reference)
{
    return matches_public(server, reference, is_in_same_repository);
}

/* The user under whose prefix it lies, or 0. What lies right below the site's may be anyone's work. */
static int64_t owner_by_prefix(const Server *server, const char *location)
{
    const ImageConfig *config = &server->config->images;
    g_autofree char *sample = g_strconcat(image_config_prefix(config), "/x/", NULL);
    g_autofree char *prefix = sample ? image_location(sample) : NULL;
    size_t length = prefix ? strlen(prefix) - strlen("x/") : 0;
    if (!prefix || strncmp(location, prefix, length) != 0 || !strchr(location + length, '/'))
        return 0;
    g_autofree char *name = g_strndup(location + length, strcspn(location + length, "/"));
    const User *user = users_find_named(server->users, name);
    return user ? user->identity.owner : 0;
}

/* That holds for images from before a change of the registry, and for those of the server's own user. */
static int64_t owner_by_record(const Images *images, const char *location)
{
    const char *name = strrchr(location, '/') + 1;
    size_t index = 0;
    const json_t *row = NULL;
    json_array_foreach(images->versions, index, row) {
        if (g_str_has_prefix(json_get_text(row, "name"), name)) {
            g_autofree char *known = image_location(json_get_text(row, "reference"));
            if (g_str_equal(known, location))
                return json_get_number(row, "owner");
        }
    }
    return 0;
}

ImageStanding images_standing(const Server *server, int64_t owner, const char *reference)
{
    if (matches_public(server, reference, image_is_same))
        return IMAGE_PUBLIC;
    if (image_is_path(reference))
        return IMAGE_FOREIGN;
    g_autofree char *location = image_location(reference);
    int64_t holder = owner_by_record(server->images, location);
    holder = holder ? holder : owner_by_prefix(server, location);
    return !holder ? IMAGE_FOREIGN : holder == owner ? IMAGE_OWN : IMAGE_OTHERS;
}

/* Short names */

/* The whole reference of a name's tag counts as that name, since the tag moves. */
static const char *resolve(const Server *server, int64_t owner, const char *image)
{
    const ImageConfig *config = &server->config->images;
    if (!image || image_is_path(image))
        return NULL;
    g_autofree char *prefix = image_user_prefix(config, users_find(server->users, owner));
    bool is_whole = g_str_has_prefix(image, prefix);
    g_autofree char *name = image_short_name(is_whole ? image + strlen(prefix) : image, NULL);
    if (!name)
        return NULL;
    g_autoptr(json_t) versions = images_versions(server->images, owner, name);
    if (json_array_size(versions) > 0)
        return json_get_text(json_array_get(versions, json_array_size(versions) - 1), "reference");
    return is_whole ? NULL : json_get_text(json_object_get(config->public_images, name), "image");
}

void images_resolve(const Server *server, int64_t owner, JobSpec *spec)
{
    const char *found = resolve(server, owner, spec->image);
    if (found) {
        g_free(spec->image);
        spec->image = g_strdup(found);
    }
    const char *role = NULL;
    json_t *keys = NULL;
    json_object_foreach(spec->roles, role, keys) {
        if ((found = resolve(server, owner, json_get_text(keys, "image"))))
            json_object_set_new(keys, "image", json_string(found));
    }
}

/* Views */

json_t *images_view(const Images *images, const json_t *row)
{
    g_autoptr(json_t) versions =
        images_versions(images, json_get_number(row, "owner"), json_get_text(row, "name"));
    g_autofree char *created_at = time_format(json_get_number(row, "created_at"));
    json_t *view = json_pack("{ss ss ss sn ss sI}", "name", json_get_text(row, "name"), "kind", "own",
                             "reference", json_get_text(row, "reference"), "description", "created_at",
                             created_at, "versions", (json_int_t)json_array_size(versions));
    static const char *const copied[] = {"size", "base", "job", "digest", "cloud", "site"};
    for (size_t index = 0; index < G_N_ELEMENTS(copied); index++) {
        json_t *value = json_object_get(row, copied[index]);
        json_object_set(view, copied[index], value ? value : json_null());
    }
    return view;
}

json_t *images_view_all(const Server *server, int64_t owner)
{
    json_t *views = json_array();
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach(server->config->images.public_images, name, item)
        json_array_append_new(views, json_pack("{ss ss sO sO?}", "name", name, "kind", "public", "reference",
                                               json_object_get(item, "image"), "description",
                                               json_object_get(item, "description")));
    g_autoptr(json_t) versions = images_versions(server->images, owner, NULL);
    g_autoptr(json_t) newest = json_object();
    size_t index = 0;
    json_array_foreach(versions, index, item)
        json_object_set(newest, json_get_text(item, "name"), item);
    json_object_foreach(newest, name, item)
        json_array_append_new(views, images_view(server->images, item));
    return views;
}

/* Changes */

static void change_free(void *data)
{
    Change *change = data;
    json_decref(change->row);
    lifetime_unref(change->lifetime);
    g_free(change);
}

static void apply(Images *images, json_t *row)
{
    if (json_get_text(row, "reference")) {
        json_array_append(images->versions, row);
        return;
    }
    for (size_t index = json_array_size(images->versions); index-- > 0;) {
        if (row_is(json_array_get(images->versions, index), json_get_number(row, "owner"),
                   json_get_text(row, "name")))
            json_array_remove(images->versions, index);
    }
}

static void finish_change(void *data, json_t *result G_GNUC_UNUSED, const GError *error)
{
    Change *change = data;
    lifetime_forget(change->hook);
    if (!error)
        apply(change->images, change->row);
    if (!lifetime_is_over(change->lifetime))
        change->done(change->data, error);
    change_free(change);
}

static void begin_change(Change wanted, StoreFunction function)
{
    Server *server = wanted.images->server;
    Change *change = g_memdup2(&wanted, sizeof wanted);
    lifetime_ref(change->lifetime);
    change->hook = lifetime_on_end(server->lifetime, change_free, change);
    store_write(server->store, server->lifetime, function, json_deep_copy(change->row), finish_change,
                change);
}

void images_add(Images *images, json_t *row, Lifetime *lifetime, DoneCallback done, void *data)
{
    begin_change((Change){images, row, NULL, lifetime, done, data}, image_table_add);
}

void images_forget(Images *images, int64_t owner, const char *name, Lifetime *lifetime, DoneCallback done,
                   void *data)
{
    json_t *row = json_pack("{sI ss}", "owner", (json_int_t)owner, "name", name);
    begin_change((Change){images, row, NULL, lifetime, done, data}, image_table_delete);
}
