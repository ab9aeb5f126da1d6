/* What submit, run and resubmit share: from a command line to an accepted job. */
#pragma once

#include "cli/command.h"
#include "spec/dialects/dialect.h"

/* --dry-run, which submission_send() honours. */
extern const Option submission_options[];

typedef struct Submission {
    JobSpec *spec;
    int64_t earlier_job;  /* the id of the job that this one repeats, or 0 */
    char *earlier_folder; /* where that one ran */
    bool resume;
    const Dialect *dialect; /* of its file, or NULL */
    const char *finish;     /* shell code to run after the command, in place of the file's */
    char *files_finish;
    bool follow;  /* as `run` does; otherwise the id is the result */
    bool renames; /* a name that is taken gets a suffix, even if a flag gave it */
    json_t *job;  /* once submission_send() has made it */
} Submission;

void submission_clear(Submission *submission);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Submission, submission_clear)

/* Lays [FILE] [flags] [COMMAND] over the spec. `file` is one that a flag has named, or NULL. */
bool submission_read(Submission *submission, Call *call, const char *file, GError **error);
/* The same for a caller that reads the words by itself. */
bool submission_read_file_and_flags(Submission *submission, Call *call, const char *file, GError **error);
/* Sends the job, with its package if the server lacks that, and returns the server's answer. */
json_t *submission_post(Submission *submission, Call *call, GError **error);
/* What its submitter should know of that answer. */
void submission_print_notes(const Client *client, const json_t *job);
/* The same, but prints the result. */
bool submission_send(Submission *submission, Call *call, GError **error);
