/* stoker-runner: the one program that Stoker needs on a node. */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "runner/gang/remote_shell.h"
#include "runner/serve/serve.h"
#include "runner/serve/sessions.h"
#include "runner/ssh/sshd.h"
#include "runner/task/pod.h"
#include "runner/task/run.h"
#include "runner/task/snapshot.h"
#include "wire/ssh.h"

int main(int argc, char **argv)
{
    /* Started through /proc/self/exe, it would be listed as "exe". */
    (void)prctl(PR_SET_NAME, "stoker-runner");
    if (argc > 0 && remote_shell_is_called(argv[0]))
        return remote_shell_main(argv + 1);
    if (argc == 3 && strcmp(argv[1], "run") == 0)
        return run_task(argv[2], RUN_PLAIN);
    if (argc == 4 && strcmp(argv[1], "run") == 0 && strcmp(argv[3], "--held") == 0)
        return run_task(argv[2], RUN_HELD);
    if (argc == 4 && strcmp(argv[1], "run") == 0 && strcmp(argv[3], "--status") == 0)
        return run_task(argv[2], RUN_WITH_STATUS);
    if (argc == 4 && strcmp(argv[1], "fail") == 0)
        return fail_task(argv[2], argv[3]);
    if (argc >= 2 && strcmp(argv[1], "pod") == 0)
        return pod_run_task(argc - 2, argv + 2);
    if (argc == 2 && strcmp(argv[1], "idle") == 0)
        return pod_idle();
    if (argc >= 2 && strcmp(argv[1], "serve") == 0)
        return serve_main(argv + 2);
    if (argc == 3 && strcmp(argv[1], "attach") == 0)
        return attach_main(argv[2]);
    if (argc == 2 && strcmp(argv[1], "snapshot") == 0)
        return snapshot_print();
    if (argc == 2 && (strcmp(argv[1], SSH_SERVE_VERB) == 0 || strcmp(argv[1], SSH_CHECK_VERB) == 0))
        return sshd_main(strcmp(argv[1], SSH_CHECK_VERB) == 0);
    if (argc == 5 && strcmp(argv[1], SSH_ENTER_VERB) == 0)
        return ssh_enter_main(argv + 2);
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("stoker-runner " STOKER_VERSION) < 0;
    (void)fputs(
        "usage: stoker-runner run FOLDER [--held | --status] | fail FOLDER WHY | serve | attach FOLDER\n"
        "                     | snapshot | pod PREFIX FIRST [SECONDS] | idle | --version\n"
        "Stoker starts this program by itself; to run a job, see 'stoker --help'.\n",
        stderr);
    return 2;
}
