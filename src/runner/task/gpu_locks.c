#include "runner/task/gpu_locks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    FIRST_DESCRIPTOR = 64, /* clear of those that shell scripts choose */
};

static int locks[PLAN_GPU_LIMIT];
static int64_t lock_count;
static int folder = -1;
static Buffer indexes;

/* Reading is enough for flock. The kernel refuses O_CREAT on another user's file in a shared folder. */
static int open_lock_file(const char *name)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    mode_t mask = umask(0);
    int file = openat(folder, name, flags | O_CREAT | O_EXCL, 0444);
    (void)umask(mask);
    return file < 0 && errno == EEXIST ? openat(folder, name, flags) : file;
}

/* A card that somebody else has is no failure. */
static bool try_card(Bytes card)
{
    AUTO_CLOSE int file = open_lock_file(message_text(card, CARD_LOCK));
    if (file < 0 || flock(file, LOCK_EX | LOCK_NB) != 0)
        return file >= 0 && errno == EWOULDBLOCK;
    int inheritable = fcntl(file, F_DUPFD, FIRST_DESCRIPTOR);
    if (inheritable < 0)
        return false;
    const char *index = message_text(card, CARD_INDEX);
    buffer_append(&indexes, ",", lock_count > 0);
    buffer_append(&indexes, index, strlen(index));
    locks[lock_count++] = inheritable;
    return true;
}

static bool try_cards(Bytes plan, int64_t wanted, Failure *failure)
{
    const char *path = message_text(plan, PLAN_GPU_LOCKS);
    if (!make_shared_folder(path, failure))
        return false;
    folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return fail(failure, errno, "cannot open %s", path);
    /* This keeps systemd-tmpfiles from removing old files in there. */
    (void)flock(folder, LOCK_SH | LOCK_NB);
    int64_t offered = 0;
    MESSAGE_FOREACH(card, plan, PLAN_GPU) {
        offered++;
        if (lock_count < wanted && lock_count < PLAN_GPU_LIMIT && !try_card(card))
            return fail(failure, errno, "cannot lock %s/%s", path, message_text(card, CARD_LOCK));
    }
    return offered >= wanted ||
           fail(failure, 0, "this machine no longer has the GPUs that the job was given");
}

bool gpu_locks_take(Bytes plan, int64_t *ret_free, Failure *failure)
{
    int64_t wanted = message_number(plan, PLAN_GPU_COUNT);
    bool sound = wanted <= 0 || try_cards(plan, wanted, failure);
    *ret_free = lock_count;
    if (lock_count < wanted)
        gpu_locks_release();
    return sound;
}

const char *gpu_locks_held(void)
{
    return buffer_text(&indexes);
}

void gpu_locks_release(void)
{
    while (lock_count > 0) {
        (void)flock(locks[--lock_count], LOCK_UN);
        descriptor_clear(&locks[lock_count]);
    }
    descriptor_clear(&folder);
    buffer_clear(&indexes);
}
