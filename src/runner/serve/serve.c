/* Prepares the node, then hands frames to channels until the server goes away. */
#include "runner/serve/serve.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "runner/serve/channel.h"
#include "runner/serve/node.h"
#include "runner/serve/transport.h"
#include "runner/serve/watch.h"
#include "runner/system/files.h"

enum {
    EXIT_USAGE = 2,
};

static void prepare_to_serve(void)
{
    /* Runners and helpers are followed through descriptors, so the kernel may reap them. Unlike SIG_IGN, this
     * flag is not inherited across exec. */
    struct sigaction reap = {.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT};
    (void)sigaction(SIGCHLD, &reap, NULL);
    (void)signal(SIGPIPE, SIG_IGN);

    /* Each observed task takes a descriptor. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
}

int serve_main(int argc, char **argv)
{
    bool names_cgroup = argc == 3 && strcmp(argv[1], "--cgroup") == 0;
    /* The tasks run on other hosts, which share this one's files. */
    bool is_shared = argc == 2 && strcmp(argv[1], "--shared") == 0;
    if (argc != 1 && !names_cgroup && !is_shared) {
        (void)fputs("usage: stoker-runner serve [--cgroup NAME|none | --shared]\n", stderr);
        return EXIT_USAGE;
    }
    close_descriptors_from(3);
    (void)signal(SIGCHLD, SIG_DFL);
    if (is_shared)
        watch_expect_other_hosts();
    const char *cgroup = names_cgroup ? argv[2] : NULL;
    node_prepare(is_shared ? "none" : cgroup);
    prepare_to_serve();

    Failure failure;
    if (transport_run(channel_handle_frame, &failure))
        return 0;
    (void)fprintf(stderr, "stoker-runner serve: %s\n", failure.text);
    return 1;
}
