#include "spec/container_values.h"

#include "base/files.h"
#include "base/text.h"
#include "spec/values.h"
#include "wire/link.h"

#define MOUNT_FORM "SOURCE:TARGET, with :ro after it for read-only"

bool image_is_path(const char *image)
{
    return strchr("/.~", *image) || (g_str_has_suffix(image, ".sif") && !strstr(image, "://"));
}

/* On the way to a registry such a name would become that of another repository. */
static bool has_hollow_part(const char *image)
{
    const char *rest = strstr(image, "://") ? strstr(image, "://") + strlen("://") : image;
    return strstr(image, "..") || strstr(image, "/./") || strstr(rest, "//");
}

static bool read_image(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_TEXT, "an image, such as pytorch/pytorch:2.5.1", error))
        return false;
    const char *image = value->node->text;
    if (image_is_path(image))
        return cloud_path_type.read(value, error);
    if (!word_type.read(value, error))
        return false;
    if (*image == '-' || image[strspn(image, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.:/@[]")] ||
        has_hollow_part(image))
        return error_set(error, ERROR_INVALID,
                         "'%s' is not an image's name; write it as in pytorch/pytorch:2.5.1, or give a path",
                         image);
    return true;
}

static bool read_engine(const Value *value, GError **error)
{
    static const char *const engines[] = {ENGINE_DOCKER, ENGINE_PODMAN, ENGINE_APPTAINER, NULL};
    return word_type.read(value, error) &&
           (g_strv_contains(engines, value->node->text) ||
            error_set(error, ERROR_INVALID, "there is no engine '%s'; use docker, podman or apptainer",
                      value->node->text));
}

const ValueType image_type = {.read = read_image, .write = text_field_write, .clear = text_field_clear};
const ValueType engine_type = {.read = read_engine, .write = text_field_write, .clear = text_field_clear};

Mount *mount_new(const char *source, const char *target, bool read_only)
{
    Mount *mount = g_new(Mount, 1);
    *mount = (Mount){g_strdup(source), g_strdup(target), read_only};
    return mount;
}

void mount_free(void *mount)
{
    g_free(((Mount *)mount)->source);
    g_free(((Mount *)mount)->target);
    g_free(mount);
}

/* Drops a last part that is a mode. */
static bool take_read_only(char **parts)
{
    guint count = g_strv_length(parts);
    bool read_only = count > 1 && g_str_equal(parts[count - 1], "ro");
    if (read_only || (count > 1 && g_str_equal(parts[count - 1], "rw")))
        g_clear_pointer(&parts[count - 1], g_free);
    return read_only;
}

static Mount *parse_mount(const char *text, const char *folder, GError **error)
{
    g_autofree char *shown = text_excerpt(text);
    g_auto(GStrv) parts = g_strsplit(text, ":", 4);
    bool read_only = take_read_only(parts);
    if (!parts[0] || !*parts[0] || g_strv_length(parts) > 2 ||
        (parts[1] ? *parts[1] != '/' : *parts[0] == '~' || g_str_has_prefix(text, CLAIM_SOURCE_PREFIX))) {
        error_set(error, ERROR_INVALID, "'%s' is not a mount; write " MOUNT_FORM ", and an absolute TARGET",
                  shown);
        return NULL;
    }
    bool stays_as_written = path_is_from_home(parts[0]) || g_str_has_prefix(text, CLAIM_SOURCE_PREFIX);
    g_autofree char *source = stays_as_written ? g_strdup(parts[0]) : resolve_path(parts[0], folder);
    g_autofree char *target = g_canonicalize_filename(parts[1] ? parts[1] : source, "/");
    if ((*source != '/' && !stays_as_written) || strchr(source, ':'))
        error_set(error, ERROR_INVALID, "'%s': give the source as an absolute path with no colon", shown);
    else if (g_str_equal(target, "/"))
        error_set(error, ERROR_INVALID, "'%s' would hide the image; choose a target below /", shown);
    else if (strlen(source) > PATH_LIMIT || strlen(target) > PATH_LIMIT)
        error_set(error, ERROR_INVALID, "'%s': a path is longer than the limit of %d bytes", shown,
                  PATH_LIMIT);
    else
        return mount_new(source, target, read_only);
    return NULL;
}

static gboolean have_one_target(const void *first, const void *second)
{
    return g_str_equal(((const Mount *)first)->target, ((const Mount *)second)->target);
}

static bool add_mount(const Value *value, const Node *node, GError **error)
{
    value->cursor->line = node->line;
    if (!node_expect(node, NODE_TEXT, MOUNT_FORM, error))
        return false;
    Mount *mount = parse_mount(node->text, value->cursor->document->folder, error);
    if (!mount)
        return false;
    GPtrArray **mounts = value->field;
    if (!*mounts)
        *mounts = g_ptr_array_new_with_free_func(mount_free);
    guint earlier = 0;
    if (g_ptr_array_find_with_equal_func(*mounts, mount, have_one_target, &earlier))
        g_ptr_array_remove_index(*mounts, earlier);
    g_ptr_array_add(*mounts, mount);
    return (*mounts)->len <= MOUNT_COUNT_LIMIT ||
           error_set(error, ERROR_INVALID, "more than the limit of %d mounts; mount a folder above them",
                     MOUNT_COUNT_LIMIT);
}

static bool read_mounts(const Value *value, GError **error)
{
    for (size_t index = 0; index < node_item_count(value->node); index++) {
        if (!add_mount(value, node_item_at(value->node, index), error))
            return false;
    }
    return true;
}

static json_t *write_mounts(const void *field)
{
    const GPtrArray *mounts = *(GPtrArray *const *)field;
    json_t *list = mounts ? json_array() : NULL;
    for (guint index = 0; mounts && index < mounts->len; index++) {
        const Mount *mount = mounts->pdata[index];
        g_autofree char *text =
            g_strconcat(mount->source, ":", mount->target, mount->read_only ? ":ro" : "", NULL);
        json_array_append_new(list, json_from_bytes(text));
    }
    return list;
}

const ValueType mounts_type = {
    .read = read_mounts, .write = write_mounts, .clear = array_field_clear, .merges = true};

bool mounts_cover(const GPtrArray *mounts, const char *path)
{
    for (guint index = 0; mounts && index < mounts->len; index++) {
        if (path_is_within(path, ((const Mount *)mounts->pdata[index])->target))
            return true;
    }
    return false;
}
