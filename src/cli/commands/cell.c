/* stoker server cell (wire/cell.h) */
#include "cli/files/cell.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/passing.h"
#include "cli/command.h"
#include "cli/output.h"
#include "wire/cell.h"
#include "wire/descriptor.h"

#define CONFIGURATION "proftpd.conf"

enum {
    SERVER = STDIN_FILENO,
    COPIED_SIZE_LIMIT = 256 * 1024,
};

static const Option options[] = {{.names = CELL_CHECK_FLAG}, {0}};

static void free_contents(void *contents)
{
    g_string_free(contents, TRUE);
}

static bool read_files(const Arguments *arguments, GHashTable *files, GError **error)
{
    for (guint index = 1; index < arguments->words->len; index++) {
        const char *word = arguments_word(arguments, index);
        size_t length = strcspn(word, "=");
        GString *contents = file_read(word + length + (word[length] != '\0'), COPIED_SIZE_LIMIT, error);
        if (!contents)
            return false;
        g_hash_table_insert(files, g_strndup(word, length), contents);
    }
    return true;
}

static _Noreturn void become_proftpd(const char *program, bool only_checks, int client)
{
    const char *configuration = CELL_FILES "/" CONFIGURATION;
    const char *arguments[] = {program, "--config", configuration, only_checks ? "--configtest" : NULL, NULL};
    const char *environment[] = {"TZ=UTC0", "LANG=C", NULL};
    if (dup2(client, STDIN_FILENO) >= 0 && dup2(client, STDOUT_FILENO) >= 0 && cell_drop_rights() &&
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        (void)execve(program, (char *const *)arguments, (char *const *)environment);
    print_error("cannot run %s: %s", program, g_strerror(errno));
    _exit(EXIT_FAILURE);
}

/* All of the cell's processes end with its first. */
static _Noreturn void guard(pid_t child, bool only_checks)
{
    struct pollfd ends[] = {{SERVER, POLLIN, 0}, {(int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0}};
    int status = 0;
    if (ends[1].fd < 0)
        print_error("cannot watch ProFTPD: %s", g_strerror(errno));
    else
        (void)poll(ends, G_N_ELEMENTS(ends), -1);
    (void)kill(child, SIGKILL);
    (void)waitpid(child, &status, 0);
    if (only_checks && status == 0)
        (void)write_all(SERVER, bytes_of_text("+"));
    /* Nothing that runs at an ordinary exit would find its files here. */
    _exit(EXIT_SUCCESS);
}

static bool run_cell(Call *call, GError **error)
{
    AUTO_BUFFER configuration = {0};
    AUTO_CLOSE client = descriptor_receive(SERVER, &configuration);
    if (client < 0)
        return error_set(error, ERROR_USAGE, "only the server runs this");
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_contents);
    g_hash_table_insert(files, g_strdup(CONFIGURATION), g_string_new(buffer_text(&configuration)));
    AUTO_CLOSE device = read_files(&call->arguments, files, error) ? cell_enter(files, error) : -1;
    if (device < 0)
        return false;
    bool only_checks = arguments_have(&call->arguments, CELL_CHECK_FLAG);
    pid_t child = descriptor_pass(SERVER, device, bytes_of_text("+")) ? fork() : -1;
    if (child < 0)
        return error_set_errno(error, errno, "start ProFTPD");
    if (child == 0)
        become_proftpd(arguments_word(&call->arguments, 0), only_checks, client);
    descriptor_close(&client);
    descriptor_close(&device);
    guard(child, only_checks);
}

const Command server_cell_command = {
    .name = "server cell",
    .usage = "PROGRAM [NAME=FILE]...",
    .summary = "Run ProFTPD for one connection",
    .examples = "server cell /usr/sbin/proftpd",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 1,
    .most_words = ANY_WORDS,
    .venue = VENUE_HERE,
    .hidden = true,
    .run = run_cell,
};
