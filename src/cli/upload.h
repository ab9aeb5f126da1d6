/* Packing a job's code and sending what the server lacks of it. If a file changes meanwhile, the error is
 * ERROR_PACKAGE_MISSING: scan again. */
#pragma once

#include "cli/client.h"
#include "cli/progress.h"
#include "cli/stored_package.h"
#include "package/package.h"
#include "spec/job_spec.h"

/* Starts as all zeros, and must not move. */
typedef struct Parcel {
    Package *package;
    json_t *server; /* its answer to GET /server */
    FetchedPackage fetched;
    Progress progress;
    bool is_silent; /* its warnings are not printed */
} Parcel;

void parcel_clear(Parcel *parcel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parcel, parcel_clear)

/* Fetches the package if it is in an object store, scans it within the server's limits, and prints the
 * warnings. */
bool upload_scan(Client *client, const JobSpec *spec, Parcel *parcel, GError **error);
/* The same for one on standard input (cli/received_package.h), which the spec only names. `received` is
 * called once that has been read. */
bool upload_scan_input(Client *client, const JobSpec *spec, bool is_folder, void (*received)(void),
                       Parcel *parcel, GError **error);
/* Stores a local package in the default bucket, if there is one. */
bool upload_keep(Parcel *parcel, GError **error);
bool upload_send(Client *client, Parcel *parcel, GError **error);
