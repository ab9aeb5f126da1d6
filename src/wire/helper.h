/* How a team's server asks `stoker-helper` for a link that runs as a user.
 *
 * It connects to the helper's socket and sends one message: texts that each end in a NUL, and then an empty
 * one. The first is the account, and the rest are arguments for `stoker-runner serve`. What follows is the
 * link (wire/link.h), which may begin with a refusal. */
#pragma once

#define DEFAULT_HELPER_SOCKET "/run/stoker-helper/socket"

enum {
    HELPER_REQUEST_LIMIT = 16 * 1024,
    HELPER_WORD_LIMIT = 16,
};
