#include "cli/jobs.h"

#include <inttypes.h>
#include <string.h>

#include "cli/job_pages.h"

typedef struct StateName {
    const char *name;
    const char *state;
    Style style;
} StateName;

/* Our states, then other tools' words for them. */
static const StateName state_names[] = {
    {"queued", "queued", STYLE_WARNING},
    {"pending", "pending", STYLE_WARNING},
    {"preparing", "preparing", STYLE_ACTIVE},
    {"running", "running", STYLE_ACTIVE},
    {"stopping", "stopping", STYLE_WARNING},
    {"succeeded", "succeeded", STYLE_GOOD},
    {"failed", "failed", STYLE_BAD},
    {"stopped", "stopped", STYLE_FAINT},
    {.name = "enqueuing", .state = "queued"},
    {.name = "enqueued", .state = "queued"},
    {.name = "enqueued", .state = "pending"},
    {.name = "processing", .state = "preparing"},
    {.name = "processing", .state = "running"},
    {.name = "completed", .state = "succeeded"},
    {.name = "init", .state = "queued"},
    {.name = "terminated", .state = "stopped"},
};

const Option state_options[] = {
    {.names = "-s, --status",
     .value = "STATE",
     .help = "The jobs in this state; may repeat",
     .aliases = "--state"},
    {0},
};

const Option task_options[] = {
    {.names = "--task",
     .value = "TASK",
     .help = "This rank, task (worker-1) or role's first task (default: 0)"},
    {0},
};

void query_append(GString *query, const char *name, const char *value)
{
    g_string_append_printf(query, "&%s=", name);
    g_string_append_uri_escaped(query, value, NULL, FALSE);
}

char *task_filter(const Arguments *arguments)
{
    GString *query = g_string_new(NULL);
    if (arguments_have(arguments, "--task"))
        query_append(query, "task", arguments_value(arguments, "--task"));
    return g_string_free(query, FALSE);
}

static bool append_states(GString *query, const char *name, GError **error)
{
    size_t length_before = query->len;
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t index = 0; index < G_N_ELEMENTS(state_names); index++) {
        const StateName *entry = &state_names[index];
        if (g_ascii_strcasecmp(name, entry->name) == 0)
            g_string_append_printf(query, "&state=%s", entry->state);
        if (strcmp(entry->name, entry->state) == 0)
            g_string_append_printf(known, "%s%s", index ? ", " : "", entry->name);
    }
    return query->len > length_before ||
           error_set(error, ERROR_USAGE, "unknown state '%s'; the states are %s", name, known->str);
}

char *state_filter(const Arguments *arguments, GError **error)
{
    g_autoptr(GString) query = g_string_new(NULL);
    for (size_t index = 0; index < arguments->flags->len; index++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, index);
        if (flag->option != state_options)
            continue;
        g_auto(GStrv) names = g_strsplit(flag->value, ",", -1);
        /* An empty value must be refused too, or it would choose every job. */
        for (size_t name = 0; name == 0 || names[name]; name++) {
            if (!append_states(query, names[name] ? names[name] : "", error))
                return NULL;
        }
    }
    return g_strdup(query->str);
}

const char *state_name_at(size_t index)
{
    return g_str_equal(state_names[index].name, state_names[index].state) ? state_names[index].name : NULL;
}

Style state_style(const char *state)
{
    for (size_t index = 0; index < G_N_ELEMENTS(state_names); index++) {
        if (g_strcmp0(state, state_names[index].name) == 0)
            return state_names[index].style;
    }
    return STYLE_PLAIN;
}

json_t *job_fetch(Client *client, const char *reference, GError **error)
{
    if (!*reference) {
        error_set(error, ERROR_NOT_FOUND, "a job's id or name cannot be empty");
        return NULL;
    }
    g_autofree char *encoded = g_uri_escape_string(reference, NULL, FALSE);
    g_autofree char *target = g_strconcat("/jobs/", encoded, NULL);
    return client_call(client, "GET", target, NULL, error);
}

char *job_target(const json_t *job, const char *rest)
{
    return g_strdup_printf("/jobs/%" PRId64 "%s", job_id(job), rest);
}

json_t *job_await(Client *client, json_t *job, GError **error)
{
    if (job_has_ended(job))
        return json_incref(job);
    g_autofree char *target = job_target(job, "?wait=true");
    return client_call(client, "GET", target, NULL, error);
}

int64_t job_id(const json_t *job)
{
    return json_get_number(job, "id");
}

bool job_is_in(const json_t *job, const char *state)
{
    return g_strcmp0(json_get_text(job, "state"), state) == 0;
}

bool job_has_ended(const json_t *job)
{
    return job_is_in(job, "succeeded") || job_is_in(job, "failed") || job_is_in(job, "stopped");
}

const char *job_noun(const json_t *job)
{
    return json_get_text(job, "type") ? "framework" : "job";
}

char *job_label(const json_t *job)
{
    return g_strdup_printf("%" PRId64 " (%s)", job_id(job), json_get_text(job, "name"));
}

bool job_is_gang(const json_t *job)
{
    const json_t *first_role = json_array_get(json_object_get(job, "roles"), 0);
    return json_get_number(job, "size") > 1 || json_get_number(first_role, "processes") > 1;
}

