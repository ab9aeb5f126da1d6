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

/* It is not in the scratch folder, which a job may copy, or expect to be empty. Root's processes can become
 * another user, so all may pass its folder and none may list it, and only the task is told its name. */
static char *make_fifo(Bytes plan)
{
    bool is_for_all = geteuid() == 0;
    AUTO_FREE char *folder = folder_path(plan, PLAN_METRICS_SUFFIX);
    uint64_t secret = 0;
    if (mkdir(folder, 0700) != 0)
        return NULL;
    if (is_for_all &&
        (chmod(folder, 0711) != 0 || getrandom(&secret, sizeof secret, GRND_NONBLOCK) != sizeof secret))
        return NULL;
    char *path = text_format("%s/%016" PRIx64, folder, secret);
    if (mkfifo(path, 0600) != 0 || (is_for_all && chmod(path, 0622) != 0))
        memory_clear(&path);
    return path;
}

static void open_metrics(Bytes plan, Facts *facts, Logs *logs)
{
    Failure failure;
    facts->metrics = make_fifo(plan);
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
