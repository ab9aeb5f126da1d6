#include "job/tally.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

enum {
    /* So many failures without one trial that did better point at the program, not at the parameters. */
    HOPELESS_FAILURES = 10,
    PARAMETERS_LENGTH_LIMIT = 200,
};

double tally_cost(const Job *sweep, const json_t *value)
{
    if (!json_is_number(value))
        return INFINITY;
    return sweep->maximizes ? -json_number_value(value) : json_number_value(value);
}

static char *describe_parameters(const Job *trial)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach(trial->parameters, name, value) {
        g_autofree char *bytes = json_to_bytes(value);
        g_string_append_printf(text, "%s%s=%s", text->len ? " " : "", name, bytes);
    }
    return text_shorten(text->str, PARAMETERS_LENGTH_LIMIT);
}

json_t *tally_report(const Job *trial)
{
    g_autofree char *parameters = describe_parameters(trial);
    bool has_succeeded = trial->state == JOB_SUCCEEDED;
    return json_pack(
        "{sI sb sI ss ss so* so* so* so* so}", "id", (json_int_t)trial->id, "upload_failed",
        trial->upload_state == UPLOAD_FAILED, "trial", (json_int_t)trial->trial, "state",
        job_state_name(trial->state), "parameters", parameters, "score", json_deep_copy(trial->score),
        "message", trial->message ? json_from_bytes(trial->message) : NULL, "outcome",
        has_succeeded ? NULL : outcome_to_json(&trial->outcome), "files",
        has_succeeded && trial->score ? job_locate_files(trial) : NULL, "pools", job_list_pools(trial));
}

static bool is_hopeless(const Job *sweep)
{
    return sweep->trials_failed >= MAX(HOPELESS_FAILURES, sweep->tolerated + 1) &&
           sweep->trials_succeeded + sweep->trials_stopped == 0;
}

bool tally_wants_more(const Job *sweep)
{
    return sweep->trials_made < sweep->trial_count && !sweep->stop_requested && !sweep->is_restored &&
           !is_hopeless(sweep);
}

static void append_trial(GString *text, const Job *sweep, const json_t *report)
{
    const json_t *score = json_object_get(report, "score");
    g_string_append_printf(text, "job %" PRId64 " (%s)", json_get_number(report, "id"),
                           json_get_text(report, "parameters"));
    if (score)
        g_string_append_printf(text, " with %s %g", sweep->objective, json_number_value(score));
}

static void update_message(Job *sweep)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " of %" PRId64 " trials succeeded", sweep->trials_succeeded,
                    sweep->trial_count);
    if (sweep->trials_stopped)
        g_string_append_printf(text, ", %" PRId64 " stopped", sweep->trials_stopped);
    if (sweep->trials_failed)
        g_string_append_printf(text, ", %" PRId64 " failed", sweep->trials_failed);
    if (is_hopeless(sweep) && sweep->trials_made < sweep->trial_count)
        g_string_append(text, ", so no more are started");
    if (sweep->best_trial)
        append_trial(g_string_append(text, "; the best is "), sweep, sweep->best_trial);
    else if (sweep->objective && sweep->trials_succeeded)
        g_string_append_printf(text, "; none gave a number for %s", sweep->objective);
    g_free(sweep->message);
    sweep->message = g_string_free(text, FALSE);
}

char *tally_count_made(Job *sweep, int64_t count)
{
    sweep->trials_made += count;
    sweep->state = MAX(sweep->state, JOB_RUNNING);
    update_message(sweep);
    return g_strdup_printf("%" PRId64 " of its %" PRId64 " trials have been queued", sweep->trials_made,
                           sweep->trial_count);
}

static void count_success(Job *sweep, const json_t *report)
{
    sweep->trials_succeeded++;
    if (tally_cost(sweep, json_object_get(report, "score")) <
        tally_cost(sweep, json_object_get(sweep->best_trial, "score"))) {
        json_decref(sweep->best_trial);
        sweep->best_trial = json_deep_copy(report);
    }
}

char *tally_count_ended(Job *sweep, const json_t *report)
{
    const char *state = json_get_text(report, "state");
    if (g_str_equal(state, job_state_name(JOB_SUCCEEDED)))
        count_success(sweep, report);
    else if (g_str_equal(state, job_state_name(JOB_STOPPED)))
        sweep->trials_stopped++;
    else if (sweep->trials_failed++ == 0)
        sweep->first_failed_trial = json_deep_copy(report);
    if (!sweep->trial_pools)
        sweep->trial_pools = json_object();
    json_object_update(sweep->trial_pools, json_object_get(report, "pools"));
    update_message(sweep);

    g_autofree char *message = json_get_bytes(report, "message");
    GString *text = g_string_new(NULL);
    append_trial(text, sweep, report);
    g_string_append_printf(text, " %s%s%s", state, message ? ": " : "", message ? message : "");
    return g_string_free(text, FALSE);
}

static void end_as(Job *sweep, JobState state, const char *cause)
{
    sweep->state = state;
    sweep->outcome.cause = g_strdup(cause);
    sweep->outcome.exit_code = state == JOB_SUCCEEDED ? 0 : JOB_NO_EXIT_CODE;
}

/* It takes the diagnosis of the first trial to fail. */
static void fail(Job *sweep)
{
    job_assign(sweep, json_object_get(sweep->first_failed_trial, "outcome"));
    sweep->state = JOB_FAILED;
    sweep->outcome.cpu_time = 0;
    sweep->outcome.peak_memory = 0;
    GString *text = g_string_new(sweep->message);
    g_string_append_printf(text, "; the first to fail was job %" PRId64,
                           json_get_number(sweep->first_failed_trial, "id"));
    g_free(sweep->message);
    sweep->message = g_string_free(text, FALSE);
}

char *tally_conclude(Job *sweep, int64_t time)
{
    update_message(sweep);
    bool has_success = sweep->trials_succeeded > 0;
    bool was_cut_short =
        sweep->is_restored && sweep->trials_succeeded + sweep->trials_failed < sweep->trial_count;
    if (sweep->stop_requested || was_cut_short)
        end_as(sweep, JOB_STOPPED, sweep->stop_reason ? "framework-ended" : "user");
    else if (sweep->trials_failed > (has_success ? sweep->tolerated : 0))
        fail(sweep);
    else
        end_as(sweep, has_success ? JOB_SUCCEEDED : JOB_STOPPED, has_success ? NULL : "user");
    sweep->ended_at = time;
    for (Task *task = sweep->tasks; task < sweep->tasks + sweep->size; task++)
        task->state = sweep->state;
    return g_strdup_printf("the sweep %s: %s", job_state_name(sweep->state), sweep->message);
}
