/* A controller that crashes forgets the jobs of its last seconds. Such a job is missing from the list just as
 * one that was cancelled long ago, but only its number is given out again: either that is still to come, or
 * another job has it. */
#include "cloud/slurm/operations.h"

#define NEXT_ID_KEY "\nNEXT_JOB_ID"

typedef struct Inquiry {
    const Placement *placement;
    Lifetime *lifetime;
    AmnesiaCallback done;
    void *data;
} Inquiry;

static void ask(Inquiry *inquiry, const char *const *arguments, CommandCallback done)
{
    SlurmCommand command = {.arguments = arguments, .is_query = true};
    cluster_run(inquiry->placement->site->cloud, inquiry->lifetime, &command, done, inquiry);
}

static void take_name(void *data, const CommandResult *result, const GError *error)
{
    const Inquiry *inquiry = data;
    g_autofree char *name = slurm_job_name(inquiry->placement->job);
    bool is_anothers = !error && result->status == 0 && *result->output && !strstr(result->output, name);
    inquiry->done(inquiry->data, is_anothers, error);
}

static void take_configuration(void *data, const CommandResult *result, const GError *error)
{
    Inquiry *inquiry = data;
    const char *id = inquiry->placement->job->scheduler_id;
    const char *line = error ? NULL : strstr(result->output, NEXT_ID_KEY);
    const char *value = line ? strchr(line, '=') : NULL;
    int64_t next = value ? g_ascii_strtoll(value + 1, NULL, 10) : 0;
    if (error || (next > 0 && next <= g_ascii_strtoll(id, NULL, 10)))
        inquiry->done(inquiry->data, !error, error);
    else
        ask(inquiry,
            (const char *[]){"squeue", "--noheader", "--states=all", "--format=%j", "--jobs", id, NULL},
            take_name);
}

void slurm_check_amnesia(const Placement *placement, Lifetime *lifetime, AmnesiaCallback done, void *data)
{
    Inquiry *inquiry = lifetime_alloc(lifetime, sizeof(Inquiry));
    *inquiry = (Inquiry){placement, lifetime, done, data};
    ask(inquiry, (const char *[]){"scontrol", "show", "config", NULL}, take_configuration);
}
