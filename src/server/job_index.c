#include "server/job_index.h"

#include <inttypes.h>

struct JobIndex {
    GHashTable *name_counts;
    GHashTable *ids_by_key;
    GQueue keys; /* oldest first; owns the strings */
    unsigned key_limit;
};

static char *qualify(int64_t owner, const char *text)
{
    return g_strdup_printf("%" PRId64 " %s", owner, text);
}

JobIndex *job_index_new(unsigned key_limit)
{
    JobIndex *index = g_new(JobIndex, 1);
    *index = (JobIndex){
        .name_counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .ids_by_key = g_hash_table_new(g_str_hash, g_str_equal),
        .key_limit = key_limit,
    };
    return index;
}

void job_index_free(JobIndex *index)
{
    g_hash_table_unref(index->name_counts);
    g_hash_table_unref(index->ids_by_key);
    g_queue_clear_full(&index->keys, g_free);
    g_free(index);
}

void job_index_count_name(JobIndex *index, int64_t owner, const char *name, int change)
{
    g_autofree char *qualified = qualify(owner, name);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(index->name_counts, qualified)) + change;
    if (count > 0)
        g_hash_table_insert(index->name_counts, g_steal_pointer(&qualified), GINT_TO_POINTER(count));
    else
        g_hash_table_remove(index->name_counts, qualified);
}

bool job_index_has_name(const JobIndex *index, int64_t owner, const char *name)
{
    g_autofree char *qualified = qualify(owner, name);
    return g_hash_table_contains(index->name_counts, qualified);
}

void job_index_add_key(JobIndex *index, int64_t owner, const char *key, int64_t id)
{
    char *qualified = qualify(owner, key);
    g_hash_table_replace(index->ids_by_key, qualified, GSIZE_TO_POINTER(id));
    g_queue_push_tail(&index->keys, qualified);
    if (index->keys.length > index->key_limit) {
        g_autofree char *oldest = g_queue_pop_head(&index->keys);
        g_hash_table_remove(index->ids_by_key, oldest);
    }
}

int64_t job_index_find_key(const JobIndex *index, int64_t owner, const char *key)
{
    g_autofree char *qualified = qualify(owner, key);
    return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(index->ids_by_key, qualified));
}
