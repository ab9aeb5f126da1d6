/* A controller that crashes forgets the jobs of its last seconds. Such a job is missing from the list just as
 * one that was cancelled long ago, but only its number is given out again: either that is still to come, or
 * another job has it. */
#include "cloud/slurm/operations.h"
#include "cloud/slurm/verdict.h"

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

/* A controller that is away again proves nothing. If so, this ends the inquiry with an error. */
static bool is_answered(const Inquiry *inquiry, const CommandResult *result, const GError *failure)
{
    g_autofree char *complaint = command_complaint(result, failure);
    if (!failure && !(complaint && complaint_is_passing(complaint)))
        return true;
    g_autoptr(GError) error = g_error_new_literal(STOKER_ERROR, ERROR_UNREACHABLE, complaint);
    inquiry->done(inquiry->data, false, error);
    return false;
}

static void take_name(void *data, const CommandResult *result, const GError *error)
{
    const Inquiry *inquiry = data;
    if (!is_answered(inquiry, result, error))
        return;
    g_autofree char *name = slurm_job_name(inquiry->placement->job);
    bool is_anothers = result->status == 0 && *result->output && !strstr(result->output, name);
    inquiry->done(inquiry->data, is_anothers, NULL);
}

static void take_configuration(void *data, const CommandResult *result, const GError *error)
{
    Inquiry *inquiry = data;
    if (!is_answered(inquiry, result, error))
        return;
    const char *id = inquiry->placement->job->scheduler_id;
    const char *line = strstr(result->output, NEXT_ID_KEY);
    const char *value = line ? strchr(line, '=') : NULL;
    int64_t next = value ? g_ascii_strtoll(value + 1, NULL, 10) : 0;
    if (next > 0 && next <= g_ascii_strtoll(id, NULL, 10))
        inquiry->done(inquiry->data, true, NULL);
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
