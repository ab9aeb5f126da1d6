/* From the bare login that sshd makes to the job's own surroundings. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/ssh/sshd.h"
#include "runner/system/files.h"
#include "runner/task/values.h"

enum {
    ENVIRONMENT_SIZE_LIMIT = 8 * 1024 * 1024,
};

/* These describe the connection, and the job's would be those of its submitter. */
static bool is_of_connection(const char *name)
{
    return strncmp(name, "SSH_", strlen("SSH_")) == 0 || strcmp(name, "TERM") == 0 ||
           strcmp(name, "DISPLAY") == 0;
}

/* sshd has set a HOME that can be written to. */
static bool is_useless(const char *name, const char *value)
{
    return strcmp(name, "HOME") == 0 || (strcmp(name, "SHELL") == 0 && access(value, X_OK) != 0);
}

/* These, too, end at once without an account. */
static bool copies_files(const char *command)
{
    const char *name = strrchr(command, '/');
    return strncmp(command, "scp ", strlen("scp ")) == 0 ||
           (*command == '/' && strcmp(name, "/sftp-server") == 0);
}

static void take_variables(const Buffer *variables)
{
    const char *start = buffer_text(variables);
    for (const char *entry = start; entry < start + variables->size; entry += strlen(entry) + 1) {
        const char *equals = strchrnul(entry, '=');
        AUTO_FREE char *name = text_format("%.*s", (int)(equals - entry), entry);
        if (*equals && !is_of_connection(name) && !is_useless(name, equals + 1))
            (void)setenv(name, equals + 1, true);
    }
}

static bool enter(char **arguments, Failure *failure)
{
    AUTO_FREE char *environment = text_format("/proc/%s/environ", arguments[0]);
    AUTO_FREE char *folder = text_format("/proc/%s/cwd", arguments[0]);
    AUTO_BUFFER variables = {0};
    if (!read_file(environment, ENVIRONMENT_SIZE_LIMIT, &variables, failure))
        return false;
    if (chdir(folder) != 0)
        return fail(failure, errno, "cannot enter the job's folder");
    (void)unsetenv("SHELL");
    take_variables(&variables);
    (void)umask((mode_t)strtoul(arguments[2], NULL, 10));

    const char *shell = getenv("SHELL");
    const char *command = getenv("SSH_ORIGINAL_COMMAND");
    if (!shell)
        shell = find_shell();
    (void)setenv("SHELL", shell, false);
    if (command && copies_files(command)) {
        shell = "/bin/sh";
        (void)setenv("LD_PRELOAD", arguments[1], true);
    }
    /* Not as a login shell, whose profile would replace the job's PATH. */
    execlp(shell, shell, command ? "-c" : NULL, command, NULL);
    return fail(failure, errno, "cannot run %s", shell);
}

int ssh_enter_main(char **arguments)
{
    Failure failure;
    (void)enter(arguments, &failure);
    (void)fprintf(stderr, "stoker: %s\n", failure.text);
    return EXIT_FAILURE;
}
