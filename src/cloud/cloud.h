/* A cloud: somewhere that runners can be placed. Each kind is one constant table, and does nothing more;
 * plans, records, logs and files all travel over the link to one of its sites. Callers test capabilities,
 * never names. */
#pragma once

#include "cloud/identity.h"
#include "cloud/site.h"
#include "job/event.h"
#include "spec/config.h"
#include "spec/roles.h"
#include "wire/session.h"

/* A task, as a cloud needs to know it. */
typedef struct Placement {
    Site *site; /* ready, except that its link may be lost at any time */
    const Job *job;
    const Task *task;
    const char *task_folder; /* absolute; holds the plan */
    bool may_have_started;   /* `start` may have been called before, perhaps by an earlier server */
    json_t *ending;          /* for `release`, which may overrule it (job/diagnosis.h) */

    /* For the job's user: what the task waits for now. */
    void (*report_wait)(void *data, const char *text);
    void (*report)(void *data, const JobEvent *event);
    void *data;
    Cloud *cloud; /* the site's, unless the task runs in a framework */
} Placement;

/* Tells the job something that only its cloud knows, and takes over `data`. An EVENT_ENDED is for a task
 * that will not run: it ends the lifetime of every operation, and `release` follows. */
void placement_report(const Placement *placement, JobEventType type, json_t *data);
/* Takes the claim of a task that has no runner yet, and reports it as stopped. Calls back only if it has one.
 */
void placement_stop_unless_claimed(const Placement *placement, Lifetime *lifetime, DoneCallback done,
                                   void *data);

/* With an error nothing is known. Without, no runner of the task is alive: `evidence` says what became of it,
 * or is NULL if none was ever seen. */
typedef void (*ObserveCallback)(void *data, const char *evidence, const GError *error);

/* What one part of a cloud has now. */
typedef struct SurveyRow {
    const char *group; /* such as a partition; NULL for the whole */
    int64_t idle_nodes;
    int64_t nodes;
    int64_t free_gpus;
    int64_t gpus;
    int64_t free_npus;
    int64_t npus;
} SurveyRow;

typedef void (*SurveyCallback)(void *data, const SurveyRow *rows, size_t count, const GError *error);

/* `nodes` are borrowed, and NULL with an error; see cloud/nodes.h. A cloud that may not tell has none. */
typedef void (*NodesCallback)(void *data, const json_t *nodes, const GError *error);

/* Every operation is safe to repeat, since after a crash the server does not know how far it got. Arguments
 * are valid until the lifetime ends. ERROR_UNREACHABLE and ERROR_DISK_FULL mean "try again later". */
