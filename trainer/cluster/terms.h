/* What all trainers of a run must agree on, as JSON. It is also all that a server knows of the model. */
#pragma once

#include "cluster/parcel.h"
#include "engine/updater.h"

/* The largest count of batches or samples that a peer may claim. */
#define LARGEST_COUNT ((int64_t)1 << 53)

/* Its `parameters` are an object, in the order of the usages (cluster/usage.h). */
json_t *terms_new(const Model *model, const GArray *usages, int64_t servers, int64_t passes);
/* The error names the first thing that differs. */
bool terms_compare(json_t *agreed, json_t *offered, GError **error);

/* An updater's counts, as an object. */
json_t *counts_to_json(const UpdaterCounts *counts);
bool counts_from_json(const json_t *object, UpdaterCounts *ret_counts, GError **error);
