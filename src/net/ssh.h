/* Running the system's `ssh`, so that the user's configuration, agent, jump hosts and known hosts all apply.
 *
 * The remote command is always the one word `sh`, which every login shell runs alike. What it is to do goes
 * to its standard input, and it reports back in marked lines, so that a login's own output does no harm. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* What a remote script's reports start with. */
#define SSH_MARK "stoker-says: "

enum {
    SSH_FAILURE = 255, /* ssh's own exit status */
};

typedef struct SshTarget {
    const char *destination; /* a session takes NULL for a shell on this machine */
    char *const *options;    /* further arguments; may be NULL */
    const char *sign_in;     /* the command by which a person signs in there, for messages */
    bool lingers;            /* a session's connection stays open for a while, for the next session */
    bool is_for_team;        /* the server signs in for one of its users, who has no shell on its machine */
} SshTarget;

/* A remote `sh`. A failure shows as the end of its stream, and `complaints` then says why. */
typedef struct SshSession {
    pid_t pid; /* leads a process group */
    bool lingers;
    int stream;     /* a socket: the shell's standard input and output */
    int complaints; /* the standard error of ssh and of the shell; does not block */
    GString *words; /* the end of what that has given */
    GString *line;
    size_t noise;
} SshSession;

/* Lets ssh ask its questions on the terminal, and leaves a connection open for this home's sessions with the
 * target. Both block. */
bool ssh_sign_in(const SshTarget *target, GError **error);
/* Whether there was such a connection. */
bool ssh_sign_out(const SshTarget *target);
/* Has such a connection, or one that lingers, lead a port of 127.0.0.1 here to one there for as long as it
 * lasts. It blocks. */
bool ssh_forward_port(const SshTarget *target, int local, int remote);

/* Runs a script that is in a file there, on this terminal, and blocks. The login shell sees the path, so one
 * that would need quoting is refused. */
bool ssh_run_on_terminal(const SshTarget *target, const char *file, int *ret_status, GError **error);

/* Never asks a question. */
bool ssh_session_start(SshSession *session, const SshTarget *target, GError **error);
/* Ends ssh too, if it is still there. */
void ssh_session_clear(SshSession *session);
/* Takes in what has been complained of so far; false once there can be no more. */
bool ssh_session_listen(SshSession *session);

typedef enum SshProgress {
    SSH_WAITING,
    SSH_REPORTED,
    SSH_ENDED,
} SshProgress;

/* Without blocking, reads up to the end of the next report and no further. The report, less its mark, is
 * valid until the next call. */
SshProgress ssh_session_read(SshSession *session, const char **ret_report);
/* For a session that ended early: the host, ssh's own words and the fix. It is ERROR_UNREACHABLE if
 * time alone may mend it. Returns false. */
bool ssh_session_explain(const SshSession *session, const SshTarget *target, GError **error);
/* The last lines complained of, on one line. */
char *ssh_session_words(const SshSession *session);
