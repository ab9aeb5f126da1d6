/* Prepares the node, then hands frames to channels until the server goes away. */
#include "runner/serve/serve.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "runner/serve/channel.h"
#include "runner/serve/node.h"
#include "runner/serve/root.h"
#include "runner/serve/transport.h"
#include "runner/serve/watch.h"
#include "runner/system/files.h"
#include "runner/system/process.h"

enum {
    EXIT_USAGE = 2,
};

typedef struct Options {
    const char *cgroup;
    bool is_shared;   /* the tasks run on other hosts, which share this one's files */
    const char *root; /* these two come with a team's user (runner/serve/root.h) */
    const char *name;
} Options;

static void prepare_to_serve(void)
{
    /* Runners and helpers are followed through descriptors, so the kernel may reap them. Unlike SIG_IGN, this
     * flag is not inherited across exec. */
    struct sigaction reap = {.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT};
    (void)sigaction(SIGCHLD, &reap, NULL);
    (void)signal(SIGPIPE, SIG_IGN);

    /* Each observed task takes a descriptor. */
    descriptors_raise_limit();
}

static bool read_options(char **words, Options *options)
{
    for (; *words; words++) {
        if (strcmp(*words, "--shared") == 0)
            options->is_shared = true;
        else if (strcmp(*words, "--cgroup") == 0 && words[1])
            options->cgroup = *++words;
        else if (strcmp(*words, "--root") == 0 && words[1])
            options->root = *++words;
        else if (strcmp(*words, "--name") == 0 && words[1])
            options->name = *++words;
        else
            return false;
    }
    return !(options->root && options->is_shared) || options->name;
}

/* The program that tasks are to be started with, for as long as this process lives; or NULL. */
static const char *provide_runner(const Options *options, Failure *failure)
{
    if (options->root && !root_claim(options->root, failure))
        return NULL;
    return options->root && options->is_shared ? root_install_runner(options->root, options->name, failure)
                                               : program_path();
}

int serve_main(char **arguments)
{
    Options options = {0};
    if (!read_options(arguments, &options)) {
        (void)fputs(
            "usage: stoker-runner serve [--cgroup NAME|none | --shared] [--root FOLDER [--name NAME]]\n",
            stderr);
        return EXIT_USAGE;
    }
    close_descriptors_from(3);
    (void)signal(SIGCHLD, SIG_DFL);
    Failure failure;
    const char *runner = provide_runner(&options, &failure);
    if (!runner) {
        (void)printf(LINK_REFUSAL_PREFIX "%s\n", failure.text);
        return 1;
    }
    if (options.is_shared)
        watch_expect_other_hosts();
    node_prepare(options.is_shared ? "none" : options.cgroup, runner);
    prepare_to_serve();

    if (transport_run(channel_handle_frame, &failure))
        return 0;
    (void)fprintf(stderr, "stoker-runner serve: %s\n", failure.text);
    return 1;
}
