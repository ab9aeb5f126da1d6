/* Frames on standard input and output, and the event loop that moves them. A process has one link. */
#pragma once

#include "runner/system/loop.h"
#include "wire/link.h"

/* Returns false if the frame breaks the protocol. The payload is valid during the call. */
typedef bool FrameHandler(FrameHeader header, Bytes payload, Failure *failure);

/* Sends the greeting and runs the loop. True if it ended because the server hung up. */
bool transport_run(FrameHandler *handler, Failure *failure);
Loop *transport_loop(void);
/* Queues a frame. All that one step of the loop queues leaves in one write. */
void transport_send(uint32_t channel, FrameType type, Bytes payload);
