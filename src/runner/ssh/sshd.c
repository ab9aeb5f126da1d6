#include "runner/ssh/sshd.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "wire/message.h"
#include "wire/ssh.h"

#define SSHD_FOLDERS "/usr/sbin:/usr/local/sbin:/sbin:/usr/bin"
/* Debian, Red Hat, Alpine and SUSE, and a build from source. */
#define SFTP_FOLDERS "/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh:/usr/libexec/ssh:/usr/libexec"

#define FIXED_SETTINGS                    \
    "AuthenticationMethods publickey\n"   \
    "PasswordAuthentication no\n"         \
    "PermitRootLogin prohibit-password\n" \
    "StrictModes no\n"                    \
    "PidFile none\n"                      \
    "PrintMotd no\n"                      \
    "PermitUserRC no\n"                   \
    "MaxSessions 100\n"                   \
    "LogLevel ERROR\n"

/* ssh/one_account.c, as it was built. */
__asm__(".pushsection .rodata\n"
        "preload_start: .incbin \"" PRELOAD_FILE "\"\n"
        "preload_end:\n"
        ".popsection");
extern const uint8_t preload_start[] __attribute__((visibility("hidden")));
extern const uint8_t preload_end[] __attribute__((visibility("hidden")));

static char *find_sshd(void)
{
    char *own = find_program(getenv("PATH"), "sshd");
    return own ? own : find_program(SSHD_FOLDERS, "sshd");
}

/* One beside sshd, as conda has it, must not need quoting. */
static char *find_sftp_server(const char *sshd)
{
    AUTO_FREE char *folder = path_parent(sshd);
    AUTO_FREE char *folders =
        text_format(SFTP_FOLDERS ":%s/../libexec", strpbrk(folder, " \t\n\"'\\$#") ? "" : folder);
    return find_program(folders, "sftp-server");
}

/* What follows is sshd's, so not a byte more is read. */
static bool read_keys(Buffer *keys, Failure *failure)
{
    AUTO_BUFFER length = {0};
    uint64_t size = append_exactly(STDIN_FILENO, &length, SSH_LENGTH_WIDTH)
                        ? number_decode(length.data, SSH_LENGTH_WIDTH)
                        : 0;
    return (size > 0 && size <= SSH_KEYS_SIZE_LIMIT && append_exactly(STDIN_FILENO, keys, size)) ||
           fail(failure, 0, "no keys came for sshd; use `stoker ssh-config`");
}

/* Returns a path, to be freed, at which the bytes can be read for as long as this process lives. */
static char *hold(Bytes bytes)
{
    AUTO_CLOSE int file = memfd_create("ssh", MFD_CLOEXEC);
    if (file < 0 || fchmod(file, 0600) != 0 || !write_all(file, bytes))
        return NULL;
    return text_format("/proc/%d/fd/%d", (int)getpid(), descriptor_take(&file));
}

static char *hold_settings(Bytes keys, const char *sftp_server, const char *preload)
{
    AUTO_FREE char *host_key = hold(bytes_of_text(message_text(keys, SSH_HOST_KEY)));
    AUTO_FREE char *client_key = hold(bytes_of_text(message_text(keys, SSH_CLIENT_KEY)));
    if (!host_key || !client_key)
        return NULL;
    mode_t mask = umask(0);
    (void)umask(mask);
    AUTO_BUFFER settings = {0};
    buffer_print(&settings, FIXED_SETTINGS "HostKey %s\nAuthorizedKeysFile %s\n", host_key, client_key);
    buffer_print(&settings, "ForceCommand exec /proc/%d/exe " SSH_ENTER_VERB " %d %s %u\n", (int)getpid(),
                 (int)getpid(), preload, mask);
    if (sftp_server)
        buffer_print(&settings, "Subsystem sftp %s\n", sftp_server);
    return hold(buffer_bytes(&settings));
}

/* A container's user may have no home, and editors keep their servers in one. */
static const char *choose_home(void)
{
    static const char *const variables[] = {"HOME", "STOKER_USERHOME", "STOKER_OUTPUT"};
    for (size_t index = 0; index < sizeof variables / sizeof *variables; index++) {
        const char *folder = getenv(variables[index]);
        if (folder && access(folder, W_OK) == 0)
            return folder;
    }
    return "/";
}

static bool run_sshd(const char *sshd, const char *settings, const char *preload, bool only_checks,
                     Failure *failure)
{
    /* Debian's package leaves this to its service. */
    if (geteuid() == 0)
        (void)make_folders("/run/sshd", 0755, NULL);
    pid_t pid = fork();
    if (pid == 0) {
        (void)umask(022);
        (void)setenv("HOME", choose_home(), true);
        (void)setenv("LD_PRELOAD", preload, true);
        execl(sshd, sshd, only_checks ? "-t" : "-i", "-e", "-f", settings, NULL);
        (void)fprintf(stderr, "stoker: cannot run %s: %s\n", sshd, strerror(errno));
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    if (pid < 0 || waitpid(pid, &status, 0) != pid)
        return fail(failure, errno, "cannot start %s", sshd);
    /* After a connection its status says nothing: it is 255 when the client has simply left. */
    return !only_checks || status == 0 || fail(failure, 0, "%s does not work in this job; see above", sshd);
}

static bool serve(bool only_checks, Failure *failure)
{
    AUTO_BUFFER keys = {0};
    if (!read_keys(&keys, failure))
        return false;
    AUTO_FREE char *sshd = find_sshd();
    if (!sshd)
        return fail(failure, 0,
                    "there is no sshd in this job; install OpenSSH's server (openssh-server) in it or in its "
                    "image. `stoker exec` needs none");
    AUTO_FREE char *sftp_server = find_sftp_server(sshd);
    AUTO_FREE char *preload = hold((Bytes){preload_start, (size_t)(preload_end - preload_start)});
    AUTO_FREE char *settings = preload ? hold_settings(buffer_bytes(&keys), sftp_server, preload) : NULL;
    /* A container's runner starts this under another id for files, which closes its folder in /proc. */
    if (!settings || prctl(PR_SET_DUMPABLE, 1) != 0)
        return fail(failure, errno, "cannot hold sshd's keys in memory");
    if (only_checks && !sftp_server)
        (void)fputs("stoker: this job has no sftp-server, which sftp, scp and VS Code need; install it\n",
                    stderr);
    return run_sshd(sshd, settings, preload, only_checks, failure);
}

int sshd_main(bool only_checks)
{
    Failure failure = {0};
    if (serve(only_checks, &failure))
        return EXIT_SUCCESS;
    (void)fprintf(stderr, "stoker: %s\n", failure.text);
    return EXIT_FAILURE;
}
