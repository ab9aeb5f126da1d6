/* Showing users' text without letting it act on a terminal. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A file's bytes without their byte order mark, and turned into UTF-8 if that said UTF-16; NULL if they are
 * not valid UTF-16 then. */
GString *text_decode(const char *bytes, size_t size);
/* Valid UTF-8 with no control character. */
bool text_is_printable(const char *text);
/* The text on one line, with control characters and invalid bytes written as \n, \x1b and so on. */
char *text_escape(const char *text);
/* An argv as one would type it to a shell, quoted only where needed. */
char *text_join_arguments(const char *const *arguments);
/* The closest of the NULL-terminated candidates, or NULL if none is close. */
const char *text_nearest(const char *word, const char *const *candidates);
/* The text escaped and, if it then has more than `limit` characters, cut to that many with "..." last. */
char *text_shorten(const char *text, size_t limit);
/* The same, at a length that suits a quotation in a message. */
char *text_excerpt(const char *text);
/* One word that a POSIX shell reads back as exactly these bytes. */
char *text_quote(const char *word);
/* The words of a text by the shell's rules for quotes and backslashes, with no expansion and no comments.
 * NULL if a quote is not closed. */
char **text_split_arguments(const char *text);
