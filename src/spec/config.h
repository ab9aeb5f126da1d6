/* The configuration file. Strings are NULL and numbers SPEC_UNSET where neither it nor a default gives one.
 */
#pragma once

#include "spec/allowance.h"
#include "spec/files_config.h"
#include "spec/image_config.h"
#include "spec/job_spec.h"
#include "spec/notebook/notebook_config.h"
#include "spec/outside_config.h"
#include "spec/pages_config.h"
#include "spec/queue_config.h"
#include "spec/team_config.h"

enum {
    DEFAULT_VANISH_WAIT = 90 * 1000,
};

typedef struct CloudConfig {
    char *name;
    char *type;
    int64_t millicores; /* `cpus`: what Stoker may hand out */
    int64_t memory;
    /* `gpus` and `npus`: of each device, in place of those that are found */
    char **device_models[DEVICE_KIND_COUNT];
    char *gpu_locks;            /* NULL for the default */
    char **gpu_guests;          /* names of programs that do not make a card count as in use */
    int64_t millicores_per_gpu; /* what a job with GPUs reserves unless it says */
    int64_t memory_per_gpu;
    char *cgroup;   /* a path, or "none" */
    char *root;     /* where jobs' folders and caches go; absolute, or from the remote home */
    char *scratch;  /* default /tmp */
    char *userhome; /* as `root`; see cloud/lasting_folders.h */
    char *gdata;    /* likewise */
    DatasetCacheConfig dataset_cache;
    char *setup;
    char **env;   /* never NULL */
    char *engine; /* for jobs with an image */
    char *engine_socket;

    /* For a team's users. */
    char *helper; /* the root helper's socket */
    Allowance allow;

    char **hosts;     /* ssh destinations */
    char *login_node; /* one too */
    char **ssh_options;

    SlurmOptions slurm;
    int64_t poll_interval; /* milliseconds */
    int64_t vanish_wait;
    int64_t install_on_login; /* 0 or 1 */

    char *image; /* for jobs that name none */
    KubernetesCluster cluster;
    KubernetesOptions kubernetes;
} CloudConfig;

typedef struct Config {
    char *default_cloud;   /* default "local"; names one of `clouds` */
    GPtrArray *clouds;     /* of CloudConfig; the first is `local` */
    int64_t log_limit;     /* `logs.limit`, default 10G */
    int64_t package_size;  /* `packages.max_size`, default 2G */
    int64_t package_files; /* `packages.max_files`, default 100000 */
    ImageConfig images;
    StorageConfig storage;
    SchedulingConfig scheduling;
    NotifyConfig notify;
    TeamConfig team;
    NotebookConfig notebooks;
    PagesConfig pages;
    FilesConfig files;
    DiskConfig disk;
    GPtrArray *rule_books; /* `why`: of RuleBook (spec/rule_book.h), or NULL */
    GPtrArray *warnings;   /* of text: what was left out of opus's file */
} Config;

/* A missing or empty file gives the defaults. opus's clouds are added. */
Config *config_load(const char *path, GError **error);
/* NULL if there is none. */
const CloudConfig *config_find_cloud(const Config *config, const char *name);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)
