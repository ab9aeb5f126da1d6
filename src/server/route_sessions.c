/* Terminals and tunnels in a running job. */
#include <inttypes.h>

#include "server/routes.h"
#include "server/session.h"
#include "server/task_choice.h"
#include "store/job_table.h"

enum {
    /* Why a job waits can change without an event. */
    REASON_INTERVAL = 1000,
};

typedef struct Visit {
    int64_t rank;
    Buffer request;
    Session *session;
    SessionRole role;
    char *reason; /* for the wait, as last told */
} Visit;

static const Task *visited_task(const Call *call)
{
    return &call->job->tasks[((const Visit *)call->state)->rank];
}

/* A task may start later than its job, and end sooner. */
static JobState visited_state(const Call *call)
{
    return call->job->state == JOB_RUNNING ? visited_task(call)->state : call->job->state;
}

static char *describe_task_state(const Job *job, const Task *task)
{
    g_autofree char *name = task_describe(task);
    return g_strdup_printf("%s of job %" PRId64 " %s %s", name, job->id,
                           job_state_is_final(task->state) ? "has" : "is", job_state_name(task->state));
}

static char *describe_state(const Call *call)
{
    const Job *job = call->job;
    if (visited_state(call) != job->state)
        return describe_task_state(job, visited_task(call));
    g_autofree char *obstacle = jobs_explain_wait(call->server->jobs, job->id);
    const char *why = obstacle ? obstacle : job->state == JOB_SUCCEEDED ? NULL : job->message;
    const char *verb = job_state_is_final(job->state) ? "has" : "is";
    return g_strdup_printf("job %" PRId64 " %s %s%s%s", job->id, verb, job_state_name(job->state),
                           why ? ": " : "", why ? why : "");
}

static bool check_running(const Call *call, GError **error)
{
    if (visited_state(call) == JOB_RUNNING)
        return true;
    if (job_is_sweep(call->job))
        return error_set(error, ERROR_CONFLICT,
                         "a sweep runs nothing itself; name one of its `stoker trials`");
    g_autofree char *state = describe_state(call);
    return error_set(error, ERROR_CONFLICT, "%s; %s", state,
                     visited_state(call) < JOB_RUNNING ? "try again when it is running"
                                                       : "only a running job can be entered");
}

static void connect_to_job(Call *call)
{
    Visit *visit = call->state;
    Site *site = session_find_site(call, visited_task(call));
    if (!site) {
        session_fail(visit->session, "the job's cloud is no longer in the configuration");
        return;
    }
    site_hurry(site);
    session_connect(visit->session, visited_task(call), site, visit->role, buffer_bytes(&visit->request));
}

/* The owner of an interactive job */

static void tell_reason(Call *call)
{
    Visit *visit = call->state;
    g_autofree char *reason = describe_state(call);
    if (g_strcmp0(reason, visit->reason) != 0)
        session_note(visit->session, reason);
    g_free(visit->reason);
    visit->reason = g_steal_pointer(&reason);
}

/* The first note comes after a pause, so that a job that starts at once has none. */
static void keep_telling_reason(void *data)
{
    Call *call = data;
    if (visited_state(call) >= JOB_RUNNING)
        return;
    tell_reason(call);
    lifetime_after(call->lifetime, REASON_INTERVAL, keep_telling_reason, call);
}

static void await_running(Call *call);

static void look_again(void *data, json_t *deletion)
{
    Call *call = data;
    if (deletion)
        session_fail(((Visit *)call->state)->session, "the job was deleted");
    else
        call_refresh_job(call, await_running);
}

static void await_running(Call *call)
{
    if (visited_state(call) < JOB_RUNNING) {
        jobs_watch(call->server->jobs, call->job->id, call->lifetime, look_again, call);
    } else if (visited_state(call) == JOB_RUNNING) {
        connect_to_job(call);
    } else {
        g_autofree char *state = describe_state(call);
        g_autofree char *text = g_strdup_printf("%s; see `stoker logs %" PRId64 "`", state, call->job->id);
        session_fail(((Visit *)call->state)->session, text);
    }
}

