#include "spec/datasets.h"

#include "base/files.h"
#include "base/text.h"
#include "spec/container_values.h"
#include "spec/values.h"
#include "storage/address.h"
#include "wire/dataset.h"

#define CACHE_SUFFIX ":cache"
#define DATASET_FORM "a name, a path, an s3:// address, or {name: NAME, cache: true}"

enum {
    DATASET_NAME_LIMIT = 128, /* bytes */
};

/* A dataset as it was written. */
typedef struct Draft {
    char *name;
    char *path;
    char *url;
    int64_t cache;
    int64_t verify;
} Draft;

static bool read_node_folder(const Value *value, GError **error)
{
    return remote_path_type.read(value, error) &&
           (g_path_is_absolute(value->node->text) ||
            error_set(error, ERROR_INVALID, "give the absolute path of a folder on each node's own disk"));
}

/* What it means depends on the other keys, so settle() checks it. */
static bool read_bytes(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_TEXT, "a name or a path", error))
        return false;
    *(char **)value->field = g_strdup(value->node->text);
    return true;
}

static const ValueType bytes_type = {.read = read_bytes, .clear = text_field_clear};
static const ValueType node_folder_type = {.read = read_node_folder, .clear = text_field_clear};

static const Key draft_keys[] = {
    {"name", &bytes_type, .offset = offsetof(Draft, name)},
    {"path", &bytes_type, .offset = offsetof(Draft, path)},
    {"url", &address_type, .offset = offsetof(Draft, url)},
    {"cache", &flag_type, .offset = offsetof(Draft, cache)},
    {"verify", &flag_type, .offset = offsetof(Draft, verify)},
    {0},
};

const Key dataset_cache_keys[] = {
    {"path", &node_folder_type, .offset = offsetof(DatasetCacheConfig, path)},
    {"common", &node_folder_type, .offset = offsetof(DatasetCacheConfig, common)},
    {"limit", &size_type, .offset = offsetof(DatasetCacheConfig, limit)},
    {"keep_free", &size_type, .offset = offsetof(DatasetCacheConfig, keep_free)},
    {"allowance", &duration_type, .offset = offsetof(DatasetCacheConfig, allowance)},
    {0},
};

