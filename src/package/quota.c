#include "package/quota.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "wire/compare.h"

enum {
    NAMED_LIMIT = 5,
    /* The least share of the whole, in per cent, for which a path is named. */
    NOTABLE_AT_TOP = 1,
    NOTABLE_BELOW = 5,
};

typedef struct Weight {
    char *path;
    bool is_folder;
    double total;
    double unexplained; /* the total, less that of the notable paths below */
} Weight;

static void weight_free(void *data)
{
    Weight *weight = data;
    g_free(weight->path);
    g_free(weight);
}

/* Weights are sorted with a folder after its contents. */
static int compare_backwards(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    return strcmp(right, left);
}

static int compare_heaviest_first(const void *left_pointer, const void *right_pointer)
{
    const Weight *left = *(Weight *const *)left_pointer;
    const Weight *right = *(Weight *const *)right_pointer;
    return COMPARE(right->unexplained, left->unexplained);
}

static void add_weight(GTree *weights, const char *path, bool is_folder, double total, double unexplained)
{
    Weight *weight = g_tree_lookup(weights, path);
    if (!weight) {
        weight = g_new0(Weight, 1);
        weight->path = g_strdup(path);
        g_tree_insert(weights, weight->path, weight);
    }
    weight->is_folder |= is_folder;
    weight->total += total;
    weight->unexplained += unexplained;
}

/* Blames the deepest paths that hold a notable share: "data/raw/" rather than "data/" or each file in it. */
static GPtrArray *find_culprits(GTree *weights, double whole, bool folders_only)
{
    GPtrArray *culprits = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(weights); node; node = g_tree_node_next(node)) {
        Weight *weight = g_tree_node_value(node);
        const char *slash = strrchr(weight->path, '/');
        bool notable = (weight->is_folder || !folders_only) &&
                       weight->unexplained >= whole * (slash ? NOTABLE_BELOW : NOTABLE_AT_TOP) / 100;
        if (notable)
            g_ptr_array_add(culprits, weight);
        if (slash) {
            g_autofree char *parent = g_strndup(weight->path, (size_t)(slash - weight->path));
            add_weight(weights, parent, true, weight->total, notable ? 0 : weight->unexplained);
        }
    }
    g_ptr_array_sort(culprits, compare_heaviest_first);
    return culprits;
}

static char *describe_amount(double amount, bool by_count)
{
    return by_count ? g_strdup_printf("%.0f files", amount) : size_describe((int64_t)MIN(amount, 0x1p62));
}

static void append_culprits(GString *text, const Listing *listing, double whole, bool by_count)
{
    g_autoptr(GTree) weights = g_tree_new_full(compare_backwards, NULL, NULL, weight_free);
    for (size_t index = 0; index < listing->items->len; index++) {
        const ManifestEntry *entry = &listing_item(listing, index)->entry;
        double amount = by_count ? 1 : (double)entry->size;
        add_weight(weights, entry->path, entry->kind == ENTRY_FOLDER, amount, amount);
    }
    g_autoptr(GPtrArray) culprits = find_culprits(weights, whole, by_count);
    if (culprits->len > 0)
        g_string_append(text, " The largest paths:");
    for (size_t index = 0; index < MIN(culprits->len, NAMED_LIMIT); index++) {
        const Weight *weight = culprits->pdata[index];
        g_autofree char *amount = describe_amount(weight->total, by_count);
        g_autofree char *path = text_escape(weight->path);
        g_string_append_printf(text, "\n  %12s  %s%s", amount, path, weight->is_folder ? "/" : "");
    }
}

bool quota_check(const Listing *listing, const char *remedy, GError **error)
{
    const PackageOptions *options = &listing->options;
    bool by_count = listing->items->len > options->file_limit;
    if (!by_count && listing->size <= options->size_limit)
        return true;
    double whole = by_count ? listing->items->len : (double)listing->size;
    g_autofree char *origin = text_escape(listing->origin);
    g_autofree char *amount = describe_amount(whole, by_count);
    g_autofree char *limit =
        by_count ? g_strdup_printf("%" PRId64, options->file_limit) : size_format(options->size_limit);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s holds %s%s, and the limit for a package is %s.", origin,
                    listing->is_partial ? "at least " : "", amount, limit);
    append_culprits(text, listing, whole, by_count);
    return error_set(error, ERROR_TOO_LARGE, "%s\n%s, or raise packages.%s in the configuration.", text->str,
                     remedy, by_count ? "max_files" : "max_size");
}