static void stop_found_job(void *data, json_t *found, const GError *error)
{
    Server *server = data;
    if (error || json_is_null(found) || !jobs_check_ready(server->jobs, NULL))
        return;
    g_autoptr(Job) stored = job_from_json(json_object_get(found, "job"));
    if (jobs_latest(server->jobs, stored)->state < JOB_STOPPING)
        jobs_post(server->jobs, stored, EVENT_STOP_REQUESTED, json_pack("{sb}", "now", false));
}

/* Once the owner has reached the runner, that ends the job. */
static void stop_unless_reached(void *data)
{
    const Call *call = data;
    if (session_was_reached(((Visit *)call->state)->session))
        return;
    json_t *arguments =
        json_pack("{sI sI}", "owner", (json_int_t)call->owner, "id", (json_int_t)call->job->id);
    store_read(call->server->store, call->server->lifetime, job_table_find, arguments, stop_found_job,
               call->server);
}

/* The routes */

static void visit_clear(void *data)
{
    Visit *visit = data;
    buffer_clear(&visit->request);
    g_free(visit->reason);
}

static Visit *visit_new(Call *call)
{
    Visit *visit = lifetime_alloc(call->lifetime, sizeof(Visit));
    lifetime_on_end(call->lifetime, visit_clear, visit);
    call->state = visit;
    return visit;
}

static void begin_visit(Call *call)
{
    Visit *visit = call->state;
    bool is_owner = visit->role == SESSION_OWNER;
    g_autoptr(GError) error = NULL;
    if (!call_choose_task(call, &visit->rank, &error) || (!is_owner && !check_running(call, &error))) {
        call_fail(call, error);
        return;
    }
    Session *session = session_accept(call);
    if (!session)
        return;
    visit->session = session;
    if (is_owner) {
        lifetime_on_end(call->lifetime, stop_unless_reached, call);
        lifetime_after(call->lifetime, REASON_INTERVAL / 2, keep_telling_reason, call);
    }
    await_running(call);
}

static bool add_small_number(const Call *call, const char *name, Buffer *request, OpenField field,
                             GError **error)
{
    int64_t number = 0;
    if (!call_number(call, name, &number, NULL) || number > G_MAXUINT16 ||
        (field == OPEN_PORT && number == 0))
        return error_set(error, ERROR_INVALID, "%s must be a number from 1 to %d", name, G_MAXUINT16);
    message_add_number(request, field, number);
    return true;
}

void route_terminal(Call *call)
{
    Visit *visit = visit_new(call);
    visit->role = call_flag(call, "own") ? SESSION_OWNER : SESSION_GUEST;
    const char *argument = NULL;
    for (size_t index = 0; (argument = http_request_query(call->request, "arg", index)); index++)
        message_add_text(&visit->request, OPEN_ARGUMENT, argument);
    message_add_text(&visit->request, OPEN_TERMINAL, http_request_query(call->request, "term", 0));
    g_autoptr(GError) error = NULL;
    if (visit->request.size > PACKET_SIZE_LIMIT - 1024)
        call_refuse(call, ERROR_TOO_LARGE, "the command has too many arguments; put them in a script");
    else if (visit->role == SESSION_OWNER && !json_get_flag(call->spec, "interactive"))
        call_refuse(call, ERROR_CONFLICT, "job %" PRId64 " is not interactive, so no terminal can own it",
                    call->job->id);
    else if (add_small_number(call, "rows", &visit->request, OPEN_ROWS, &error) &&
             add_small_number(call, "columns", &visit->request, OPEN_COLUMNS, &error))
        begin_visit(call);
    else
        call_fail(call, error);
}

void route_tunnel(Call *call)
{
    g_autoptr(GError) error = NULL;
    if (add_small_number(call, "port", &visit_new(call)->request, OPEN_PORT, &error))
        begin_visit(call);
    else
        call_fail(call, error);
}
