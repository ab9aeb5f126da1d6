/* Tells a person that the time limit is near (PLAN_REMINDER_BEFORE): in the log, as an event, and in a file
 * that the task's page shows. A new limit withdraws the reminder, and gets one of its own. */
#include <inttypes.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/task/supervisor.h"
#include "wire/message.h"
#include "wire/page.h"
#include "wire/plan.h"

/* As `-t` takes it, to the second. */
static char *format_time(int64_t delay)
{
    int64_t seconds = (delay + SECOND / 2) / SECOND;
    Buffer text = {0};
    if (seconds >= 3600)
        buffer_print(&text, "%" PRId64 "h", seconds / 3600);
    if (seconds % 3600 >= 60)
        buffer_print(&text, "%" PRId64 "m", seconds % 3600 / 60);
    if (seconds % 60 > 0 || text.size == 0)
        buffer_print(&text, "%" PRId64 "s", seconds > 0 ? seconds % 60 : 0);
    return (char *)text.data;
}

static char *advise(const Supervisor *supervisor)
{
    if (message_has(supervisor->plan, PLAN_REMINDER_ADVICE))
        return text_format("%s", message_text(supervisor->plan, PLAN_REMINDER_ADVICE));
    int64_t limit = supervisor->reminder.limit;
    int64_t longest = delay_of_milliseconds(message_number(supervisor->plan, PLAN_LONGEST_TIMEOUT));
    if (longest > 0 && limit >= longest)
        return text_format("save your work, since no longer one is allowed here");
    AUTO_FREE char *longer = format_time(longest > 0 && longest < 2 * limit ? longest : 2 * limit);
    return text_format("save your work, or extend it with `%s %s`",
                       message_text(supervisor->plan, PLAN_REMINDER_COMMAND), longer);
}

/* NULL while the task has no scratch folder. */
static char *file_path(const Supervisor *supervisor)
{
    const char *scratch = supervisor->facts.scratch;
    return scratch ? text_format("%s/" PAGE_FOLDER "/" PAGE_REMINDER_FILE, scratch) : NULL;
}

static void remind(void *context)
{
    Supervisor *supervisor = context;
    if (supervisor->phase > PHASE_RUNNING)
        return;
    AUTO_FREE char *limit = format_time(supervisor->reminder.limit);
    AUTO_FREE char *left = format_time(supervisor->timeout.deadline - monotonic_time());
    AUTO_FREE char *advice = advise(supervisor);
    AUTO_FREE char *text =
        text_format("this job ends in %s, at its time limit of %s; %s", left, limit, advice);
    AUTO_FREE char *path = file_path(supervisor);
    if (path && make_parent_folders(path, 0700, NULL))
        (void)replace_file(path, bytes_of_text(text), 0600, NULL);
    logs_announce(&supervisor->logs, RECORD_NOTICE, text);
}

void reminder_schedule(Supervisor *supervisor, int64_t limit)
{
    Reminder *reminder = &supervisor->reminder;
    int64_t lead = delay_of_milliseconds(message_number(supervisor->plan, PLAN_REMINDER_BEFORE));
    if (lead <= 0 || limit == reminder->limit)
        return;
    timer_stop(&supervisor->loop, &reminder->timer);
    *reminder = (Reminder){.limit = limit, .timer = {.handler = remind, .context = supervisor}};
    AUTO_FREE char *path = file_path(supervisor);
    if (path)
        (void)unlink(path);
    int64_t due = supervisor->started_at + (limit > lead ? limit - lead : limit / 2);
    if (limit > 0)
        timer_start(&supervisor->loop, &reminder->timer, due - monotonic_time());
}
