/* Giving and revoking links to a job's pages. */
#include <inttypes.h>

#include "server/accounts/caller.h"
#include "server/dashboard.h"
#include "server/pages/pages.h"
#include "server/pages/tunnel.h"
#include "server/routes.h"
#include "server/task_choice.h"

typedef struct LinkRequest {
    int64_t rank;
    int port;
    Tunnel *probe; /* a link is given only to a page that is there */
    json_t *answer;
    int status;
} LinkRequest;

static void link_request_clear(void *data)
{
    LinkRequest *asked = data;
    tunnel_free(asked->probe);
    json_decref(asked->answer);
}

static LinkRequest *begin(Call *call)
{
    LinkRequest *asked = call->state = lifetime_alloc(call->lifetime, sizeof(LinkRequest));
    lifetime_on_end(call->lifetime, link_request_clear, asked);
    return asked;
}

static void reply(Call *call)
{
    LinkRequest *asked = call->state;
    call_reply(call, asked->status, g_steal_pointer(&asked->answer));
}

/* Takes over the answer. */
static void reply_once_stored(Call *call, int status, json_t *answer)
{
    LinkRequest *asked = call->state;
    asked->status = status;
    asked->answer = answer;
    call_await_commit(call, call->job->id, reply);
}

static bool check_running(const Call *call, GError **error)
{
    const Job *job = call->job;
    const LinkRequest *asked = call->state;
    JobState state = job->state == JOB_RUNNING ? job->tasks[asked->rank].state : job->state;
    if (job_is_sweep(job))
        return error_set(error, ERROR_CONFLICT,
                         "a sweep runs nothing itself; name one of its `stoker trials`");
    if (caller_is_acting(call))
        return error_set(error, ERROR_FORBIDDEN, "only a job's owner can get a link to its pages");
    return state == JOB_RUNNING ||
           error_set(error, ERROR_CONFLICT, "job %" PRId64 " %s %s; %s", job->id,
                     job_state_is_final(state) ? "has" : "is", job_state_name(state),
                     state < JOB_RUNNING ? "try again when it is running" : "only a running job has pages");
}

static void open_page(Call *call)
{
    const LinkRequest *asked = call->state;
    const char *host = http_request_peer(call->request) ? http_request_header(call->request, "Host") : NULL;
    g_autoptr(GError) error = NULL;
    Page *page = check_running(call, &error)
                     ? pages_open(call->server->pages, call->job, asked->rank, asked->port, host, &error)
                     : NULL;
    if (page)
        reply_once_stored(call, 201, page_issue_link(page, call->caller->token_id));
    else
        call_fail(call, error);
}

static void look_at_probe(void *data)
{
    Call *call = data;
    LinkRequest *asked = call->state;
    if (tunnel_is_connected(asked->probe)) {
        g_clear_pointer(&asked->probe, tunnel_free);
        call_refresh_job(call, open_page);
    } else if (tunnel_has_ended(asked->probe)) {
        const char *failure = tunnel_failure(asked->probe);
        call_refuse(call, ERROR_CONFLICT, "job %" PRId64 ": %s", call->job->id,
                    failure ? failure : "it is ending");
    }
}

static bool read_port(const Call *call, int *ret_port, GError **error)
{
    int64_t port = -1;
    if (!call_number(call, "port", &port, NULL) || port == 0 || port > G_MAXUINT16)
        return error_set(error, ERROR_INVALID, "port must be a number from 1 to %d", G_MAXUINT16);
    if (port < 0 && !call->job->is_notebook && !job_has_dashboard(call->job))
        return error_set(error, ERROR_INVALID,
                         "job %" PRId64 " is no notebook; say which of its ports has the page",
                         call->job->id);
    *ret_port = port < 0 ? TUNNEL_TO_PAGE : (int)port;
    return true;
}

static void probe(Call *call, int64_t port)
{
    LinkRequest *asked = call->state;
    asked->port = (int)port;
    asked->probe = tunnel_open(call->server, call->job, asked->rank, asked->port, look_at_probe, call);
}

void route_link(Call *call)
{
    LinkRequest *asked = begin(call);
    g_autoptr(GError) error = NULL;
    if (!call_choose_task(call, &asked->rank, &error) || !read_port(call, &asked->port, &error) ||
        !check_running(call, &error))
        call_fail(call, error);
    else if (asked->port == TUNNEL_TO_PAGE && job_has_dashboard(call->job))
        call_find_dashboard(call, probe);
    else
        probe(call, asked->port);
}

void route_revoke_links(Call *call)
{
    (void)begin(call);
    int64_t count = pages_close_job(call->server->pages, call->job->id);
    reply_once_stored(call, 200,
                      json_pack("{sI sI}", "id", (json_int_t)call->job->id, "closed", (json_int_t)count));
}
