/* What `doctor` has found. */
#pragma once

#include "base/json.h"

typedef enum Verdict {
    VERDICT_OK,
    VERDICT_WARNING, /* jobs run, but less well than they could */
    VERDICT_FAULT,   /* jobs cannot run */
} Verdict;

/* Adds to an array, as `doctor --json` prints it. `fix` may be NULL, and is left out of what is ok. */
void findings_add(json_t *findings, const char *check, Verdict verdict, const char *fix, const char *format,
                  ...) G_GNUC_PRINTF(5, 6);
bool findings_have_fault(const json_t *findings);
void findings_print(const json_t *findings);

/* Judges one cloud of GET /clouds?check=true. */
void findings_add_cloud(json_t *findings, const json_t *cloud);
