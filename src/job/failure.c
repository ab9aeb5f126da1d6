#include "job/failure.h"

#include <inttypes.h>

#include "base/units.h"

#define RESUME_ADVICE "`stoker resubmit --resume` goes on in the same files"

enum {
    EXIT_NOT_FOUND = 127, /* as a shell has it */
};

typedef struct Case {
    const char *cause;
    const char *category;
    const char *advice;
} Case;

// clang-format off
static const Case certain_cases[] = {
    {"out-of-memory", "host-memory",
     "Ask for more with -M (`resources.memory`), or use less: fewer data loader workers, a smaller batch, or "
     "data that is read as it is needed."},
    {"timeout", "timeout",
     "Allow more time with -t (`timeout`). If it saves checkpoints in $STOKER_OUTPUT, " RESUME_ADVICE "."},
    {"hang", "hang",
     "Look at where it stood: often one process has skipped a collective, or waits for data. If it was only "
     "quiet, raise --hang-timeout (`hang_timeout`); --retries N starts a hung job again."},
    {"preempted", "preempted",
     "The job did nothing wrong. With --retries N (`retries`) it is started again by itself; keep checkpoints "
     "in $STOKER_OUTPUT. For now, " RESUME_ADVICE "."},
    {"node-lost", "node-lost",
     "Check the machine, or tell whoever runs it. With --retries N (`retries`) the job is started again by "
     "itself; keep checkpoints in $STOKER_OUTPUT. For now, " RESUME_ADVICE "."},
    {"setup", "setup",
     "Correct `setup` or the package's requirements; `install: false` skips the installer. `stoker logs` has "
     "all that the step printed."},
    {"start", "setup",
     "Correct what the message names. `stoker submit --dry-run` shows what the cloud is sent, and "
     "`stoker doctor` checks the cloud."},
};

static const Case missing_program = {
    "start", "missing-file",
    "Correct the command's first word. A program must be in the package, in the image or on PATH where the job "
    "runs; `setup` may add to PATH, as with `module load`.",
};

static const Case open_case = {
    NULL, "unknown",
    "Nothing at the end of its log explains this. Read more of it with `stoker logs`, and have the program "
    "print its error before it exits.",
};
// clang-format on

static const Case *find_case(const Outcome *outcome, int64_t memory_kills)
{
    const char *cause = outcome->cause;
    if (g_strcmp0(cause, "start") == 0 && outcome->exit_code == EXIT_NOT_FOUND)
        return &missing_program;
    if (g_strcmp0(cause, "setup") == 0 && memory_kills > 0)
        cause = "out-of-memory";
    for (size_t index = 0; index < G_N_ELEMENTS(certain_cases); index++) {
        if (g_strcmp0(cause, certain_cases[index].cause) == 0)
            return &certain_cases[index];
    }
    return &open_case;
}

static char *describe_limit(const Job *job, const Role *role, const char *category)
{
    if (g_str_equal(category, "host-memory") && role->memory) {
        g_autofree char *limit = size_describe(role->memory);
        return g_strdup_printf("It had %s. ", limit);
    }
    if (g_str_equal(category, "timeout") && job->timeout) {
        g_autofree char *limit = duration_format(job->timeout);
        return g_strdup_printf("It had %s. ", limit);
    }
    return g_strdup("");
}

/* The log seldom shows a kill. */
static void add_memory_kills(Outcome *outcome, int64_t count)
{
    g_autofree char *lines = outcome->evidence;
    outcome->evidence =
        g_strdup_printf("%s%sstoker: %" PRId64 " %s killed for lack of memory", lines ? lines : "",
                        lines ? "\n" : "", count, count == 1 ? "process was" : "processes were");
}

void failure_diagnose(const Job *job, const Role *role, const json_t *ending, Outcome *outcome)
{
    int64_t memory_kills = json_get_number(ending, "memory_kills");
    const Case *known = find_case(outcome, memory_kills);
    const char *read_category = json_get_text(ending, "category");
    bool log_counts = read_category && (known == &open_case || g_str_equal(known->category, "setup"));

    failure_clear(outcome);
    outcome->category = g_strdup(log_counts && known == &open_case ? read_category : known->category);
    outcome->evidence = json_get_bytes(ending, "evidence");
    if (log_counts) {
        outcome->finding = json_get_bytes(ending, "finding");
        outcome->advice = json_get_bytes(ending, "advice");
    }
    if (!outcome->advice) {
        g_autofree char *limit = describe_limit(job, role, known->category);
        outcome->advice = g_strconcat(limit, known->advice, NULL);
    }
    if (memory_kills > 0 && g_str_equal(known->category, "host-memory"))
        add_memory_kills(outcome, memory_kills);
}

void failure_copy(Outcome *outcome, const Outcome *original)
{
    failure_clear(outcome);
    outcome->category = g_strdup(original->category);
    outcome->finding = g_strdup(original->finding);
    outcome->evidence = g_strdup(original->evidence);
    outcome->advice = g_strdup(original->advice);
}

void failure_clear(Outcome *outcome)
{
    g_clear_pointer(&outcome->category, g_free);
    g_clear_pointer(&outcome->finding, g_free);
    g_clear_pointer(&outcome->evidence, g_free);
    g_clear_pointer(&outcome->advice, g_free);
}
