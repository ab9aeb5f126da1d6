#include "cli/chore.h"

#include <errno.h>
#include <unistd.h>

static void *exit_with_server(void *unused G_GNUC_UNUSED)
{
    char byte = 0;
    (void)TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1));
    _exit(EXIT_FAILURE);
}

void chore_end_with_input(void)
{
    g_thread_unref(g_thread_new("server", exit_with_server, NULL));
}

void chore_attach(Call *call)
{
    chore_end_with_input();
    client_never_start_server(call->client);
}
