/* Telling open streams which of their user's jobs have changed. */
#pragma once

#include "job/job.h"

/* For a job whose change, or deletion, is now on disk. */
void changes_note(const Job *job);
