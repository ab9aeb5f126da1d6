/* A framework as a cloud. Each of its tasks is a site, a node, whose link is a session in that task; so a
 * job's runner starts below the framework's own, with its variables, and outlives the link like any other.
 *
 * A job's plan, records, logs and files go the way that they would on the cloud that the framework runs on.
 * They therefore outlast the framework. */
#pragma once

#include "cloud/cloud.h"

/* The job must stay in memory until allocation_let_go(). */
Cloud *allocation_new(Cloud *parent, const Job *framework);
/* Acts on the framework's state. Safe to repeat. */
void allocation_advance(Cloud *cloud);
/* Closes the node of a task that has ended with all below it, and returns that node; NULL if it has none. */
Site *allocation_end_node(Cloud *cloud, const Task *task);
/* Keeps the cloud in memory, though perhaps without its framework, until the lifetime ends. */
void allocation_hold(Cloud *cloud, Lifetime *lifetime);
/* Closes its sites, and frees it once nobody holds it. */
void allocation_let_go(Cloud *cloud);

/* Whether jobs may be seated in it now. */
bool allocation_is_ready(const Cloud *cloud);
/* Why they may not, to be freed; or NULL. */
char *allocation_explain_wait(const Cloud *cloud);
/* How a job ends that its framework has left behind, as job/diagnosis.h has it. */
json_t *allocation_ending(const Cloud *cloud);
