/* Asking PAM about a password. Its modules may block, crash, or want children and signals of their own, so
 * they run in a process: `stoker server pam`, which also says on standard error why it refused. */
#pragma once

#include "loop/lifetime.h"

typedef void (*PamCallback)(void *data, bool is_right);

void pam_ask(const char *service, const char *account, const char *password, Lifetime *lifetime,
             PamCallback done, void *data);
