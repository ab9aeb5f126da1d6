#include "cloud/slurm/partitions.h"

#include "loop/waiters.h"
#include "spec/slurm_options.h"

enum {
    PARTITIONS_LIFE = 5 * 60 * G_USEC_PER_SEC,
};

typedef enum Column {
    COLUMN_NAME, /* the default's ends with a star */
    COLUMN_STATE,
    COLUMN_TIME_LIMIT,
    COLUMN_JOB_SIZE, /* nodes: "1-infinite", "1-4" or "1" */
    COLUMN_NODES,
    COLUMN_CPUS,
    COLUMN_MEMORY,
    COLUMN_GRES,
    COLUMN_COUNT,
} Column;

struct Partitions {
    GPtrArray *list;
    int64_t read_at;
    bool is_confirmed;
    int64_t reading_since; /* 0 unless sinfo is running */
    Waiters waiters;
};

typedef struct Wait {
    Partitions *partitions;
    Callback done; /* NULL once called */
    void *data;
} Wait;

static void clear_group(void *group)
{
    g_free(((NodeGroup *)group)->gres);
}

static void partition_free(void *data)
{
    Partition *partition = data;
    g_array_unref(partition->groups);
    g_free(partition->name);
    g_free(partition);
}

Partitions *partitions_new(void)
{
    Partitions *partitions = g_new0(Partitions, 1);
    partitions->list = g_ptr_array_new();
    return partitions;
}

void partitions_free(Partitions *partitions)
{
    g_ptr_array_unref(partitions->list);
    g_free(partitions);
}

static Partition *find(const GPtrArray *list, const char *name)
{
    for (guint index = 0; index < list->len; index++) {
        Partition *partition = list->pdata[index];
        if (g_str_equal(partition->name, name))
            return partition;
    }
    return NULL;
}

static int64_t read_amount(const char *text)
{
    int64_t amount = 0;
    return g_ascii_string_to_signed(text, 10, 0, PLENTY, &amount, NULL) ? amount : PLENTY;
}

static Partition *find_or_add(GPtrArray *list, char *const *columns)
{
    g_autofree char *name = g_strndup(columns[COLUMN_NAME], strcspn(columns[COLUMN_NAME], "*"));
    Partition *partition = find(list, name);
    if (partition)
        return partition;
    const char *dash = strchr(columns[COLUMN_JOB_SIZE], '-');
    partition = g_new(Partition, 1);
    *partition = (Partition){
        .name = g_steal_pointer(&name),
        .is_default = g_str_has_suffix(columns[COLUMN_NAME], "*"),
        .is_up = g_str_equal(columns[COLUMN_STATE], "up"),
        .node_limit = read_amount(dash ? dash + 1 : columns[COLUMN_JOB_SIZE]),
        .groups = g_array_new(FALSE, FALSE, sizeof(NodeGroup)),
    };
    g_array_set_clear_func(partition->groups, clear_group);
    (void)slurm_time_parse(columns[COLUMN_TIME_LIMIT], &partition->time_limit);
    g_ptr_array_add(list, partition);
    return partition;
}

static GPtrArray *read_listing(const char *listing)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(partition_free);
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) columns = g_strsplit(*line, "|", COLUMN_COUNT);
        if (g_strv_length(columns) < COLUMN_COUNT)
            continue;
        Partition *partition = find_or_add(list, columns);
        NodeGroup group = {read_amount(columns[COLUMN_NODES]), read_amount(columns[COLUMN_CPUS]),
                           read_amount(columns[COLUMN_MEMORY]), NULL};
        if (group.count == 0)
            continue;
        group.gres = g_strdup(columns[COLUMN_GRES]);
        g_array_append_val(partition->groups, group);
    }
    return list;
}

const GPtrArray *partitions_list(Cloud *cloud)
{
    return cluster_of(cloud)->partitions->list;
}

const Partition *partitions_find(Cloud *cloud, const char *name)
{
    return find(partitions_list(cloud), name);
}

GPtrArray *partitions_named(Cloud *cloud, const char *names)
{
    const GPtrArray *list = partitions_list(cloud);
    g_auto(GStrv) wanted = g_strsplit(names ? names : "", ",", -1);
    GPtrArray *named = g_ptr_array_new();
    for (guint index = 0; index < list->len; index++) {
        Partition *partition = list->pdata[index];
        if (names ? g_strv_contains((const char *const *)wanted, partition->name) : partition->is_default)
            g_ptr_array_add(named, partition);
    }
    return named;
}

int64_t partitions_time_limit(const GPtrArray *partitions)
{
    int64_t highest = 0;
    for (guint index = 0; index < partitions->len; index++) {
        const Partition *partition = partitions->pdata[index];
        if (partition->time_limit == 0)
            return 0;
        highest = MAX(highest, partition->time_limit);
    }
    return highest;
}

bool partitions_are_recent(Cloud *cloud)
{
    const Partitions *partitions = cluster_of(cloud)->partitions;
    return partitions->read_at && g_get_monotonic_time() - partitions->read_at < PARTITIONS_LIFE;
}

bool partitions_are_confirmed(Cloud *cloud)
{
    return cluster_of(cloud)->partitions->is_confirmed;
}

static void take_listing(void *data, const CommandResult *result, const GError *error)
{
    Partitions *partitions = data;
    g_autoptr(GPtrArray) list = read_listing(!error && result->status == 0 ? result->output : "");
    partitions->reading_since = 0;
    partitions->is_confirmed = list->len > 0;
    if (partitions->is_confirmed) {
        g_ptr_array_unref(partitions->list);
        partitions->list = g_steal_pointer(&list);
        partitions->read_at = g_get_monotonic_time();
    }
    waiters_release(&partitions->waiters, NULL);
}

void partitions_read(Cloud *cloud)
{
    Partitions *partitions = cluster_of(cloud)->partitions;
    if (partitions->reading_since)
        return;
    partitions->reading_since = g_get_monotonic_time();
    const char *arguments[] = {
        "sinfo", "--all", "--noheader", "--exact", "--noconvert", "--format=%P|%a|%l|%s|%D|%c|%m|%G", NULL};
    cluster_run(cloud, cloud->lifetime, &(SlurmCommand){arguments, .is_query = true}, take_listing,
                partitions);
}

static void end_wait(void *data, const GError *error G_GNUC_UNUSED)
{
    Wait *wait = data;
    Callback done = wait->done;
    wait->done = NULL;
    if (done)
        done(wait->data);
}

static void give_up(void *data)
{
    Wait *wait = data;
    if (wait->done)
        wait->partitions->is_confirmed = false;
    end_wait(wait, NULL);
}

void partitions_await(Cloud *cloud, int64_t patience, Lifetime *lifetime, Callback done, void *data)
{
    Partitions *partitions = cluster_of(cloud)->partitions;
    Wait *wait = lifetime_alloc(lifetime, sizeof(Wait));
    *wait = (Wait){partitions, done, data};
    partitions_read(cloud);
    waiters_add(&partitions->waiters, lifetime, end_wait, wait);
    int64_t spent = (g_get_monotonic_time() - partitions->reading_since) / 1000;
    lifetime_after(lifetime, MAX(patience - spent, 0), give_up, wait);
}
