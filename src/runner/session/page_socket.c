#include "runner/session/page_socket.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "wire/page.h"

enum {
    START_MINUTES = 5,
    LOOK_INTERVAL = 20 * MILLISECOND,
};

/* A session keeps TERM blocked, and takes it later. */
static bool is_told_to_end(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM) == 1;
}

/* From the scratch folder, which keeps the address short. */
int page_socket_connect(const char *scratch, Failure *failure)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = PAGE_FOLDER "/" PAGE_SOCKET_FILE};
    int64_t deadline = monotonic_time() + (int64_t)START_MINUTES * 60 * SECOND;
    if (!scratch || chdir(scratch) != 0) {
        (void)fail(failure, 0, "its scratch folder is gone, and its page with that; start it anew");
        return -1;
    }
    for (;;) {
        AUTO_CLOSE int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
            return descriptor_take(&connection);
        if (errno != ENOENT && errno != ECONNREFUSED)
            (void)fail(failure, errno, "cannot connect to its page");
        else if (is_told_to_end())
            (void)fail(failure, 0, "it is ending");
        else if (monotonic_time() > deadline)
            (void)fail(failure, 0, "its page has not come up in %d minutes; see its log", START_MINUTES);
        else if (nanosleep(&(struct timespec){.tv_nsec = LOOK_INTERVAL * 1000L}, NULL) == 0 || errno == EINTR)
            continue;
        return -1;
    }
}
