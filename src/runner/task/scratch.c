#include "runner/task/scratch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "wire/message.h"
#include "wire/plan.h"

static char *folder_path(Bytes plan, const char *suffix)
{
    return text_format("%s/" PLAN_SCRATCH_PREFIX "%s%s", message_text(plan, PLAN_SCRATCH_PARENT),
                       message_text(plan, PLAN_TOKEN), suffix);
}

/* Only root's processes can become another user, whom the scratch folder keeps out. So theirs is in a folder
 * that all may pass and none may list, under a name that only the task is told. */
static char *make_fifo(Bytes plan, const char *scratch)
{
    bool is_for_all = geteuid() == 0;
    AUTO_FREE char *folder = is_for_all ? folder_path(plan, PLAN_METRICS_SUFFIX) : NULL;
    uint64_t secret = 0;
    if (is_for_all && (mkdir(folder, 0700) != 0 || chmod(folder, 0711) != 0 ||
                       getrandom(&secret, sizeof secret, GRND_NONBLOCK) != sizeof secret))
        return NULL;
    char *path = is_for_all ? text_format("%s/%016" PRIx64, folder, secret) : path_join(scratch, ".metrics");
    if (mkfifo(path, 0600) != 0 || (is_for_all && chmod(path, 0622) != 0))
        memory_clear(&path);
    return path;
}

static void open_metrics(Bytes plan, Facts *facts, Logs *logs)
{
    Failure failure;
    facts->metrics = make_fifo(plan, facts->scratch);
    if (!facts->metrics)
        (void)fail(&failure, errno, "cannot make a FIFO in %s", message_text(plan, PLAN_SCRATCH_PARENT));
    else if (logs_follow_fifo(logs, LOG_METRICS, facts->metrics, &failure))
        return;
    memory_clear(&facts->metrics);
    (void)fail(&failure, 0, "%s; what goes to $STOKER_METRICS is lost, so choose another `scratch`",
               failure.text);
    records_add_text(logs->records, RECORD_NOTICE, failure.text);
}

bool scratch_make(Bytes plan, Facts *facts, Logs *logs, Failure *failure)
{
    const char *parent = message_optional_text(plan, PLAN_SCRATCH_PARENT);
    if (!parent)
        return true;
    char *path = folder_path(plan, "");
    /* The parent may be open to everyone, so a folder that is already there is not ours. */
    if (mkdir(path, 0700) == 0 ||
        (errno == ENOENT && make_folders(parent, 0777, NULL) && mkdir(path, 0700) == 0)) {
        facts->scratch = path;
        open_metrics(plan, facts, logs);
        return true;
    }
    (void)fail(failure, errno, "cannot make the scratch folder %s", path);
    free(path);
    return false;
}

bool scratch_remove(Bytes plan, Failure *failure)
{
    if (!*message_text(plan, PLAN_SCRATCH_PARENT))
        return true;
    AUTO_FREE char *scratch = folder_path(plan, "");
    AUTO_FREE char *metrics = folder_path(plan, PLAN_METRICS_SUFFIX);
    bool removed = remove_tree(metrics, NULL, failure);
    return remove_tree(scratch, NULL, failure) && removed;
}
