#include "program/interrupt.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int received;

static void note(int number)
{
    received = number;
}

static void handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {0};
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        (void)sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

static void stop_watching(void)
{
    handle(SIGTERM, SIG_DFL, 0);
    handle(SIGINT, SIG_DFL, 0);
}

/* Schedulers may send TERM more than once, but a second Ctrl-C means at once. A provider's child processes
 * must stay easy to end. */
void interrupt_watch(void)
{
    handle(SIGTERM, note, SA_RESTART);
    handle(SIGINT, note, SA_RESTART | SA_RESETHAND);
    (void)pthread_atfork(NULL, NULL, stop_watching);
}

bool interrupt_has_come(void)
{
    return received != 0;
}

void interrupt_imitate(void)
{
    if (!received)
        note(SIGTERM);
}

void interrupt_obey(void)
{
    if (!received)
        return;
    fflush(NULL);
    stop_watching();
    raise(received);
}
