#include "runner/task/delegate.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/task/helpers.h"
#include "runner/task/spawn.h"
#include "wire/delegate.h"

static bool has_name(pid_t pid, const char *name)
{
    AUTO_BUFFER own = process_read_name(pid);
    return strcmp(buffer_text(&own), name) == 0;
}

static bool run_shell_code(void *code, Failure *failure)
{
    (void)execl("/bin/sh", "sh", "-c", (char *)code, (char *)NULL);
    return fail(failure, errno, "cannot run /bin/sh");
}

bool delegate_send_term(Bytes plan)
{
    const char *name = getenv(DELEGATE_NAME_VARIABLE);
    char *code = getenv(DELEGATE_TERM_VARIABLE);
    if (!name || !code)
        return false;
    AUTO_PROCESS_LIST descendants = {0};
    find_task_processes(getpid(), &descendants);
    AUTO_PROCESS_LIST others = {0};
    for (size_t index = 0; index < descendants.count; index++) {
        if (!has_name(descendants.pids[index], name))
            process_list_add(&others, descendants.pids[index]);
    }
    if (others.count == descendants.count)
        return false;
    process_list_signal(&others, SIGTERM);
    process_list_signal(&descendants, SIGCONT);
    Failure failure;
    Spawn spawn = {.plan = plan, .output = STDOUT_FILENO, .errors = STDOUT_FILENO, .gate = -1};
    (void)spawn_work(&spawn, run_shell_code, code, &failure);
    return true;
}
