#include "cli/files/cell.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "wire/cell.h"
#include "wire/descriptor.h"
#include "wire/fuse.h"

/* Any folder would do, since what is mounted on it is seen by nobody else. */
#define NEW_ROOT "/tmp"
#define HOST_NAME "localhost"

/* The server's home is none of these, so ProFTPD can reach neither its database nor its socket. */
static const char *const shared_paths[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/ld.so.cache", "/dev/null", "/dev/urandom",
};

static bool write_file(const char *path, int flags, const char *text, size_t size, GError **error)
{
    AUTO_CLOSE file = open(path, O_WRONLY | O_CLOEXEC | flags, 0600);
    return (file >= 0 && write_all(file, (Bytes){(const uint8_t *)text, size})) ||
           error_set_errno(error, errno, "write %s", path);
}

static bool write_text(const char *path, int flags, const char *text, GError **error)
{
    return write_file(path, flags, text, strlen(text), error);
}

static bool make_namespaces(GError **error)
{
    g_autofree char *user = g_strdup_printf("%d %u 1", FUSE_OWNER, geteuid());
    g_autofree char *group = g_strdup_printf("%d %u 1", FUSE_OWNER, getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS) != 0)
        return error_set_errno(error, errno, "make a user namespace");
    if (!write_text("/proc/self/setgroups", 0, "deny", error) ||
        !write_text("/proc/self/uid_map", 0, user, error) ||
        !write_text("/proc/self/gid_map", 0, group, error))
        return false;
    bool is_made =
        sethostname(HOST_NAME, strlen(HOST_NAME)) == 0 &&
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
        mount("cell", NEW_ROOT, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, "size=1m,mode=755") == 0 &&
        chdir(NEW_ROOT) == 0;
    return is_made || error_set_errno(error, errno, "mount in a user namespace");
}

/* The flags that a mount came with cannot be taken away here. */
static bool make_read_only(const char *path)
{
    struct statvfs mounted;
    if (statvfs(path, &mounted) != 0)
        return false;
    unsigned long kept =
        (mounted.f_flag & ST_NODEV ? MS_NODEV : 0) | (mounted.f_flag & ST_NOEXEC ? MS_NOEXEC : 0);
    return mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | kept, NULL) == 0;
}

/* These work in the new root, by relative paths. */
static bool share(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    const char *place = path + 1;
    bool is_there = (S_ISDIR(status.st_mode) ? mkdir(place, 0755) : mknod(place, S_IFREG | 0600, 0)) == 0;
    return (is_there && mount(path, place, NULL, MS_BIND | MS_REC, NULL) == 0 && make_read_only(place)) ||
           error_set_errno(error, errno, "mount %s for ProFTPD", path);
}

static bool write_system_files(GError **error)
{
    g_autofree char *user = g_strdup_printf(CELL_USER ":x:%d:%d::/:/bin/false\n", FUSE_OWNER, FUSE_OWNER);
    g_autofree char *group = g_strdup_printf(CELL_USER ":x:%d:\n", FUSE_OWNER);
    return write_text("etc/passwd", O_CREAT, user, error) && write_text("etc/group", O_CREAT, group, error) &&
           write_text("etc/hosts", O_CREAT, "127.0.0.1 " HOST_NAME "\n", error) &&
           write_text("etc/nsswitch.conf", O_CREAT, "passwd: files\ngroup: files\nhosts: files\n", error);
}

static bool furnish(GHashTable *files, GError **error)
{
    if (!folder_make("dev", error) || !folder_make("." CELL_FILES, error) ||
        !folder_make("." CELL_HOME, error))
        return false;
    for (size_t index = 0; index < G_N_ELEMENTS(shared_paths); index++) {
        if (!share(shared_paths[index], error))
            return false;
    }
    GHashTableIter next;
    g_hash_table_iter_init(&next, files);
    for (void *name, *contents; g_hash_table_iter_next(&next, &name, &contents);) {
        g_autofree char *path = g_strconcat("." CELL_FILES "/", name, NULL);
        if (!write_file(path, O_CREAT, ((GString *)contents)->str, ((GString *)contents)->len, error))
            return false;
    }
    return write_system_files(error);
}

/* Once ProFTPD has this as its root, it must not load a library that the user has put there. */
static int mount_home(GError **error)
{
    AUTO_CLOSE device = open("/dev/fuse", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    g_autofree char *options = g_strdup_printf("fd=%d,rootmode=%o,user_id=%d,group_id=%d,max_read=%d", device,
                                               (unsigned)S_IFDIR, FUSE_OWNER, FUSE_OWNER, FUSE_DATA_LIMIT);
    if (device >= 0 && mount("home", "." CELL_HOME, "fuse", MS_NOSUID | MS_NODEV | MS_NOEXEC, options) == 0)
        return g_steal_fd(&device);
    error_set_errno(error, errno, "use /dev/fuse");
    return -1;
}

static bool leave_old_root(GError **error)
{
    return (syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 && chdir("/") == 0) ||
           error_set_errno(error, errno, "change to ProFTPD's root");
}

int cell_enter(GHashTable *files, GError **error)
{
    AUTO_CLOSE device = make_namespaces(error) && furnish(files, error) ? mount_home(error) : -1;
    return device >= 0 && leave_old_root(error) ? g_steal_fd(&device) : -1;
}

bool cell_drop_rights(void)
{
    const uint32_t kept = 1U << CAP_SYS_CHROOT;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{kept, kept, kept}};
    return syscall(SYS_capset, &header, sets) == 0 &&
           prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_CHROOT, 0, 0) == 0 &&
           prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}
