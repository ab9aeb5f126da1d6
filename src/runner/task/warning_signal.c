/* Sends PLAN_WARN_SIGNAL before the timeout, once for each deadline. */
#include <inttypes.h>
#include <signal.h>

#include "runner/system/files.h"
#include "runner/task/supervisor.h"
#include "runner/watch/recipients.h"
#include "wire/message.h"

enum {
    FIELD_RECIPIENTS = 1,
    SHORTEST_DELAY = 50 * MILLISECOND,
};

static bool asks_to_end(int signal_number)
{
    return signal_number == SIGTERM || signal_number == SIGINT;
}

static void send_signal(void *context)
{
    const Supervisor *supervisor = context;
    int signal_number = (int)message_number(supervisor->plan, PLAN_WARN_SIGNAL);
    AUTO_PROCESS_LIST processes = {0};
    AUTO_PROCESS_LIST recipients = {0};
    sessions_find_job_processes(supervisor, &processes);
    choose_recipients(&processes, signal_number, message_text(supervisor->plan, PLAN_WARN_NAME), &recipients);
    AUTO_BUFFER report = {0};
    message_add_number(&report, FIELD_RECIPIENTS, (int64_t)recipients.count);
    helper_report(buffer_bytes(&report));
    process_list_signal(recipients.count == 0 && asks_to_end(signal_number) ? &processes : &recipients,
                        signal_number);
}

static char *describe(const Supervisor *supervisor, int64_t count)
{
    const char *name = message_text(supervisor->plan, PLAN_WARN_NAME);
    if (count > 0)
        return text_format("sent %s to %" PRId64 " process%s", name, count, count == 1 ? "" : "es");
    if (asks_to_end((int)message_number(supervisor->plan, PLAN_WARN_SIGNAL)))
        return text_format("no process handles %s, so all were sent it", name);
    return text_format("no process handles %s, so it was not sent; install a handler to be warned", name);
}

/* What befalls a whole gang is in the notes once. */
static void on_sent(void *context, Bytes report)
{
    Supervisor *supervisor = context;
    int64_t count = message_number(report, FIELD_RECIPIENTS);
    int64_t left = (supervisor->timeout.deadline - monotonic_time() + SECOND / 2) / SECOND;
    AUTO_FREE char *deed = describe(supervisor, count);
    AUTO_FREE char *text = text_format("the time limit is %" PRId64 "s away: %s", left > 0 ? left : 0, deed);
    if (supervisor->facts.rank == 0 || count == 0)
        logs_note(&supervisor->logs, text);
    records_add_text(&supervisor->records, RECORD_NOTICE, text);
}

/* During the set-up there is nobody to warn yet, so it waits for half of the time that is left. */
static void on_due(void *context)
{
    Supervisor *supervisor = context;
    WarningSignal *warning = &supervisor->warning_signal;
    if (supervisor->phase > PHASE_RUNNING)
        return;
    if (supervisor->phase < PHASE_RUNNING) {
        timer_start(&supervisor->loop, &warning->timer,
                    (supervisor->timeout.deadline - monotonic_time()) / 2 + SHORTEST_DELAY);
        return;
    }
    warning->was_sent = true;
    warning->sender.heard = on_sent;
    warning->sender.context = supervisor;
    helper_start(&warning->sender, &supervisor->loop, send_signal, supervisor, -1);
}

void warning_signal_schedule(Supervisor *supervisor, int64_t limit)
{
    WarningSignal *warning = &supervisor->warning_signal;
    if (!message_has(supervisor->plan, PLAN_WARN_SIGNAL) || limit == warning->limit)
        return;
    warning->limit = limit;
    timer_stop(&supervisor->loop, &warning->timer);
    int64_t lead = delay_of_milliseconds(message_number(supervisor->plan, PLAN_WARN_BEFORE));
    int64_t delay = supervisor->started_at + (limit > lead ? limit - lead : limit / 2) - monotonic_time();
    if (limit <= 0 || (warning->was_sent && delay <= 0))
        return;
    warning->timer = (Timer){.handler = on_due, .context = supervisor};
    timer_start(&supervisor->loop, &warning->timer, delay);
}
