/* The site's public images and those that users have saved, all in memory as the database has them.
 *
 * Saving a name again adds a version, with a tag that no other has. A job is given the newest one's reference
 * when it is submitted, so no node can mistake an older one for it. */
#pragma once

#include "server/users.h"

enum {
    IMAGE_VERSION_LIMIT = 1000, /* for each user */
};

typedef enum ImageStanding {
    IMAGE_FOREIGN, /* the site knows nothing of it */
    IMAGE_PUBLIC,
    IMAGE_OWN,
    IMAGE_OTHERS,
} ImageStanding;

struct Images {
    Server *server;
    json_t *versions; /* rows of store/image_table.h, oldest first */
    GQueue commits;   /* commit.c */
    GQueue supplies;  /* supply.c */
    GQueue removals;  /* removal.c */
};

/* Blocks. */
Images *images_load(Server *server, Database *database, GError **error);
/* Once the server's lifetime has ended. */
void images_free(Images *images);

ImageStanding images_standing(const Server *server, int64_t owner, const char *reference);
/* Whether a public image is in the repository of this reference. */
bool images_has_public_beside(const Server *server, const char *reference);
/* Replaces short names in the job and its roles. */
void images_resolve(const Server *server, int64_t owner, JobSpec *spec);

/* A new array of the owner's rows with that name, or with any if it is NULL; oldest first. */
json_t *images_versions(const Images *images, int64_t owner, const char *name);
/* As the API shows them: the public ones, and the newest version of each of the owner's. */
json_t *images_view_all(const Server *server, int64_t owner);
json_t *images_view(const Images *images, const json_t *row);

/* Each change goes on to the disk and into force even if the lifetime ends. The first takes over the row. */
void images_add(Images *images, json_t *row, Lifetime *lifetime, DoneCallback done, void *data);
void images_forget(Images *images, int64_t owner, const char *name, Lifetime *lifetime, DoneCallback done,
                   void *data);