static void draft_clear(Draft *draft)
{
    schema_clear(draft_keys, draft);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

static void dataset_free(void *data)
{
    Dataset *dataset = data;
    if (!dataset)
        return;
    g_free(dataset->name);
    g_free(dataset->source);
    g_free(dataset);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dataset, dataset_free)

const Dataset *datasets_next(const GPtrArray *datasets, const Dataset *dataset)
{
    for (guint index = 0; datasets && index < datasets->len; index++) {
        if (dataset == (index > 0 ? datasets->pdata[index - 1] : NULL))
            return datasets->pdata[index];
    }
    return NULL;
}

bool dataset_is_fetched(const Dataset *dataset)
{
    return is_storage_address(dataset->source);
}

bool dataset_is_shared(const Dataset *dataset)
{
    return path_is_within(dataset->source, CONTAINED_GDATA);
}

char *dataset_variable(const Dataset *dataset)
{
    g_autofree char *word = g_strcanon(g_ascii_strup(dataset->name, -1), G_CSET_A_2_Z G_CSET_DIGITS, '_');
    return g_strconcat("STOKER_DATASET_", word, NULL);
}

/* Reading */

static bool is_claim(const char *source)
{
    return g_str_has_prefix(source, CLAIM_SOURCE_PREFIX);
}

static bool is_more_than_a_name(const char *text)
{
    return *text == '/' || *text == '.' || path_is_from_home(text) || is_claim(text) || strstr(text, "://");
}

/* What follows "NAME=", if the text begins so. */
static const char *skip_name(const char *text)
{
    size_t length = strcspn(text, "=/");
    return text[length] == '=' && !is_claim(text) ? text + length + 1 : text;
}

char *dataset_resolve_flag(const char *text)
{
    const char *source = skip_name(text);
    g_autofree char *folder = *source == '.' ? g_get_current_dir() : NULL;
    return g_strdup_printf("%.*s%s%s%s", (int)(source - text), text, folder ? folder : "", folder ? "/" : "",
                           source);
}

/* [NAME=]SOURCE[:cache] */
static void read_short_form(const char *text, Draft *draft)
{
    const char *rest = skip_name(text);
    draft->cache = g_str_has_suffix(rest, CACHE_SUFFIX);
    g_autofree char *source = g_strndup(rest, strlen(rest) - (draft->cache ? strlen(CACHE_SUFFIX) : 0));
    if (rest == text) {
        draft->name = g_steal_pointer(&source);
        return;
    }
    draft->name = g_strndup(text, (size_t)(rest - text) - 1);
    draft->path =
        is_more_than_a_name(source) ? g_strdup(source) : g_strconcat(CONTAINED_GDATA "/", source, NULL);
}

static char *settle_address(const char *text, GError **error)
{
    g_auto(Address) address = {0};
    if (!is_storage_address(text))
        error_set(error, ERROR_INVALID, "only s3:// and fds:// addresses can be fetched");
    return is_storage_address(text) && address_parse(text, &address, error) ? g_strdup(text) : NULL;
}

/* What follows "~" or "claim=" is tidied as an absolute path is, so it cannot climb out. */
static char *settle_path(const char *text, const char *folder, GError **error)
{
    if (path_is_from_home(text) || is_claim(text)) {
        size_t length = strcspn(text, "/");
        g_autofree char *rest = g_canonicalize_filename(text + length + strspn(text + length, "/"), "/");
        return g_strdup_printf("%.*s%s", (int)length, text, rest[1] ? rest : "");
    }
    if (*text == '/' || folder)
        return g_canonicalize_filename(text, folder ? folder : "/");
    error_set(error, ERROR_INVALID, "give an absolute path, or one that begins with ~/");
    return NULL;
}

static char *settle_source(const Draft *draft, const char *folder, GError **error)
{
    const char *given = draft->url ? draft->url : draft->path;
    if (draft->url && draft->path) {
        error_set(error, ERROR_INVALID, "it has both `path` and `url`; keep one");
        return NULL;
    }
    if (given || (draft->name && is_more_than_a_name(draft->name))) {
        given = given ? given : draft->name;
        return strstr(given, "://") ? settle_address(given, error) : settle_path(given, folder, error);
    }
    g_autofree char *path = g_canonicalize_filename(draft->name ? draft->name : "", CONTAINED_GDATA);
    if (g_str_has_prefix(path, CONTAINED_GDATA "/"))
        return g_steal_pointer(&path);
    error_set(error, ERROR_INVALID, "give the `name` of a shared dataset, a `path` or a `url`");
    return NULL;
}

static bool check_name(const char *name, GError **error)
{
    g_autofree char *shown = text_excerpt(name);
    return (*name && *name != '.' && !strchr(name, '/') && strlen(name) <= DATASET_NAME_LIMIT &&
            text_is_printable(name)) ||
           error_set(error, ERROR_INVALID,
                     "'%s' cannot name a dataset; give it a `name` of at most %d bytes, with no / and no dot "
                     "first",
                     shown, DATASET_NAME_LIMIT);
}

static Dataset *settle(const Draft *draft, const char *folder, GError **error)
{
    g_autoptr(Dataset) dataset = g_new(Dataset, 1);
    *dataset = (Dataset){NULL, settle_source(draft, folder, error), draft->cache == 1, draft->verify == 1};
    if (!dataset->source)
        return NULL;
    bool is_named = draft->name && (draft->path || draft->url);
    dataset->name = is_named ? g_strdup(draft->name) : g_path_get_basename(dataset->source);
    if (strlen(dataset->source) > PATH_LIMIT)
        error_set(error, ERROR_INVALID, "its path is longer than the limit of %d bytes", PATH_LIMIT);
    else if (dataset->is_verified && !dataset->is_cached && !dataset_is_fetched(dataset))
        error_set(error, ERROR_INVALID, "`verify` checks a copy; add `cache: true`");
    else if (check_name(dataset->name, error))
        return g_steal_pointer(&dataset);
    return NULL;
}

static bool make_way_for(GPtrArray *datasets, const Dataset *dataset, GError **error)
{
    g_autofree char *variable = dataset_variable(dataset);
    for (guint index = 0; index < datasets->len; index++) {
        const Dataset *earlier = datasets->pdata[index];
        g_autofree char *taken = dataset_variable(earlier);
        if (!g_str_equal(variable, taken))
            continue;
        if (!g_str_equal(earlier->name, dataset->name))
            return error_set(error, ERROR_INVALID, "%s and %s would both be $%s; give one another `name`",
                             earlier->name, dataset->name, variable);
        g_ptr_array_remove_index(datasets, index);
        return true;
    }
    return datasets->len < DATASET_COUNT_LIMIT ||
           error_set(error, ERROR_INVALID, "more than the limit of %d datasets; name a folder above them",
                     DATASET_COUNT_LIMIT);
}

static bool add_dataset(const Value *value, const Node *node, GError **error)
{
    g_auto(Draft) draft = {0};
    draft_clear(&draft);
    value->cursor->line = node->line;
    if (node->kind == NODE_MAP ? !schema_read_members(draft_keys, node, &draft, value->cursor, error)
                               : !node_expect(node, NODE_TEXT, DATASET_FORM, error))
        return false;
    if (node->kind == NODE_TEXT)
        read_short_form(node->text, &draft);
    g_autoptr(Dataset) dataset = settle(&draft, value->cursor->document->folder, error);
    GPtrArray **datasets = value->field;
    if (!dataset || (*datasets && !make_way_for(*datasets, dataset, error)))
        return false;
    if (!*datasets)
        *datasets = g_ptr_array_new_with_free_func(dataset_free);
    g_ptr_array_add(*datasets, g_steal_pointer(&dataset));
    return true;
}

static bool read_datasets(const Value *value, GError **error)
{
    for (size_t index = 0; index < node_item_count(value->node); index++) {
        if (!add_dataset(value, node_item_at(value->node, index), error))
            return false;
    }
    return true;
}

static json_t *write_dataset(const Dataset *dataset)
{
    json_t *object = json_pack("{so}", "name", json_from_bytes(dataset->name));
    g_autofree char *implied = g_strconcat(CONTAINED_GDATA "/", dataset->name, NULL);
    if (!g_str_equal(dataset->source, implied) || is_more_than_a_name(dataset->name))
        json_object_set_new(object, dataset_is_fetched(dataset) ? "url" : "path",
                            json_from_bytes(dataset->source));
    if (dataset->is_cached)
        json_object_set_new(object, "cache", json_true());
    if (dataset->is_verified)
        json_object_set_new(object, "verify", json_true());
    return object;
}

static json_t *write_datasets(const void *field)
{
    const GPtrArray *datasets = *(GPtrArray *const *)field;
    json_t *list = datasets ? json_array() : NULL;
    DATASET_FOREACH(dataset, datasets)
        json_array_append_new(list, write_dataset(dataset));
    return list;
}

const ValueType datasets_type = {
    .read = read_datasets, .write = write_datasets, .clear = array_field_clear, .merges = true};
