/* A user's folder or archive as a package: a manifest, and on request the blobs that it names. All of it
 * blocks, so only commands use it. Nothing is copied to disk: blobs are read from the source when wanted. */
#pragma once

#include "base/error.h"
#include "wire/manifest.h"

typedef enum PackagePhase {
    PACKAGE_LISTING, /* a folder's files are counted; the total is 0, for unknown */
    PACKAGE_READING, /* bytes are hashed */
    PACKAGE_SENDING, /* bytes go to the sink */
} PackagePhase;

/* Called for every file and block, so it should draw only now and then. */
typedef void (*PackageProgress)(void *data, PackagePhase phase, int64_t done, int64_t total);
/* Takes the next piece of a bundle, which is never empty. */
typedef bool (*PackageSink)(void *data, Bytes piece, GError **error);

/* A folder or a single file that goes into the package at a path of its own. */
typedef struct Graft {
    char *source;
    char *path;
} Graft;

typedef struct PackageOptions {
    int64_t size_limit; /* bytes, unpacked */
    int64_t file_limit; /* files, links and folders */
    /* The job's command as one text, such as "python train.py" or "trainer.task"; may be NULL. An archive's
     * single top folder is kept if the command names it. */
    const char *command_hint;
    const Graft *grafts; /* the limits are for each by itself */
    size_t graft_count;
    PackageProgress progress; /* may be NULL */
    void *progress_data;
} PackageOptions;

typedef struct PackageSource PackageSource;

typedef struct Package {
    char *id;        /* the hash of the manifest */
    Buffer manifest; /* wire/manifest.h */
    int64_t files;   /* files and links */
    int64_t size;
    bool has_python_files; /* requirements.txt, setup.py or pyproject.toml is at the top */
    GPtrArray *warnings;   /* a few printable lines, for the user */
    /* The rest is private. */
    PackageSource *source; /* NULL if it has only grafts */
    GPtrArray *grafts;     /* of PackageSource */
} Package;

/* `path` is a folder, or a tar, tar.gz or zip file; or NULL. Beyond a limit, the error is ERROR_TOO_LARGE and
 * has several lines. ERROR_BUSY means that a file changed while it was read: scan again. */
Package *package_scan(const char *path, const PackageOptions *options, GError **error);
void package_free(Package *package);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Package, package_free)

/* These three leave its grafts aside. The folder that it was made from; NULL for an archive. */
const char *package_folder(const Package *package);
/* NULL if it has no such path. */
const ManifestEntry *package_find(const Package *package, const char *path);
/* In the order of their paths; NULL past the last. */
const ManifestEntry *package_entry(const Package *package, size_t index);

/* Streams a bundle (wire/bundle.h) of the blobs with these NULL-terminated hashes, reporting progress as the
 * scan did. ERROR_BUSY means that a file has changed since the scan: the bundle is then cut short inside or
 * before that blob, so drop the connection and scan again. */
bool package_write_bundle(const Package *package, const char *const *hashes, PackageSink sink, void *data,
                          GError **error);
