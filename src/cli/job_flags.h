/* From a command line to a job: [FILE] [flags] [COMMAND]. Each flag is read as a job file with one key, so
 * flags and files take the same values and give the same errors. */
#pragma once

#include "cli/options.h"
#include "spec/job_spec.h"

extern const Option job_options[];

/* The StartsCommand of commands that take [FILE] [COMMAND], and of those that take JOB [COMMAND]. */
bool starts_command_after_file(const char *word, size_t position);
bool starts_command_after_job(const char *word, size_t position);
/* One word that only a shell can make sense of, such as 'make && ./train'. */
bool is_shell_text(const char *word);

/* Lays the command and every flag that has a key over the spec. `skipped_words` name its file or job. Errors
 * are ERROR_USAGE. */
bool job_flags_apply(JobSpec *spec, const Arguments *arguments, size_t skipped_words, GError **error);
bool job_flags_apply_without_command(JobSpec *spec, const Arguments *arguments, GError **error);
/* opus's way: each word is a command, which runs if the one before has succeeded; but an argv follows `--`.
 */
bool job_flags_apply_commands(JobSpec *spec, const Arguments *arguments, size_t skipped_words,
                              GError **error);
