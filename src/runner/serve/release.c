/* Cleans up after a runner that could not: its processes, its cgroups and its scratch folder. The plan goes
 * last, so a release that is interrupted is simply done again. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "runner/serve/helper.h"
#include "runner/serve/operations.h"
#include "runner/serve/task_files.h"
#include "runner/system/cgroup.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/task/scratch.h"
#include "wire/message.h"
#include "wire/plan.h"
#include "wire/task.h"

enum {
    LONGEST_PAUSE = 500, /* milliseconds */
    FREEZE_ROUND_LIMIT = 100,
    /* A process shows no environment while it is in exec(), so one search that finds nothing proves little.
     */
    QUIET_ROUNDS = 6,
};

bool task_is_released(Bytes request)
{
    AUTO_FREE char *plan = task_file_path(request, TASK_PLAN_FILE);
    return access(plan, F_OK) != 0 && errno == ENOENT;
}

/* Returns how many it found. They are all stopped first: a child that has dropped the token is found only
 * through its parent, and would be lost if it were forked between the search and the kill. */
static size_t kill_token_holders(const char *token)
{
    AUTO_FREE char *entry = text_format(PLAN_TOKEN_VARIABLE "=%s", token);
    AUTO_PROCESS_LIST holders = {0};
    for (int round = 0; round < FREEZE_ROUND_LIMIT; round++) {
        size_t stopped = holders.count;
        process_list_clear(&holders);
        process_find_by_environment(entry, &holders);
        if (holders.count == stopped)
            break;
        process_list_signal(&holders, SIGSTOP);
    }
    process_list_signal(&holders, SIGKILL);
    return holders.count;
}

/* A damaged claim must not lead to a group that is not a job's. */
static Cgroup job_cgroup(Bytes field)
{
    const char *path = field_text(field);
    const char *slash = path ? strrchr(path, '/') : NULL;
    if (!slash || strncmp(slash + 1, JOB_NAME_PREFIX, strlen(JOB_NAME_PREFIX)) != 0)
        return (Cgroup){CGROUP_NONE, NULL};
    return cgroup_at(path);
}

/* One round of killing. `token` may be NULL. It is done when it finds nothing and the cgroups are gone. */
static Progress sweep(const Claim *claim, const char *token, Failure *failure)
{
    size_t left = token && !claim->from_other_boot ? kill_token_holders(token) : 0;
    MESSAGE_FOREACH(field, buffer_bytes(&claim->record), CLAIM_CGROUP) {
        Cgroup group = job_cgroup(field);
        left += cgroup_kill(group);
        if (cgroup_remove(group, failure))
            continue;
        if (failure->code != EBUSY)
            return PROGRESS_FAILED;
        left++;
    }
    return left > 0 ? PROGRESS_WAITING : PROGRESS_DONE;
}

static bool end_processes(const Claim *claim, const char *token, Failure *failure)
{
    Bytes record = buffer_bytes(&claim->record);
    bool has_only_token = record.size > 0 && !claim->from_other_boot && !message_has(record, CLAIM_CGROUP);
    int quiet = 0;
    for (int pause = 1;; pause = 2 * pause < LONGEST_PAUSE ? 2 * pause : LONGEST_PAUSE) {
        Progress progress = sweep(claim, token, failure);
        quiet = progress == PROGRESS_DONE ? quiet + 1 : 0;
        if (progress == PROGRESS_FAILED || quiet == (has_only_token ? QUIET_ROUNDS : 1))
            return progress == PROGRESS_DONE;
        if (!helper_sleep(pause, failure))
            return false;
    }
}

/* NULL if the plan is damaged. */
static const char *find_token(Bytes plan)
{
    const char *token = message_text(plan, PLAN_TOKEN);
    return *token && !strchr(token, '/') ? token : NULL;
}

bool release_task(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    AUTO_FREE char *plan_path = task_file_path(request, TASK_PLAN_FILE);
    AUTO_BUFFER plan = {0};
    if (!read_file(plan_path, PLAN_SIZE_LIMIT, &plan, failure))
        return failure->code == ENOENT;
    const char *token = find_token(buffer_bytes(&plan));
    AUTO_CLAIM claim = {0};
    return claim_read(request, &claim, failure) && end_processes(&claim, token, failure) &&
           (!token || scratch_remove(buffer_bytes(&plan), failure)) && remove_tree(plan_path, NULL, failure);
}
