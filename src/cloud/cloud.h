/* A cloud: somewhere that runners can be placed. Each kind is one constant table, and does nothing more;
 * plans, records, logs and files all travel over the cloud's link. Callers test capabilities, never names. */
#pragma once

#include "cloud/link.h"
#include "queue/queue.h"
#include "spec/config.h"

typedef struct Cloud Cloud;

/* A task, as a cloud needs to know it. */
typedef struct Placement {
    const char *token;
    const char *task_folder; /* absolute; holds the plan */
} Placement;

/* With an error nothing is known. Without, no runner of the task is alive: `evidence` says what became of it,
 * or is NULL if none was ever seen. */
typedef void (*ObserveCallback)(void *data, const char *evidence, const GError *error);

/* Every operation is safe to repeat, since after a crash the server does not know how far it got. A placement
 * is valid until the lifetime ends. ERROR_UNREACHABLE and ERROR_DISK_FULL mean "try again later". */
typedef struct CloudType {
    const char *name;
    /* Its jobs run on the submitter's machine, so they inherit the folder and the environment. */
    bool is_submitters_machine;

    /* See LinkOpenFunction. */
    int (*open_link)(Cloud *cloud, GError **error);
    /* Fills in the cloud's facts. */
    void (*inspect)(Cloud *cloud, Lifetime *lifetime, DoneCallback done, void *data);
    void (*start)(Cloud *cloud, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                  void *data);
    /* Optional: a start that gets ready, but takes effect only once the returned call's input is ended. NULL
     * means that this task cannot be started so. */
    LinkCall *(*start_held)(Cloud *cloud, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                            void *data);
    /* Stays silent as long as the runner lives. */
    void (*observe)(Cloud *cloud, const Placement *placement, Lifetime *lifetime, ObserveCallback gone,
                    void *data);
    /* Makes the runner read its orders. */
    void (*signal)(Cloud *cloud, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                   void *data);
    /* Ends whatever the task has left behind; only then may its resources go to another. */
    void (*release)(Cloud *cloud, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                    void *data);
} CloudType;

struct Cloud {
    const CloudType *type;
    const CloudConfig *config;
    Link *link;
    Queue *queue;

    /* Facts. */
    Buffer node;        /* the reply to LINK_INSPECT */
    Resources capacity; /* what may be handed out */
    char *base;         /* the folder on the cloud from which relative paths start */
};

extern const CloudType local_cloud;

Cloud *cloud_new(const CloudConfig *config, GError **error);
void cloud_free(Cloud *cloud);

const char *cloud_node_text(const Cloud *cloud, ReplyField field);

/* A path below the cloud's root, as it is stored in a job: relative with the default root, so that a home can
 * be moved, and else absolute, so that the root can be changed. */
char *cloud_stored_path(const Cloud *cloud, const char *name);
/* The absolute path for a stored one, which this takes over. */
char *cloud_path(const Cloud *cloud, char *stored);
/* An owner's caches on the cloud, as absolute paths. */
char *cloud_blob_cache(const Cloud *cloud, int64_t owner);
char *cloud_python_cache(const Cloud *cloud, int64_t owner);
