/* The stoker-train program. `stoker` hands it a command's name and all that follows. */
#include <errno.h>

#include "data/python.h"
#include "program/interrupt.h"
#include "program/log.h"
#include "program/remote.h"
#include "program/session.h"

enum {
    EXIT_USAGE = 2,
};

typedef struct Job {
    const char *name;
    bool (*run)(Session *session, GError **error);
    bool learns;
} Job;

static const Job jobs[] = {
    {"train", train_job, true},
    {"test", test_job, false},
    {"time", time_job, true},
    {"checkgrad", checkgrad_job, true},
};

static bool run_job(const Flags *flags, Client *client, GError **error)
{
    const Job *job = jobs;
    while (!g_str_equal(job->name, flags->job))
        job++;
    g_auto(Session) session = {.client = client};
    return python_start(error) && session_init(&session, flags, job->learns, error) &&
           job->run(&session, error);
}

static bool run_program(Program program, char **words, GError **error)
{
    Flags flags;
    if (!flags_parse(program, words, &flags, error))
        return false;
    if (flags.help) {
        flags_print_help(program, stdout);
        return true;
    }
    if (program == PROGRAM_SERVER)
        return remote_serve(&flags, error);
    Remote remote = {0};
    bool succeeded = remote_join(&remote, &flags, error) && run_job(&flags, remote.client, error);
    return remote_leave(&remote, error) && succeeded;
}

static bool dump_config(char **words, GError **error)
{
    const char *usage = "dump_config CONFIG [KEY=VALUE,...]";
    if (g_strcmp0(words[0], "--help") == 0 || g_strcmp0(words[0], "-h") == 0) {
        printf("Usage: stoker %s\n\nPrint the model that a PaddlePaddle v1 config describes, as JSON.\n\n"
               "Example:\n  stoker dump_config trainer_config.py is_predict=1\n",
               usage);
        return true;
    }
    if (!words[0] || words[0][0] == '-' || (words[1] && words[2]))
        return error_set(error, ERROR_USAGE, "write it as: %s", usage);
    ConfigRequest request = {words[0], words[1] ? words[1] : "", .keeps_stdout_clean = true};
    g_autoptr(json_t) description = python_start(error) ? python_run_config(&request, error) : NULL;
    if (!description)
        return false;
    if (json_dumpf(description, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) < 0 || puts("") < 0 ||
        fflush(stdout) != 0)
        return error_set_errno(error, errno, "write the description");
    return true;
}

static bool dispatch(char **words, GError **error)
{
    if (g_strcmp0(words[0], "train") == 0)
        return run_program(PROGRAM_TRAINER, words + 1, error);
    if (g_strcmp0(words[0], "pserver") == 0)
        return run_program(PROGRAM_SERVER, words + 1, error);
    if (g_strcmp0(words[0], "dump_config") == 0)
        return dump_config(words + 1, error);
    return error_set(error, ERROR_USAGE,
                     "this program is run as `stoker train`, `stoker pserver` or `stoker dump_config`");
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    bool succeeded = argc > 0 && dispatch(argv + 1, &error);
    log_finish_line();
    if (error)
        fprintf(stderr, "stoker: %s\n", error->message);
    python_stop();
    interrupt_obey();
    if (!error_is(error, ERROR_USAGE))
        return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
    fprintf(stderr, "See `stoker %s --help`.\n", g_strcmp0(argv[1], "pserver") == 0 ? "pserver" : "train");
    return EXIT_USAGE;
}
