/* Runs the task's own OpenSSH server for one connection (wire/ssh.h).
 *
 * No key and no variable is written to a disk. This process holds them, as sshd's parent, and sshd and its
 * sessions read them through /proc. */
#pragma once

#include <stdbool.h>

/* What sshd runs in place of every shell and command: the runner with this, the holder's pid, the path of the
 * preloaded library, and the holder's umask. */
#define SSH_ENTER_VERB "ssh-enter"

int sshd_main(bool only_checks);
/* Takes on the holder's variables and folder, which are the job's, and becomes what the client asked for. */
int ssh_enter_main(char **arguments);
