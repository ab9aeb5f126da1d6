/* A site: a machine that the server has a link to. That is this machine, an SSH host, a Slurm login node or a
 * pod. Each but a task's own is one pool of its cloud's queue, which is empty while the site cannot be
 * reached. Each user of a team has a site of their own for the machine, and one that is ready keeps the pool.
 *
 * The link connects on first use. After a failure it refuses calls for a while, longer each time, so that
 * many waiting jobs make few connections; and it tries again by itself as long as the cloud has any job. */
#pragma once

#include "cloud/link.h"
#include "job/job.h"
#include "queue/queue.h"
#include "spec/config.h"
#include "spec/inventory.h"

typedef struct CardWatch CardWatch;
typedef struct Cloud Cloud;

typedef struct Site {
    Cloud *cloud;
    const CloudConfig *config; /* its cloud's, unless it is a framework's node */
    const Task *host;          /* the task that such a node is, as long as the cloud has its framework */
    const char *name;
    const char *destination; /* for ssh; NULL for this machine */
    bool is_of_one_task;     /* see `task_site` in cloud/cloud.h */
    Link *link;
    struct Site *common; /* the same machine's in the common cloud; perhaps itself */
    struct Site *keeper; /* of a common site: the one whose facts make the pool, or NULL */

    Buffer facts;          /* the latest reply to LINK_INSPECT */
    Resources capacity;    /* what may be handed out, by those facts */
    Inventory *inventory;  /* the devices among that, or NULL */
    DeviceSet withheld;    /* the GPUs that were last seen in use without Stoker */
    CardWatch *card_watch; /* or NULL */
    bool ready;            /* the facts are of the present connection */
    char *trouble;         /* why the last connection failed, until there is a new one */
    bool silent;           /* a probe has run out of time, and nothing has been heard since */
    bool is_closed;

    /* The rest is private. */
    Lifetime *connection; /* or of the pause after one */
    Lifetime *greeting;   /* until the facts are there */
    bool pausing;
    int64_t pause;
} Site;

/* `descriptor` leads to `stoker-runner serve`, unless there is an error. */
typedef void (*SiteOpened)(Site *site, int descriptor, const GError *error);

Site *site_new(Cloud *cloud, const char *name, const char *destination);
void site_free(Site *site);

/* Calls back from the loop once the site is ready, or with ERROR_UNREACHABLE. */
void site_prepare(Site *site, Lifetime *lifetime, DoneCallback done, void *data);
/* Connects if its cloud has any job. */
void site_connect_if_needed(Site *site);
/* For a task's own site that has gone as it should: its calls fail, and that is no trouble. */
void site_close(Site *site);
/* Ends the pause after a failure, because a person is waiting. */
void site_hurry(Site *site);
/* Hurries and prepares the site. A link that is cut just now is opened again, as it would be later. */
void site_reach(Site *site, Lifetime *lifetime, DoneCallback done, void *data);

const char *site_fact(const Site *site, ReplyField field);
/* Those that may be handed out there. */
DeviceSet site_devices(const Site *site, DeviceKind kind);
/* What the site's pool has before it is first reached. */
void site_expect(Site *site, Resources capacity, const char *model);
/* Keeps these from the queue, in place of those that were. */
void site_withhold_gpus(Site *site, DeviceSet ids);
/* Why it has NVIDIA's driver and yet no GPU was found; or NULL. */
const char *site_gpu_trouble(const Site *site);
/* The folder from which stored paths start there, once the site has been ready. */
const char *site_base(const Site *site);
