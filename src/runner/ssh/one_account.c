/* A library that is preloaded into OpenSSH's programs, and answers their questions about accounts.
 *
 * sshd lets nobody in whose account is missing, locked or without a shell, and in a container each of those
 * is usual. With this, every name means the account that the task runs as, and that is always usable. It
 * grants nothing: the key decides who gets in, and sshd has no more rights than the task.
 *
 * It is linked against no C library, so it works with glibc and with musl. */
#include <grp.h>
#include <pwd.h>
#include <shadow.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wire/ssh.h"

#define SANDBOX_ACCOUNT "sshd"

enum {
    NOBODY = 65534,
    TEXT_SIZE = 16 * 1024,
};

static struct passwd entry;
static char texts[TEXT_SIZE];

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
struct passwd *getpwuid(uid_t uid)
{
    struct passwd *found = NULL;
    (void)getpwuid_r(uid, &entry, texts, sizeof texts, &found);
    if (uid != getuid())
        return found;
    if (!found)
        entry = (struct passwd){.pw_name = SSH_ACCOUNT, .pw_uid = uid, .pw_gecos = "", .pw_dir = "/"};
    entry.pw_passwd = "x";
    entry.pw_shell = "/bin/sh";
    /* In a container, the group marks the files that go to the user (runner/task/container.c). */
    entry.pw_gid = getgid();
    char *home = getenv("HOME");
    if (home)
        entry.pw_dir = home;
    return &entry;
}

/* Root's sshd reads what a client sends under an account of its own. */
struct passwd *getpwnam(const char *name)
{
    if (strcmp(name, SANDBOX_ACCOUNT) != 0)
        return getpwuid(getuid());
    struct passwd *found = NULL;
    (void)getpwnam_r(name, &entry, texts, sizeof texts, &found);
    if (!found)
        entry = (struct passwd){SANDBOX_ACCOUNT, "x", NOBODY, NOBODY, "", "/", "/bin/false"};
    return &entry;
}

struct spwd *getspnam(const char *name)
{
    (void)name;
    return NULL;
}

/* sshd gives up if it cannot hand a new terminal to the group `tty`, as in a user namespace. */
struct group *getgrnam(const char *name)
{
    (void)name;
    return NULL;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
