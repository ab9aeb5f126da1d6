/* The cluster's partitions and their limits, as sinfo last gave them. */
#pragma once

#include "cloud/slurm/cluster.h"

/* In place of an amount that has no limit, or that could not be read. Sums of such amounts do not overflow.
 */
#define PLENTY ((int64_t)1 << 30)

enum {
    /* How many milliseconds after its start sinfo is still waited for: if its answer would be good to have,
     * and if the job would probably fail without it. */
    SINFO_SHORT_PATIENCE = 1000,
    SINFO_LONG_PATIENCE = 5000,
};

/* Nodes that are alike. Those that are down count too, since they may come back. */
typedef struct NodeGroup {
    int64_t count;
    int64_t cpus;
    int64_t mebibytes;
    char *gres;
} NodeGroup;

typedef struct Partition {
    char *name;
    bool is_default;
    bool is_up;
    int64_t time_limit; /* milliseconds, or 0 */
    int64_t node_limit; /* for one job */
    GArray *groups;     /* of NodeGroup */
} Partition;

#define PARTITION_FOREACH_GROUP(group, partition)                    \
    for (const NodeGroup *group = (void *)(partition)->groups->data; \
         group < (const NodeGroup *)(void *)(partition)->groups->data + (partition)->groups->len; group++)

Partitions *partitions_new(void);
void partitions_free(Partitions *partitions);

/* Of Partition, and empty until sinfo has answered. Valid for this turn of the loop. */
const GPtrArray *partitions_list(Cloud *cloud);
/* NULL if there is none of that name. */
const Partition *partitions_find(Cloud *cloud, const char *name);
/* Those that are known among the comma-separated names; or for NULL the default one. To be freed. */
GPtrArray *partitions_named(Cloud *cloud, const char *names);
/* The highest time limit among them; 0 if one has none, or there are none. */
int64_t partitions_time_limit(const GPtrArray *partitions);

/* Whether they were read within the last minutes. */
bool partitions_are_recent(Cloud *cloud);
/* Whether the last sinfo answered, and nobody has since given up on another. */
bool partitions_are_confirmed(Cloud *cloud);
/* Runs sinfo, unless it is running. */
void partitions_read(Cloud *cloud);
/* The same, and calls back once it has ended in any way, or has run for `patience` milliseconds. */
void partitions_await(Cloud *cloud, int64_t patience, Lifetime *lifetime, Callback done, void *data);
