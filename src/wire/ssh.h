/* How `ssh` gets into a task: a session (wire/session.h) runs the runner's own program with one of these
 * verbs. Its input begins with a 4-byte length and a message with SshField. The rest of both streams is
 * sshd's. */
#pragma once

/* A session's command is started by the runner, so for it this is the runner. */
#define SSH_PROGRAM "/proc/self/exe"
#define SSH_SERVE_VERB "ssh-serve"
/* Only finds out whether that would work. */
#define SSH_CHECK_VERB "ssh-check"
/* To log in to. It stands for the account that the task runs as. */
#define SSH_ACCOUNT "stoker"

enum {
    SSH_LENGTH_WIDTH = 4,
    SSH_KEYS_SIZE_LIMIT = 16 * 1024,
};

/* Both are text, in OpenSSH's formats. */
typedef enum SshField {
    SSH_HOST_KEY = 1,   /* private */
    SSH_CLIENT_KEY = 2, /* public */
} SshField;
