/* Which of a job's curves are meant. */
#include <fnmatch.h>
#include <string.h>

#include "metrics/curve_streams.h"

static bool is_from_log(const Series *series)
{
    return series->origin.source >= SOURCE_STDOUT;
}

static int compare_keys(const int64_t *keys, const int64_t *others, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (keys[index] != others[index])
            return keys[index] < others[index] ? -1 : 1;
    }
    return 0;
}

/* What was recorded on purpose goes before the log, and a curve before a setting that was printed once. */
static int compare_origins(const Series *first, const Series *second)
{
#define PREFERENCE(series)                                                                     \
    {                                                                                          \
        is_from_log(series), (series)->origin.rank, (series)->origin.process,                  \
            is_from_log(series) && curve_count((series)->curve) == 1, (series)->origin.source, \
            (int64_t)(series)->stream                                                          \
    }
    const int64_t keys[] = PREFERENCE(first);
    const int64_t others[] = PREFERENCE(second);
    return compare_keys(keys, others, G_N_ELEMENTS(keys));
}

static int compare_series(const void *first, const void *second)
{
    const Series *one = *(const Series *const *)first;
    const Series *other = *(const Series *const *)second;
    int order = strcmp(one->name, other->name);
    return order ? order : compare_origins(one, other);
}

static const Series *find_preferred(const Curves *curves, const char *name,
                                    int (*compare)(const char *, const char *))
{
    const Series *best = NULL;
    for (guint index = 0; index < curves->series->len; index++) {
        const Series *series = curves->series->pdata[index];
        if (compare(series->name, name) == 0 && (!best || compare_origins(series, best) < 0))
            best = series;
    }
    return best;
}

const Curve *curves_find(const Curves *curves, const char *name)
{
    const Series *series = find_preferred(curves, name, strcmp);
    if (!series)
        series = find_preferred(curves, name, g_ascii_strcasecmp);
    return series ? series->curve : NULL;
}

static bool is_of_ranks(const Series *series, int64_t first_rank, int64_t rank_count)
{
    return rank_count == 0 ||
           (series->origin.rank >= first_rank && series->origin.rank < first_rank + rank_count);
}

static bool mark_matches(const GPtrArray *all, const char *pattern, int flags, bool *marks)
{
    bool found = false;
    for (guint index = 0; index < all->len; index++) {
        const char *name = ((const Series *)all->pdata[index])->name;
        if (g_str_equal(name, pattern) || fnmatch(pattern, name, flags) == 0)
            marks[index] = found = true;
    }
    return found;
}

static GPtrArray *keep_named(const GPtrArray *all, const char *const *names)
{
    g_autofree bool *marks = g_new0(bool, all->len + 1);
    for (; *names; names++) {
        if (!mark_matches(all, *names, 0, marks))
            (void)mark_matches(all, *names, FNM_CASEFOLD, marks);
    }
    GPtrArray *kept = g_ptr_array_new();
    for (guint index = 0; index < all->len; index++) {
        if (marks[index])
            g_ptr_array_add(kept, all->pdata[index]);
    }
    return kept;
}

static void keep_first_of_each_name(GPtrArray *sorted)
{
    guint count = 0;
    for (guint index = 0; index < sorted->len; index++) {
        Series *series = sorted->pdata[index];
        if (count == 0 || !g_str_equal(series->name, ((const Series *)sorted->pdata[count - 1])->name))
            sorted->pdata[count++] = series;
    }
    g_ptr_array_set_size(sorted, (gint)count);
}

GPtrArray *curves_select(const Curves *curves, const Selection *selection)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (guint index = 0; index < curves->series->len; index++) {
        if (is_of_ranks(curves->series->pdata[index], selection->first_rank, selection->rank_count))
            g_ptr_array_add(found, curves->series->pdata[index]);
    }
    g_ptr_array_sort(found, compare_series);
    if (!selection->every_origin)
        keep_first_of_each_name(found);
    return selection->names && *selection->names ? keep_named(found, selection->names)
                                                 : g_steal_pointer(&found);
}

const Series *curves_usage(const Curves *curves, int64_t rank, UsageKind kind)
{
    const Stream *stream = rank < curves->usage_streams->len ? curves->usage_streams->pdata[rank] : NULL;
    return stream && stream->series ? g_hash_table_lookup(stream->series, usage_names[kind]) : NULL;
}

/* 0 for a name that is no loss. */
static int rate_as_loss(const char *name)
{
    if (!strcasestr(name, "loss"))
        return 0;
    if (g_ascii_strcasecmp(name, "loss") == 0)
        return 3;
    return strcasestr(name, "train") ? 2 : 1;
}

const Series *curves_find_loss(const Curves *curves, int64_t first_rank, int64_t rank_count)
{
    const Series *best = NULL;
    int best_rating = 0;
    for (guint index = 0; index < curves->series->len; index++) {
        const Series *series = curves->series->pdata[index];
        int rating = is_of_ranks(series, first_rank, rank_count) ? rate_as_loss(series->name) : 0;
        if (rating > best_rating || (best && rating == best_rating && compare_series(&series, &best) < 0)) {
            best = series;
            best_rating = rating;
        }
    }
    return best;
}
