#include "cloud/slurm/verdict.h"

#include "base/glob.h"

static const SlurmVerdict out_of_memory = {ENDING_OUT_OF_MEMORY, NULL};
static const SlurmVerdict timed_out = {ENDING_TIMED_OUT, "it reached its time limit in Slurm"};
static const SlurmVerdict past_deadline = {ENDING_TIMED_OUT, "it reached its deadline in Slurm"};
static const SlurmVerdict preempted = {ENDING_PREEMPTED, "Slurm preempted it"};
static const SlurmVerdict node_failed = {ENDING_LOST, "Slurm reports that a node of the job failed"};
static const SlurmVerdict cancelled = {ENDING_STOPPED, "it was cancelled in Slurm"};

static const struct {
    const char *name;
    const SlurmVerdict *verdict;
} final_states[] = {
    {"COMPLETED", NULL},         {"FAILED", NULL},
    {"CANCELLED", &cancelled},   {"OUT_OF_MEMORY", &out_of_memory},
    {"TIMEOUT", &timed_out},     {"DEADLINE", &past_deadline},
    {"PREEMPTED", &preempted},   {"NODE_FAIL", &node_failed},
    {"BOOT_FAIL", &node_failed},
};

/* The first that is found counts. */
static const struct {
    const char *words;
    const SlurmVerdict *verdict;
} last_words[] = {
    {"xceeded job memory limit", &out_of_memory},
    {"exceeded memory limit", &out_of_memory},
    {"exceeded virtual memory limit", &out_of_memory},
    {"DUE TO TIME LIMIT", &timed_out},
    {"DUE TO PREEMPTION", &preempted},
    {"DUE TO NODE FAILURE", &node_failed},
    {"oom-kill event", &out_of_memory},
    {"oom_kill event", &out_of_memory},
    {" CANCELLED AT ", &cancelled},
};

/* Not InvalidAccount, which some versions show for any job that the scheduler has yet to look at, nor
 * PartitionNodeLimit, which may mean that nodes are drained for now. */
static const char *const hopeless_reasons[] = {
    "PartitionTimeLimit",
    "PartitionConfig",
    "BadConstraints",
    "DependencyNeverSatisfied",
    "AccountNotAllowed",
    "QOSNotAllowed",
    "MaxMemPerLimit",
    "QOSMax*PerJob*",
    "AssocMax*PerJob*",
    "QOSMax*PerNode*",
    "AssocMax*PerNode*",
    "QOSMin*",
    NULL,
};

static const char *const passing_complaints[] = {
    "*timed out*",    "*Unable to contact*", "*Zero Bytes*",
    "*temporarily*",  "*standby mode*",      "*Connection re*",
    "*MaxSubmitJob*", "*GrpSubmitJob*",      NULL,
};

bool state_is(const char *state, const char *name)
{
    size_t length = strcspn(state, " +");
    return length > 0 && strncmp(state, name, length) == 0 && (state[length] == '+' || name[length] == '\0');
}

bool state_is_final(const char *state)
{
    for (size_t index = 0; index < G_N_ELEMENTS(final_states); index++) {
        if (state_is(state, final_states[index].name))
            return true;
    }
    return false;
}

static const SlurmVerdict *verdict_of_state(const char *state)
{
    for (size_t index = 0; state && index < G_N_ELEMENTS(final_states); index++) {
        if (state_is(state, final_states[index].name))
            return final_states[index].verdict;
    }
    return NULL;
}

static const SlurmVerdict *verdict_of_output(const char *output)
{
    for (size_t index = 0; index < G_N_ELEMENTS(last_words); index++) {
        if (strstr(output, last_words[index].words))
            return last_words[index].verdict;
    }
    return NULL;
}

const SlurmVerdict *verdict_find(const char *state, const char *output)
{
    /* Without cgroups, Slurm keeps a memory limit by cancelling the job. */
    const SlurmVerdict *stated = verdict_of_state(state);
    const SlurmVerdict *written = verdict_of_output(output);
    return written && (!stated || stated == &cancelled) ? written : stated;
}

bool reason_is_given(const char *reason)
{
    return *reason && !g_str_equal(reason, "None");
}

bool reason_is_hopeless(const char *reason)
{
    return glob_matches_any(hopeless_reasons, reason);
}

bool complaint_is_passing(const char *complaint)
{
    return glob_matches_any(passing_complaints, complaint);
}

char *sbatch_find_id(const char *output)
{
    char *id = NULL;
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        size_t digits = strspn(g_strstrip(*line), G_CSET_DIGITS);
        if (digits > 0 && ((*line)[digits] == '\0' || (*line)[digits] == ';')) {
            g_free(id);
            id = g_strndup(*line, digits);
        }
    }
    return id;
}
