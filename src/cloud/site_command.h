/* Running a short command on a site, without a shell. Ending the lifetime kills it. */
#pragma once

#include "cloud/site.h"

/* Lists end with NULL. All but `arguments` may be left out. */
typedef struct SiteCommand {
    const char *const *arguments;
    const char *input;
    const char *const *unset;     /* patterns, as "SLURM_*", of variables to remove from the site's own */
    const char *const *keep;      /* patterns of those that stay all the same */
    const char *const *variables; /* "NAME=value", set after that */
    int64_t time_limit;           /* milliseconds */
} SiteCommand;

typedef struct CommandResult {
    int status; /* as a shell gives it: 127 for a missing program, 128 and more for a signal */
    const char *output;
    const char *errors; /* the last RUN_ERRORS_LIMIT bytes, without white space at the ends */
} CommandResult;

/* With an error, such as a lost link or the time limit, there is no result; the command may have acted. */
typedef void (*CommandCallback)(void *data, const CommandResult *result, const GError *error);

/* `command` need not outlast the call. */
void site_run(Site *site, Lifetime *lifetime, const SiteCommand *command, CommandCallback done, void *data);
/* Adds its arguments and environment to a request of another kind. */
void site_command_describe(const SiteCommand *command, Buffer *request);
