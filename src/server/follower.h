/* Sees one task through: starts it at most once, turns its records into events, passes on orders, and reports
 * its end when nothing of it is left. It keeps no state that matters, and on any trouble begins again from
 * the task's state and its folder. */
#pragma once

#include "server/launch.h"
#include "wire/orders.h"

typedef struct Follower Follower;

typedef struct FollowerOwner {
    Server *server;
    Launchpad *launchpad;
    const Orders *orders; /* as they are on disk */
    /* Must fold the event into the job before it returns. */
    void (*report)(void *data, const JobEvent *event);
    bool (*is_site_needed)(void *data, const Task *task); /* as in server/attempt.h */
    void *data;
} FollowerOwner;

/* It is freed with the lifetime. Until it has begun, it only acts on what is reported through its placement.
 */
Follower *follower_new(FollowerOwner owner, Cloud *cloud, const Job *job, const Task *task,
                       Lifetime *lifetime);
/* `caught_up` is as in server/attempt.h, and gets the owner's data. */
void follower_begin(Follower *follower, Callback caught_up);
/* For one that has begun, when the orders have changed. */
void follower_obey(Follower *follower);

/* Ends a pause between tries. */
void follower_hurry(Follower *follower);
/* Whether it has ended, and any files that would go with its site have been fetched. */
bool follower_has_left(const Follower *follower);
const Placement *follower_placement(const Follower *follower);
/* What it is waiting for, or NULL. */
const char *follower_obstacle(const Follower *follower);
