/* What the parts of a running server share. */
#pragma once

#include "cloud/cloud.h"
#include "store/store.h"

enum {
    /* The server's own account: a personal server's one user. */
    PERSONAL_OWNER = 1,
};

typedef struct Accounts Accounts;
typedef struct Console Console;
typedef struct CurvesCache CurvesCache;
typedef struct Gateway Gateway;
typedef struct Images Images;
typedef struct Jobs Jobs;
typedef struct Pages Pages;
typedef struct Sharing Sharing;
typedef struct Quotas Quotas;
typedef struct Users Users;
typedef struct Vault Vault;

typedef struct Server {
    Lifetime *lifetime;
    Config *config;
    Store *store;
    Users *users;
    Vault *vault;
    Accounts *accounts;
    Console *console;
    GPtrArray *clouds;       /* of Cloud, as in the configuration: the common ones */
    GHashTable *user_clouds; /* such an array for each other user who has needed one, by id */
    Jobs *jobs;
    Pages *pages;
    Sharing *sharing;
    json_t *node_notes; /* of server/queues/node_notes.h */
    Quotas *quotas;
    Gateway *gateway;
    Images *images;
    CurvesCache *curves; /* of server/curves.h; NULL until it is needed */
    char *socket_path;
    int64_t started_at;
    bool is_backing_up;
    GHashTable *blob_uses; /* of server/blob_use.h, by owner */
} Server;

/* Of Cloud: all, as that user has them (cloud/user_cloud.h). */
const GPtrArray *server_clouds(const Server *server, int64_t owner);
/* One of those. ERROR_INVALID, naming those there are, for an unknown one. */
Cloud *server_find_cloud(const Server *server, int64_t owner, const char *name, GError **error);

/* Its framework while it is unfinished, if it has one; else the cloud that it names. NULL if that has left
 * the configuration. */
Cloud *server_cloud_of(const Server *server, const Job *job);
/* The machine that the server runs on, as the server's own account. Never give it a path of a user's. */
Site *server_own_site(const Server *server);
/* Where the task's files are; NULL if it has none yet, or that site has left the configuration. */
Site *server_site_of(const Server *server, const Job *job, const Task *task);
/* Why one of the job's sites cannot be reached, or NULL. */
char *server_explain_unreachable(const Server *server, const Job *job);

/* The folder of an owner's stored packages. */
char *server_blob_folder(int64_t owner);
