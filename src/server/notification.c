/* Tells a webhook or a command of a job's end. */
#include <unistd.h>

#include "server/chore.h"

enum {
    TRY_LIMIT = 10,
};

static void start(Chore *chore)
{
    (void)chore_spawn(chore, environ, chore->tries > 0);
}

const ChoreType notification_chore = {"notify", TRY_LIMIT, EVENT_NOTIFICATION_DELAYED, EVENT_NOTIFIED, start};
