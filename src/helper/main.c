/* stoker-helper: the one part of a team's server that runs as root. It starts `stoker-runner serve` as a
 * user, and does nothing else.
 *
 * Only the server's account may ask, and only for a member of one group. It reads no file that the server can
 * write, and hands a request's arguments on without looking at them, once it has given up root. */
#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "wire/helper.h"
#include "wire/link.h"

#define RUNNER_NAME "stoker-runner"

enum {
    EXIT_USAGE = 2,
    REQUEST_SECONDS_LIMIT = 10,
    GROUP_COUNT_LIMIT = 65536,
    RUNNER_WORDS = 2, /* its name, and "serve" */
};

typedef struct Rules {
    uid_t server;
    gid_t group;
    const char *group_name;
    char runner[PATH_MAX];
} Rules;

/* What an administrator may set for the helper, and all users' links then have. */
static const char *const kept_variables[] = {"PATH", "LANG", "TZ", "SLURM_CONF"};

/* Where a failure is reported besides the log: to the server, in a process that serves a request. */
static int asker = -1;

__attribute__((noreturn, format(printf, 1, 2))) static void give_up(const char *format, ...)
{
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "stoker-helper: %s\n", text);
    if (asker >= 0)
        (void)dprintf(asker, LINK_REFUSAL_PREFIX "%s\n", text);
    _exit(EXIT_FAILURE);
}

static void require(bool has_worked, const char *action)
{
    if (!has_worked)
        give_up("cannot %s: %s", action, strerror(errno));
}

/* One request */

static void check_asker(const Rules *rules)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    require(getsockopt(asker, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0, "tell who is asking");
    if (peer.uid != rules->server)
        give_up("the helper serves another account than user %u", (unsigned)peer.uid);
}

/* A byte at a time, since what follows the request is the runner's to read. Returns the count of words. */
static size_t read_request(char text[HELPER_REQUEST_LIMIT], char *words[HELPER_WORD_LIMIT])
{
    size_t count = 0;
    size_t start = 0;
    for (size_t size = 0; size < HELPER_REQUEST_LIMIT && count < HELPER_WORD_LIMIT; size++) {
        if (read(asker, &text[size], 1) != 1)
            give_up("the request was cut short");
        if (text[size] != '\0')
            continue;
        if (size == start && count > 0)
            return count;
        words[count++] = &text[start];
        start = size + 1;
    }
    give_up("the request is too long");
}

static bool is_member(const struct passwd *account, gid_t group)
{
    static gid_t groups[GROUP_COUNT_LIMIT];
    int count = GROUP_COUNT_LIMIT;
    if (getgrouplist(account->pw_name, account->pw_gid, groups, &count) < 0)
        return false;
    for (int index = 0; index < count; index++) {
        if (groups[index] == group)
            return true;
    }
    return false;
}

static const struct passwd *find_account(const Rules *rules, const char *name)
{
    const struct passwd *account = getpwnam(name);
    if (!account)
        give_up("there is no Unix account %s; ask an administrator to make it", name);
    if (account->pw_uid == 0 || account->pw_uid == rules->server)
        give_up("the helper starts nothing as root, or as the server's own account");
    if (!is_member(account, rules->group))
        give_up("the account %s is not in the group %s; ask an administrator to run `usermod -aG %s %s`",
                name, rules->group_name, rules->group_name, name);
    return account;
}

static void become(const struct passwd *account)
{
    require(setsid() >= 0, "start a session");
    require(initgroups(account->pw_name, account->pw_gid) == 0, "take the account's groups");
    require(setresgid(account->pw_gid, account->pw_gid, account->pw_gid) == 0, "take the account's group");
    require(setresuid(account->pw_uid, account->pw_uid, account->pw_uid) == 0, "become the account");
    if (chdir(account->pw_dir) != 0)
        give_up("cannot enter %s, the home of %s: %s", account->pw_dir, account->pw_name, strerror(errno));
}

static void set_variable(const char *name, const char *value)
{
    require(!value || setenv(name, value, true) == 0, "set a variable");
}

