/* The names by which failures are told apart. Each list ends with NULL. */
#pragma once

/* What is known to have ended a job. */
extern const char *const failure_causes[];
/* What went wrong in it, by all the evidence. */
extern const char *const failure_categories[];
