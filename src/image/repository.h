/* One repository of a registry, by the OCI distribution protocol. Errors name it.
 *
 * A descriptor is {mediaType, digest, size}. */
#pragma once

#include "base/json.h"
#include "image/spool.h"

#define MANIFEST_TYPE "application/vnd.oci.image.manifest.v1+json"
#define CONFIG_TYPE "application/vnd.oci.image.config.v1+json"
#define LAYER_TYPE "application/vnd.oci.image.layer.v1.tar"
#define GZIP_LAYER_TYPE LAYER_TYPE "+gzip"
#define ZSTD_LAYER_TYPE LAYER_TYPE "+zstd"

typedef struct Repository Repository;

/* `place` is as in image/errand.h, and must outlive it. Connects to nothing yet. */
Repository *repository_new(const json_t *place, const char *actions);
void repository_free(Repository *repository);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Repository, repository_free)

const char *repository_name(const Repository *repository);
bool repository_is_beside(const Repository *repository, const Repository *other);

/* Fails unless blobs can be added. */
bool repository_check_writable(Repository *repository, GError **error);

/* `reference` is a tag or a digest. What is asked for by digest is checked against that. */
json_t *repository_get_manifest(Repository *repository, const char *reference, GError **error);
bool repository_put_manifest(Repository *repository, const char *tag, const char *text, GError **error);
/* One that is not there is no failure. */
bool repository_delete_manifest(Repository *repository, const char *digest, GError **error);

/* The blob's size, or -1 if it lacks it. It is first mounted from `neighbour`, if that is not NULL. */
bool repository_find_blob(Repository *repository, const char *digest, const char *neighbour,
                          int64_t *ret_size, GError **error);
bool repository_get_blob(Repository *repository, const char *digest, Sink sink, void *data, GError **error);
bool repository_put_blob(Repository *repository, const char *digest, Region contents, GError **error);

json_t *descriptor_new(const char *type, const char *digest, int64_t size);
