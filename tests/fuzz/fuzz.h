/* The fuzz targets, and what they share. It needs only libc and src/wire.
 *
 * A target is `bool fuzz_NAME(Bytes input)`, with its seeds in seeds/NAME. It returns whether the product
 * took the input, rather than refusing it, and ends the process if a promise is broken. It runs in a folder
 * of its own, which is also its home. The input is followed by a NUL. */
#pragma once

#include "wire/message.h"

// clang-format off
#define FUZZ_TARGETS(EACH) \
    /* specs.c */ \
    EACH(job_file) EACH(sbatch_script) EACH(ascend_settings) EACH(job_flags) EACH(submit_request) \
    EACH(configuration) EACH(yaml) EACH(words) EACH(command_check) \
    /* files.c */ \
    EACH(archive) EACH(manifest) EACH(bundle) EACH(packed_files) EACH(container_changes) EACH(ignore_file) \
    EACH(line_diff) EACH(credentials) \
    /* reports.c */ \
    EACH(task_records) EACH(event_file) EACH(log_metrics) EACH(log_diagnosis) EACH(stacks) \
    EACH(task_remains) EACH(log_stream) \
    /* streams.c */ \
    EACH(http_messages) EACH(http_server) EACH(websocket) EACH(link_frames) EACH(framings) EACH(radius) \
    /* services.c */ \
    EACH(node_facts) EACH(slurm) EACH(kubernetes) EACH(docker) EACH(object_store) EACH(registry) \
    /* runner.c */ \
    EACH(plan_values) EACH(gang_calls) EACH(task_output) EACH(log_index) EACH(arriving_files) \
    EACH(helper_request) \
    /* trainer.c */ \
    EACH(parameter_file) EACH(checkpoint) EACH(model_description) EACH(trainer_flags) EACH(parcel) \
    EACH(parameter_server) EACH(training_steps)
// clang-format on

/* Weak, since each program has only its own. */
#define FUZZ_DECLARE(name) bool fuzz_##name(Bytes input) __attribute__((weak));
FUZZ_TARGETS(FUZZ_DECLARE)

#define ENSURE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* The absolute path of the target's folder. */
const char *fuzz_folder(void);
/* Replaces a file there, and returns its name. */
const char *fuzz_write(const char *name, Bytes contents);
void fuzz_remove(const char *folder_name);
/* A socket that gives these bytes and then ends. Whatever is sent to it is dropped with `ret_peer`. */
int fuzz_socket(Bytes contents, int *ret_peer);

/* Each moves `rest` past what it returns. The parts of an input stand between lines of "====". */
Bytes take_part(Bytes *rest);
/* From 1 to 32 bytes, by what they are: a stream as it might arrive. */
Bytes take_piece(Bytes *rest);
Bytes take_all(Bytes *rest);
/* Replaces `message` with the next line, which spells one (wire/message.h) so that a changed byte breaks no
 * length or checksum: TAG=NUMBER TAG"text" TAG'bytes' TAG{fields}. Quotes may hold line breaks. */
bool take_message(Bytes *rest, Buffer *message);
/* What LINK_PACK would send: the record of each such line, followed by its tag 0 as the file's bytes. */
Buffer pack_lines(Bytes lines);
