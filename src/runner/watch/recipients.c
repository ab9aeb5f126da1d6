#include "runner/watch/recipients.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "runner/system/files.h"
#include "wire/stacks.h"

#define CAUGHT_FIELD "\nSigCgt:"

static bool catches(pid_t pid, int signal_number)
{
    AUTO_BUFFER status = process_read_file(pid, "status");
    const char *field = strstr(buffer_text(&status), CAUGHT_FIELD);
    return field && (strtoull(field + strlen(CAUGHT_FIELD), NULL, 16) >> (signal_number - 1) & 1);
}

/* A script has its own name, so it is the program that tells. */
static bool is_shell(pid_t pid)
{
    static const char *const shells[] = {"sh", "bash", "dash", "ash", "zsh", "ksh", "busybox"};
    AUTO_FREE char *program = process_program_name(pid);
    for (size_t index = 0; index < sizeof shells / sizeof *shells; index++)
        if (strcmp(program, shells[index]) == 0)
            return true;
    return false;
}

static bool names_in_trap(const Buffer *code, const char *name)
{
    AUTO_FREE char *bare = text_format(" %s", name);
    AUTO_FREE char *full = text_format(" SIG%s", name);
    const char *trap = strstr(buffer_text(code), "trap ");
    return trap && (strstr(trap, bare) || strstr(trap, full));
}

/* A shell always catches INT, and bash with a trap on EXIT catches all that would end it, even VTALRM. Only
 * its code tells whether it has a trap for this one; bash keeps a script open as descriptor 255. */
static bool shell_has_trap(pid_t pid, int signal_number, const char *name)
{
    if (signal_number != SIGINT && !catches(pid, SIGVTALRM))
        return true;
    AUTO_BUFFER command = process_read_command(pid);
    AUTO_BUFFER script = process_read_file(pid, "fd/255");
    return names_in_trap(&command, name) || names_in_trap(&script, name);
}

/* PyTorch's workers catch TERM in order to die of it. */
static bool has_inherited_handler(pid_t pid, int signal_number, const ProcessList *processes)
{
    AUTO_BUFFER name = process_read_name(pid);
    if (strcmp(buffer_text(&name), "pt_data_worker") == 0)
        return true;
    ProcessStatus status;
    if (!process_read_status(pid, &status) || !process_list_holds(processes, status.parent) ||
        !catches(status.parent, signal_number))
        return false;
    AUTO_BUFFER command = process_read_command(pid);
    AUTO_BUFFER parents = process_read_command(status.parent);
    return bytes_equal(buffer_bytes(&command), buffer_bytes(&parents));
}

static bool is_launcher(pid_t pid)
{
    AUTO_BUFFER command = process_read_command(pid);
    return !is_shell(pid) && command_is_launcher(buffer_bytes(&command));
}

void choose_recipients(const ProcessList *processes, int signal_number, const char *name,
                       ProcessList *recipients)
{
    AUTO_PROCESS_LIST launchers = {0};
    for (size_t index = 0; index < processes->count; index++) {
        pid_t pid = processes->pids[index];
        if (!catches(pid, signal_number))
            continue;
        if (is_shell(pid) ? shell_has_trap(pid, signal_number, name)
                          : !has_inherited_handler(pid, signal_number, processes))
            process_list_add(is_launcher(pid) ? &launchers : recipients, pid);
    }
    /* mpirun catches USR1 only to pass it on, to processes that would die of it. */
    if (recipients->count > 0 || (signal_number != SIGTERM && signal_number != SIGINT))
        return;
    for (size_t index = 0; index < launchers.count; index++)
        process_list_add(recipients, launchers.pids[index]);
}