bool job_has_roles(const json_t *job)
{
    return json_object_size(json_object_get(json_object_get(job, "spec"), "roles")) > 0;
}

char *job_task_label(const json_t *job, int64_t rank)
{
    const json_t *task = json_array_get(json_object_get(job, "tasks"), (size_t)rank);
    return task && job_has_roles(job) ? json_get_bytes(task, "name") : g_strdup_printf("%" PRId64, rank);
}

char *job_describe_failure(const json_t *job)
{
    const char *category = json_get_text(job, "category");
    if (!category || !job_is_in(job, "failed"))
        return NULL;
    g_autofree char *text = json_get_bytes(job, json_get_text(job, "finding") ? "finding" : "message");
    return g_strconcat(category, text ? ": " : NULL, text, NULL);
}

/* Without a finding, the message says it all. */
static char *describe_message(const json_t *job)
{
    g_autofree char *message = json_get_bytes(job, "message");
    g_autofree char *failure = json_get_text(job, "finding") ? job_describe_failure(job) : NULL;
    return message && failure ? g_strjoin("; ", message, failure, NULL) : g_steal_pointer(&message);
}

char *job_describe_outcome(const json_t *job)
{
    g_autofree char *label = job_label(job);
    bool is_plain = job_is_in(job, "succeeded") || g_strcmp0(json_get_text(job, "cause"), "user") == 0;
    bool is_sweep = json_is_object(json_object_get(job, "sweep"));
    g_autofree char *message = is_plain && !is_sweep ? NULL : describe_message(job);
    return g_strdup_printf("%s %s %s%s%s%s", job_noun(job), label, job_has_ended(job) ? "" : "is ",
                           json_get_text(job, "state"), message ? ": " : "", message ? message : "");
}

static json_t *fetch_named(Call *call, GError **error)
{
    g_autoptr(json_t) jobs = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t index = 0; index < call->arguments.words->len; index++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, index), &failure);
        if (job && g_hash_table_add(seen, GSIZE_TO_POINTER(job_id(job)))) {
            json_array_append(jobs, job);
        } else if (error_is(failure, ERROR_NOT_FOUND) || error_is(failure, ERROR_INVALID)) {
            print_error("%s", failure->message);
            call->exit_status = EXIT_FAILURE;
        } else if (failure) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
    return g_steal_pointer(&jobs);
}

/* A command may hold a million jobs. Unless it is to print them as JSON, it keeps what it takes to act on
 * each and to say how that went, which is a tenth of the whole. */
static json_t *abridge(const Call *call, json_t *job)
{
    static const char *const keys[] = {"id",       "name",    "state", "type",   "cause",     "message",
                                       "category", "finding", "sweep", "upload", "framework", "paired"};
    if (call->json)
        return json_incref(job);
    json_t *kept = json_object();
    for (size_t index = 0; index < G_N_ELEMENTS(keys); index++) {
        json_t *value = json_object_get(job, keys[index]);
        if (value && !json_is_null(value))
            json_object_set_nocheck(kept, keys[index], value);
    }
    return kept;
}

typedef struct Choice {
    const Call *call;
    json_t *jobs;
} Choice;

static void add_page(void *data, json_t *page)
{
    const Choice *choice = data;
    size_t index;
    json_t *job;
    json_array_foreach(json_object_get(page, "jobs"), index, job)
        json_array_append_new(choice->jobs, abridge(choice->call, job));
}

json_t *jobs_choose_all(Call *call, const char *query, GError **error)
{
    g_autoptr(json_t) jobs = json_array();
    return job_pages_visit(call->client, query, JOB_PAGES_ALL, add_page, &(Choice){call, jobs}, error)
               ? g_steal_pointer(&jobs)
               : NULL;
}

json_t *jobs_choose(Call *call, GError **error)
{
    g_autofree char *filter = state_filter(&call->arguments, error);
    if (!filter)
        return NULL;
    bool has_names = call->arguments.words->len > 0;
    if (has_names == (*filter != '\0')) {
        error_set(error, ERROR_USAGE, "name jobs by id or name, or choose them with -s STATE%s",
                  has_names ? ", but not both" : "");
        return NULL;
    }
    if (has_names)
        return fetch_named(call, error);
    json_t *jobs = jobs_choose_all(call, filter, error);
    if (jobs && json_array_size(jobs) == 0 && !call->json)
        print_note("No job is in that state.");
    return jobs;
}

void jobs_put_queued_first(json_t *jobs)
{
    g_autoptr(json_t) queued = json_array();
    g_autoptr(json_t) others = json_array();
    size_t index;
    json_t *job;
    json_array_foreach(jobs, index, job)
        json_array_append(job_is_in(job, "queued") ? queued : others, job);
    json_array_clear(jobs);
    json_array_extend(jobs, queued);
    json_array_extend(jobs, others);
}

json_t *jobs_act(Call *call, const json_t *jobs, JobAction action)
{
    json_t *answers = json_array();
    size_t index;
    json_t *job;
    json_array_foreach(jobs, index, job) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) answer = action(call, job, &error);
        if (answer) {
            json_array_append_new(answers, abridge(call, answer));
            continue;
        }
        print_error("%s", error->message);
        call->exit_status = EXIT_FAILURE;
        /* The client has tried for long enough, and would do so again for every job. */
        if (error_is(error, ERROR_UNREACHABLE))
            break;
    }
    return answers;
}
