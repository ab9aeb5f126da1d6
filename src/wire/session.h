/* A session: a terminal or a tunnel inside a running task, over a connection to its runner.
 *
 * The running record (wire/task.h) says where the runner listens, and holds two secrets. The caller sends the
 * first and a SessionRole byte; the runner answers with the second. All else is packets: a 4-byte length,
 * then that many bytes, of which the first is a PacketType. Over the API each packet, less its length, is one
 * binary WebSocket message. */
#pragma once

#include "wire/buffer.h"

#define SESSION_SOCKET_FILE ".socket"

enum {
    SESSION_SECRET_SIZE = 32,
    SESSION_CHUNK = 32 * 1024,
    PACKET_SIZE_LIMIT = 128 * 1024,
    /* A caller that keeps within this much uncredited input never has a signal wait behind it. */
    SESSION_WINDOW = 256 * 1024,
};

typedef enum SessionRole {
    SESSION_GUEST = 0,
    SESSION_OWNER = 1,  /* the one that PLAN_OWNER_PATIENCE waits for */
    SESSION_PEER = 2,   /* another task of the gang */
    SESSION_LINK = 3,   /* the server's link into a task with PLAN_HAS_TENANTS; what it starts outlives it */
    SESSION_VIEWER = 4, /* a browser's connection, which does not keep the task from being idle */
} SessionRole;

typedef enum PacketType {
    /* From the caller. */
    PACKET_INPUT = 0,  /* an empty one ends the input */
    PACKET_RESIZE = 3, /* rows and columns, 2 bytes each */
    PACKET_SIGNAL = 4, /* its number, 1 byte */
    PACKET_OPEN = 11,  /* the first packet, a message with OpenField */

    /* To the caller. Either of the last two ends the session. */
    PACKET_OUTPUT = 1, /* an empty one ends a tunnel's output */
    PACKET_ERRORS = 2,
    PACKET_READY = 5,
    PACKET_CREDIT = 6,  /* a 4-byte count of input that was taken */
    PACKET_NOTE = 7,    /* text for a person */
    PACKET_EXIT = 8,    /* the exit code as a shell gives it, 1 byte */
    PACKET_FAILURE = 9, /* text */
} PacketType;

typedef enum OpenField {
    OPEN_PORT = 1,     /* a tunnel to this port; without it, a command */
    OPEN_ARGUMENT = 2, /* repeated text; without any, a shell */
    OPEN_TERMINAL = 3, /* text, the value of TERM; without it, pipes */
    OPEN_ROWS = 4,
    OPEN_COLUMNS = 5,
    OPEN_SHELL_CODE = 6, /* text, instead of arguments */
    OPEN_STACKS = 7,     /* if set, instead of a command: the output is a capture (wire/stacks.h) */
    OPEN_PAGE = 580,     /* if set, a tunnel to the task's page (wire/page.h) */
    OPEN_CHANGES = 620,  /* if set, the output is wire/changes.h */
} OpenField;

typedef struct Packet {
    PacketType type;
    Bytes content;
} Packet;

void session_greeting_append(Buffer *stream, Bytes secret, SessionRole role);
void packet_append(Buffer *stream, PacketType type, Bytes content);
/* Moves `rest` past its first packet, if that is whole. */
bool packet_take(Bytes *rest, Packet *ret_packet);
/* False if what `rest` begins with can never become a packet. */
bool packet_may_follow(Bytes rest);
