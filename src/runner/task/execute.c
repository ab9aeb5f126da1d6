#include "runner/task/execute.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ELF_MAGIC "\177ELF"

enum {
    FIRST_LINE_SIZE = 256,
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void read_first_line(const char *path, char line[FIRST_LINE_SIZE])
{
    read_short_file(path, line, FIRST_LINE_SIZE);
    line[strcspn(line, "\n")] = '\0';
}

/* The kernel reports a missing interpreter as if the program itself were missing. */
static bool explain_missing_interpreter(const char *path, const char *line, Failure *failure)
{
    if (!starts_with(line, "#!"))
        return fail(failure, 0, "%s needs a dynamic loader that is not here; build it for this system", path);
    if (strchr(line, '\r'))
        return fail(failure, 0, "%s has Windows (CRLF) line endings; convert it with dos2unix", path);
    const char *interpreter = line + 2 + strspn(line + 2, " \t");
    return fail(failure, 0, "the interpreter of %s, %.*s, does not exist; install it or correct the #! line",
                path, (int)strcspn(interpreter, " \t"), interpreter);
}

static bool explain_unknown_format(const char *path, const char *line, Failure *failure)
{
    if (starts_with(line, ELF_MAGIC))
        return fail(failure, 0, "%s is damaged or built for another processor; build it for this one", path);
    if (starts_with(line, BYTE_ORDER_MARK "#!"))
        return fail(failure, 0, "%s has a byte order mark before its #! line; save it without one", path);
    return fail(failure, 0, "%s has no #! line; add one, or put its interpreter first in the command", path);
}

/* For a regular file. */
static bool explain_refusal(const char *path, int code, Failure *failure)
{
    char line[FIRST_LINE_SIZE];
    read_first_line(path, line);
    if (code == ENOENT)
        return explain_missing_interpreter(path, line, failure);
    if (code == ENOEXEC)
        return explain_unknown_format(path, line, failure);
    if (code == EACCES && access(path, X_OK) != 0)
        return fail(failure, 0,
                    "%s is not executable; run chmod +x on it, or put its interpreter first in the command",
                    path);
    if (code == E2BIG)
        return fail(failure, 0, "the arguments and variables of %s are too long; pass them in a file", path);
    return fail(failure, code, "cannot run %s", path);
}

static int execute_file(const Command *command, const char *path, Failure *failure)
{
    (void)execve(path, command->arguments.items, command->environment.items);
    int code = errno;
    struct stat status;
    if (stat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR)) {
        (void)fail(failure, 0, "%s does not exist; a relative path starts at the job's working folder", path);
        return EXIT_NOT_FOUND;
    }
    if (is_file(path))
        (void)explain_refusal(path, code, failure);
    else if (access(path, F_OK) == 0)
        (void)fail(failure, 0, "%s is a folder or a special file; name a program instead", path);
    else
        (void)fail(failure, code, "cannot run %s", path);
    return EXIT_CANNOT_RUN;
}

static bool explain_not_on_path(const char *name, Failure *failure)
{
    if (is_file(name))
        return fail(failure, 0, "%s is not on PATH; for the file in the working folder, write ./%s", name,
                    name);
    return fail(failure, 0, "%s is not on PATH; install it or give its full path", name);
}

static int execute_from_path(const Command *command, const char *name, Failure *failure)
{
    const char *search_path = command_variable(command, "PATH");
    if (!search_path)
        search_path = DEFAULT_PATH;
    int code = EXIT_NOT_FOUND;
    for (const char *folder = search_path, *end; folder; folder = *end ? end + 1 : NULL) {
        end = strchrnul(folder, ':');
        char path[PATH_MAX];
        int length = snprintf(path, sizeof path, "%.*s%s/%s", (int)(end - folder), folder,
                              end == folder ? "." : "", name);
        /* Of several that cannot run, the first is explained. */
        if ((size_t)length < sizeof path && is_file(path))
            code = execute_file(command, path, code == EXIT_NOT_FOUND ? failure : NULL);
    }
    if (code == EXIT_NOT_FOUND)
        (void)explain_not_on_path(name, failure);
    return code;
}

static bool enter_workdir(const char *workdir, Failure *failure)
{
    if (!workdir || chdir(workdir) == 0)
        return true;
    if (errno == ENOENT)
        return fail(failure, 0, "the working folder %s does not exist; create it or choose another", workdir);
    return fail(failure, errno, "cannot enter the working folder %s", workdir);
}

int execute(const Command *command, const char *workdir, Failure *failure)
{
    if (!enter_workdir(workdir, failure))
        return EXIT_CANNOT_RUN;
    const char *name = command->arguments.items[0];
    if (!name || !*name) {
        (void)fail(failure, 0, "the command's first word is empty; name a program there");
        return EXIT_NOT_FOUND;
    }
    return strchr(name, '/') ? execute_file(command, name, failure)
                             : execute_from_path(command, name, failure);
}