typedef struct CloudType {
    const char *name;
    /* May be NULL. Of several tables with one name, the first that suits the configuration is taken. */
    bool (*suits)(const CloudConfig *config);
    /* Its jobs run on the submitter's machine, so they may inherit the folder and the environment. */
    bool is_submitters_machine;
    /* Its tasks run on its sites, which the queue packs. Otherwise it has a scheduler of its own. */
    bool runs_on_sites;
    /* It is elsewhere, though ssh is not the way there, and runs images by itself. */
    bool is_container_service;
    /* What its sites must have on their PATH, ending with NULL; or NULL. */
    const char *const *programs;
    /* The name of its own scheduler, which also keeps the tasks' limits; or NULL. */
    const char *scheduler;

    /* Calls back once, perhaps at once, unless the lifetime ends first. That lasts as long as the link. */
    void (*open_link)(Site *site, Lifetime *lifetime, SiteOpened opened);
    /* Optional, for a cloud whose tasks share no files with its site. Each then has a site of its own for a
     * time, which this gives; else NULL. The task is handed its package and plan there once it has been
     * started, and its files are fetched to the cloud's site, on this machine, before it is released. A site
     * lasts long enough after that for its calls to fail. */
    Site *(*task_site)(Cloud *cloud, const Job *job, const Task *task);
    /* Optional: brings up to date what the next two need to know for this job. It cannot fail, and waits for
     * a few seconds at most: what it has not learnt refuses no job. May call back at once. */
    void (*refresh)(Cloud *cloud, const RoleList *roles, const char *group, Lifetime *lifetime, Callback done,
                    void *data);
    /* Optional: refuses a job that could not run there. `group` may be NULL. */
    bool (*check_job)(Cloud *cloud, const RoleList *roles, const char *group, GError **error);
    /* Optional: the milliseconds that its scheduler lets one attempt of such a job run, or 0 for no limit. */
    int64_t (*longest_run)(Cloud *cloud, const JobSpec *spec, const char *group);
    /* For a cloud with a site that has just answered. May call back at once. */
    void (*survey)(Cloud *cloud, Lifetime *lifetime, SurveyCallback done, void *data);
    /* For one with a scheduler: as cloud_list_nodes() and cloud_node_of() in cloud/nodes.h. */
    void (*list_nodes)(Cloud *cloud, Lifetime *lifetime, NodesCallback done, void *data);
    char *(*node_of)(Cloud *cloud, const Job *job, const Task *task);
    /* For a cloud that runs on sites: starts one task. `spec` is its role's. */
    void (*start)(const Placement *placement, const JobSpec *spec, Lifetime *lifetime, DoneCallback done,
                  void *data);
    /* For one with a scheduler: starts all of a job's tasks, whose plans are all written, with one request.
     * Both arrays go by rank. The first placement stands for the whole: ask it whether the gang may have
     * started, and report through it. If that is an end, the server stops the other tasks. */
    void (*start_gang)(const Placement *const *placements, const JobSpec *const *specs, Lifetime *lifetime,
                       DoneCallback done, void *data);
    /* What that would send: a `command` and, for its input, a `script`. No I/O. */
    json_t *(*describe_gang)(const Placement *const *placements, const JobSpec *const *specs);
    /* Optional: a start that gets ready, but takes effect only once the returned call's input is ended. NULL
     * means that this task cannot be started so. */
    LinkCall *(*start_held)(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
    /* Stays silent as long as the runner lives. ERROR_BUSY means that the task has another site now, or is
     * to be started again. */
    void (*observe)(const Placement *placement, Lifetime *lifetime, ObserveCallback gone, void *data);
    /* Makes the runner read its orders. */
    void (*signal)(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
    /* Ends whatever the task has left behind; only then may its resources go to another. */
    void (*release)(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
    /* Optional: adds a detour to a request for LINK_SESSION. */
    void (*add_detour)(const Placement *placement, Buffer *request);
    /* For a container service: the reference by which it knows a running task's image, to be freed; or NULL.
     */
    char *(*running_image)(Cloud *cloud, const Job *job, const Task *task);
    /* May be NULL. What holds the task up just now, to be freed; or NULL. */
    char *(*explain_wait)(const Placement *placement);
    /* Optional: frees its state, once its sites and its lifetime have ended. */
    void (*clear)(Cloud *cloud);
} CloudType;

struct Cloud {
    const CloudType *type;
    const CloudConfig *config;
    Lifetime *lifetime;
    GPtrArray *sites; /* at least one */
    Queue *queue;     /* of `common` */
    GHashTable *jobs; /* the ids of those that it has put there */
    /* See cloud/user_cloud.h. */
    const Identity *identity; /* NULL for the server's own account */
    Cloud *common;            /* itself, for that account */
    GPtrArray *user_clouds;   /* of a common one */
    GHashTable *barred;       /* of a user's: the names of its sites that are not ready */
    void *state;              /* its type's own */
    /* A framework is a cloud too (cloud/framework/allocation.h). Its sites only start and watch runners;
     * files go through the sites of the cloud that it runs on, its parent. */
    Cloud *parent;
    const Job *framework; /* NULL once that has been let go */

    /* Called when a site has become ready. */
    Callback room_appeared;
    void *data;
};

extern const CloudType kubernetes_cloud;
extern const CloudType kubernetes_storageless_cloud;
extern const CloudType local_cloud;
extern const CloudType slurm_cloud;
extern const CloudType ssh_cloud;

/* Connects to nothing yet. */
Cloud *cloud_new(const CloudConfig *config, Callback room_appeared, void *data, GError **error);
/* The same for a type that no configuration names. It has no site yet. */
Cloud *cloud_new_of_type(const CloudType *type, const CloudConfig *config, Callback room_appeared,
                         void *data);
/* For cloud/user_cloud.h. */
Cloud *cloud_new_beside(Cloud *common, const CloudType *type, const CloudConfig *config,
                        const Identity *identity);
void cloud_free(Cloud *cloud);

/* Notes whether a job has a place in the queue. Only while some job has are its sites kept connected. */
void cloud_note_job(Cloud *cloud, int64_t id, bool is_in_queue);
bool cloud_has_jobs(const Cloud *cloud);

Site *cloud_find_site(const Cloud *cloud, const char *name);
/* The cloud whose sites have its jobs' files: itself, or a framework's parent. */
const Cloud *cloud_of_files(const Cloud *cloud);
/* The site of the task's pool; NULL if that has left the configuration. */
Site *cloud_pool_of(const Cloud *cloud, const Task *task);
/* Where a placed task's files are now; NULL if that has left the configuration. */
Site *cloud_site_of(Cloud *cloud, const Job *job, const Task *task);
/* The first that is ready, or failing that the first. */
Site *cloud_ready_site(const Cloud *cloud);
/* NULL if some site is ready; else why none is. */
const char *cloud_trouble(const Cloud *cloud);
/* Whether a job there gets the submitter's folder and environment. */
bool cloud_job_inherits(const Cloud *cloud, const RoleList *roles);
/* What the job's unfinished tasks take from the cloud's queue, to be cleared. A task that has a pool while it
 * waits may start only there. */
Need cloud_need(const Cloud *cloud, const Job *job);
/* The fields of a task that gets this seat, for EVENT_DISPATCHED. */
json_t *cloud_place_task(const Cloud *cloud, const Seat *seat);
/* The start of a LINK_SESSION with a running task on that site. */
Buffer site_request_session(Site *site, const Job *job, const Task *task, SessionRole role);
/* Whether Stoker itself gives the task devices, rather than the cloud's scheduler. */
bool placement_takes_devices(const Placement *placement);
/* Refuses a job that could not run there. `group` may be NULL. */
bool cloud_check_job(Cloud *cloud, const RoleList *roles, const char *group, GError **error);
/* False for a framework that is not up, and so can neither be reached nor start a job. */
bool cloud_is_open(const Cloud *cloud);
/* False for a framework in an image, and for one whose set-up and uploads may yet make files. */
bool cloud_shows_host_files(const Cloud *cloud);
/* Whether a network lies between the server and its jobs. */
bool cloud_is_remote(const Cloud *cloud);
/* Connects to its sites if it has any job. */
void cloud_connect_if_needed(Cloud *cloud);
/* For a person's request: tries every site that is not ready, and calls back from the loop when all have
 * answered, or one has and the others are slow. The error is ERROR_FAILED, if none is ready. */
void cloud_prepare(Cloud *cloud, Lifetime *lifetime, DoneCallback done, void *data);
/* Calls back, perhaps at once, when every site has either answered or failed to. The error is as above. */
void cloud_await_untried(Cloud *cloud, Lifetime *lifetime, DoneCallback done, void *data);

/* Paths are stored relative to their site's base where they can be, so that a home can be moved; with a root
 * that is absolute they are too, so that the root can be changed. Each of these gives a stored path. */
char *cloud_stored_path(const Cloud *cloud, const char *name);
char *cloud_blob_cache(const Cloud *cloud, int64_t owner);
char *cloud_python_cache(const Cloud *cloud, int64_t owner);

/* The absolute path for a stored one, which these take over: on a site, or where a placed task is. */
char *site_path(const Site *site, char *stored);
char *task_path(const Task *task, char *stored);
/* A path that the user wrote, or NULL, with "~/" as the home folder where the task is. */
char *task_user_path(const Task *task, const char *path);
/* Where the task's runner finds its package. On the server's own disk that is the store's folder itself. */
char *task_blob_folder(const Cloud *cloud, const Job *job, const Task *task);
