/* Helpers: operations written as blocking code, each run in a forked process.
 *
 * A helper reads the server's data from standard input and writes its own to standard output. It is never
 * killed: when its channel closes, its input ends and its writes fail, so it can tidy up. */
#pragma once

#include "runner/serve/channel.h"

/* Runs Operation.helper and pumps its data both ways. */
extern const ChannelHandlers helper_handlers;

/* For use in a helper. Each returns false if nobody is listening any more. */
bool helper_send(Bytes data, Failure *failure);
bool helper_sleep(int milliseconds, Failure *failure);
