/* The one encoding under plans, records, manifests and link requests.
 *
 * A message is a run of fields: a 2-byte tag, a 4-byte length and that many bytes, all little-endian. A field
 * holds a number (8 bytes, signed), text (with its closing NUL, so that it is used in place), bytes or
 * another message. Tags may repeat, and readers skip those they do not know; a tag's meaning never changes.
 *
 * Readers accept any bytes: a malformed field ends the message, and a field of the wrong shape is absent. */
#pragma once

#include "wire/buffer.h"

void message_add_bytes(Buffer *message, unsigned tag, Bytes value);
/* Adds nothing if `value` is NULL. */
void message_add_text(Buffer *message, unsigned tag, const char *value);
void message_add_number(Buffer *message, unsigned tag, int64_t value);
/* Fields added between these two calls form one nested message. */
size_t message_begin(Buffer *message, unsigned tag);
void message_end(Buffer *message, size_t begun);

/* Each moves `rest` past one field: the next, or the next with that tag. */
bool message_next(Bytes *rest, unsigned *ret_tag, Bytes *ret_value);
bool message_take(Bytes *rest, unsigned tag, Bytes *ret_value);

#define MESSAGE_FOREACH(value, message, tag) \
    for (Bytes value##_rest = (message), value = {0}; message_take(&value##_rest, (tag), &(value));)

/* NULL unless the field is text. */
const char *field_text(Bytes value);
/* 0 unless the field is a number. */
int64_t number_of_field(Bytes value);

/* The first field with that tag; if there is none, no bytes, NULL, "" or 0. */
Bytes message_bytes(Bytes message, unsigned tag);
const char *message_optional_text(Bytes message, unsigned tag);
const char *message_text(Bytes message, unsigned tag);
int64_t message_number(Bytes message, unsigned tag);
bool message_has(Bytes message, unsigned tag);
/* Of the fields with that tag, the one at `index`; if there is none, no bytes. */
Bytes message_bytes_at(Bytes message, unsigned tag, int64_t index);
