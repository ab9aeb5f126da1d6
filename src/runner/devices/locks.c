#include "runner/devices/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "runner/system/files.h"
#include "wire/device.h"

typedef struct Range {
    off_t start;
    off_t end;
} Range;

int device_locks_open_folder(const char *path, Failure *failure)
{
    if (!make_shared_folder(path, failure))
        return -1;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        (void)fail(failure, errno, "cannot open %s", path);
    else /* This keeps systemd-tmpfiles from removing old files in there. */
        (void)flock(folder, LOCK_SH | LOCK_NB);
    return folder;
}

/* The kernel refuses O_CREAT on another user's file in a shared folder. */
int device_lock_open(int folder, const char *name)
{
    const int flags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    mode_t mask = umask(0);
    int lock = openat(folder, name, flags | O_CREAT | O_EXCL, 0666);
    (void)umask(mask);
    if (lock < 0 && errno == EEXIST)
        lock = openat(folder, name, flags);
    if (lock >= 0 && fcntl(lock, F_OFD_GETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        descriptor_clear(&lock);
    return lock;
}

static struct flock describe(short type, Range range)
{
    return (struct flock){.l_type = type, .l_start = range.start, .l_len = range.end - range.start};
}

static bool set_lock(int lock, short type, Range range)
{
    struct flock request = describe(type, range);
    return fcntl(lock, F_OFD_SETLK, &request) == 0;
}

/* Some lock of another task's in the range; not always the first. */
static bool find_lock(int lock, Range range, Range *ret_locked)
{
    struct flock found = describe(F_WRLCK, range);
    if (fcntl(lock, F_OFD_GETLK, &found) != 0 || found.l_type == F_UNLCK)
        return false;
    *ret_locked = (Range){found.l_start, found.l_len > 0 ? found.l_start + found.l_len : range.end};
    return true;
}

/* The first run of free thousandths from `start` on; empty if there is none. */
static Range find_gap(int lock, off_t start)
{
    Range gap = {start, WHOLE_DEVICE};
    for (Range locked; gap.start < gap.end && find_lock(lock, gap, &locked);)
        gap = locked.start > gap.start ? (Range){gap.start, locked.start} : (Range){locked.end, WHOLE_DEVICE};
    return gap;
}

int device_lock_room(int lock)
{
    int room = 0;
    for (Range gap = find_gap(lock, 0); gap.start < gap.end; gap = find_gap(lock, gap.end))
        room += (int)(gap.end - gap.start);
    return room;
}

bool device_lock_take(int lock, int share)
{
    for (Range gap = find_gap(lock, 0); share > 0 && gap.start < gap.end; gap = find_gap(lock, gap.end)) {
        if (gap.end > gap.start + share)
            gap.end = gap.start + share;
        if (!set_lock(lock, F_WRLCK, gap))
            return false;
        share -= (int)(gap.end - gap.start);
    }
    return share == 0;
}

void device_lock_give_back(int lock)
{
    (void)set_lock(lock, F_UNLCK, (Range){0, WHOLE_DEVICE});
}

void device_lock_join_line(int lock, int64_t ticket)
{
    (void)set_lock(lock, F_RDLCK, (Range){WHOLE_DEVICE + ticket, WHOLE_DEVICE + ticket + 1});
}

void device_lock_leave_line(int lock)
{
    (void)set_lock(lock, F_UNLCK, (Range){WHOLE_DEVICE, INT64_MAX});
}

bool device_lock_has_earlier(int lock, int64_t ticket)
{
    Range locked;
    return find_lock(lock, (Range){WHOLE_DEVICE, WHOLE_DEVICE + ticket}, &locked);
}
