/* What the platform's targets have in place of nodes, API servers, stores and registries. Nothing here makes
 * a connection, file_read() finds only the target's own files, and what is given to a worker is done at once.
 */
#pragma once

#include "cloud/cloud.h"
#include "fuzz.h"

/* A cloud whose sites all lead to one node, which the input plays. Of an answer, tag 0 is first sent as data,
 * and tag 999 as a record. */
typedef struct Stage {
    Config *config;
    Cloud *cloud;
    CloudType type;
    Lifetime *lifetime;
    GArray *lines;
    Bytes facts;   /* for LINK_INSPECT */
    Bytes answers; /* a line of take_message() for each other request, in a circle */
    Bytes unused;
} Stage;

/* A job that has been handed to a stage's cloud. */
typedef struct Cast {
    Job *job;
    RoleList *roles;
    GPtrArray *placements;
    GPtrArray *specs;
    bool has_news; /* the cloud has reported something */
} Cast;

/* The configuration must outlive it. Without `facts` the node has ample ones. */
Stage *stage_new(Config *config, const char *cloud, Bytes facts);
/* Runs the loop and answers, until nothing more is asked or it has gone on for long enough. */
void stage_run(Stage *stage);
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

/* NULL if the cloud refuses the job. The spec must outlive it. */
Cast *cast_new(Stage *stage, const JobSpec *spec);
/* What a dry run does: every role's plan, and the request to the cloud's scheduler. */
void cast_rehearse(const Cast *cast, const Stage *stage);
void cast_free(Cast *cast);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cast, cast_free)

/* For texts that are known to be sound. */
Config *config_of(const char *text);
JobSpec *spec_of(const char *text);

/* Sets what comes next from elsewhere, in parts (fuzz.h):
 *   libcurl        one for each request: the status, headers, an empty line and the body
 *   Kubernetes     the first for every request, and the others as the lines of every watch
 *   the server     one for each try at a stream
 *   errand_join()  all, as one stream */
void answer_with(Bytes parts);

/* To be freed. */
char *text_of(Bytes bytes);
/* A sink that adds to a Buffer. */
bool keep_bytes(void *buffer, Bytes piece, GError **error);
