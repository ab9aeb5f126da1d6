/* One connection of a link: the greeting, then whole frames, over a non-blocking descriptor. */
#pragma once

#include "loop/loop.h"
#include "wire/link.h"

typedef struct FrameStream FrameStream;
/* Must not free the stream. */
typedef void (*FrameCallback)(void *data, FrameHeader header, Bytes payload);

/* `lost` gets ERROR_UNREACHABLE, once, and should free the stream. */
FrameStream *frame_stream_new(FrameCallback receive, DoneCallback lost, void *data);
/* Takes over the descriptor. Frames that were sent before wait for it. */
void frame_stream_attach(FrameStream *stream, int descriptor);
void frame_stream_free(FrameStream *stream);

/* Frames sent in one turn of the loop go out together. */
void frame_stream_send(FrameStream *stream, uint32_t channel, FrameType type, Bytes payload);
/* Has the loop report the stream as lost. */
void frame_stream_fail(FrameStream *stream, const char *reason);
/* Whether the other end went away, rather than being refused or never reached. */
bool frame_stream_was_cut(const GError *loss);
