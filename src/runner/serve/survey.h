/* The files that a job has made, as a request for LINK_LIST describes them. */
#pragma once

#include "runner/system/failure.h"
#include "wire/manifest.h"

/* `parent` is the open folder that holds the file or link. */
typedef bool ChangeHandler(void *context, int parent, const ManifestEntry *entry, Failure *failure);

bool survey_changes(Bytes request, ChangeHandler *handle, void *context, Failure *failure);