/* The runtime folder is there while systemd runs a manager for the user, who then gets cgroups from that. */
static void set_environment(const struct passwd *account)
{
    enum {
        KEPT_COUNT = sizeof kept_variables / sizeof *kept_variables
    };
    const char *kept[KEPT_COUNT];
    for (size_t index = 0; index < KEPT_COUNT; index++)
        kept[index] = getenv(kept_variables[index]);
    environ = NULL;
    for (size_t index = 0; index < KEPT_COUNT; index++)
        set_variable(kept_variables[index], kept[index]);
    set_variable("HOME", account->pw_dir);
    set_variable("USER", account->pw_name);
    set_variable("LOGNAME", account->pw_name);
    set_variable("SHELL", account->pw_shell);
    char runtime[PATH_MAX];
    (void)snprintf(runtime, sizeof runtime, "/run/user/%u", (unsigned)account->pw_uid);
    set_variable("XDG_RUNTIME_DIR", access(runtime, W_OK) == 0 ? runtime : NULL);
}

__attribute__((noreturn)) static void serve(const Rules *rules)
{
    (void)signal(SIGCHLD, SIG_DFL);
    (void)alarm(REQUEST_SECONDS_LIMIT);
    check_asker(rules);
    char text[HELPER_REQUEST_LIMIT];
    char *words[HELPER_WORD_LIMIT];
    size_t count = read_request(text, words);
    (void)alarm(0);

    const struct passwd *account = find_account(rules, words[0]);
    become(account);
    set_environment(account);

    char *command[RUNNER_WORDS + HELPER_WORD_LIMIT] = {(char *)rules->runner, "serve"};
    for (size_t index = 1; index < count; index++)
        command[RUNNER_WORDS + index - 1] = words[index];
    require(dup2(asker, STDIN_FILENO) >= 0 && dup2(asker, STDOUT_FILENO) >= 0, "pass the connection on");
    /* The user can take over this process, and must not get root's log with it. */
    require(freopen("/dev/null", "w", stderr) != NULL, "open /dev/null");
    (void)execv(rules->runner, command);
    give_up("cannot run %s as %s: %s", rules->runner, account->pw_name, strerror(errno));
}

/* Start-up */

static void find_runner(char path[PATH_MAX])
{
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof RUNNER_NAME);
    require(length > 0, "find this program");
    char *slash = memrchr(path, '/', (size_t)length);
    memcpy(slash + 1, RUNNER_NAME, sizeof RUNNER_NAME);
}

static void read_rules(Rules *rules, const char *server_name, const char *group_name)
{
    const struct passwd *server = getpwnam(server_name);
    if (!server)
        give_up("there is no account %s for the server; make it with `useradd --system`", server_name);
    rules->server = server->pw_uid;
    const struct group *group = getgrnam(group_name);
    if (!group)
        give_up("there is no group %s for the users; make it with `groupadd`", group_name);
    rules->group = group->gr_gid;
    rules->group_name = group_name;
    find_runner(rules->runner);
}

/* The socket's folder must be root's, or the server could put a link in its place. */
static int listen_at(const char *path, uid_t server)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        give_up("the path %s is too long for a socket", path);
    memcpy(address.sun_path, path, strlen(path) + 1);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    (void)unlink(path);
    (void)umask(0177);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        lchown(path, server, (gid_t)-1) != 0 || listen(listener, SOMAXCONN) != 0)
        give_up("cannot listen at %s: %s", path, strerror(errno));
    (void)umask(022);
    return listener;
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4) {
        (void)fputs("usage: stoker-helper SERVER-ACCOUNT USERS-GROUP [SOCKET]\n"
                    "Run as root, it lets a team's Stoker server start jobs as the members of that group.\n",
                    stderr);
        return EXIT_USAGE;
    }
    if (getuid() != 0)
        give_up("this must run as root");
    static Rules rules;
    read_rules(&rules, argv[1], argv[2]);
    int listener = listen_at(argc == 4 ? argv[3] : DEFAULT_HELPER_SOCKET, rules.server);
    (void)signal(SIGCHLD, SIG_IGN);
    for (;;) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0) {
            (void)sleep(1);
            continue;
        }
        if (fork() == 0) {
            asker = connection;
            serve(&rules);
        }
        (void)close(connection);
    }
}
