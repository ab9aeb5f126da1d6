/* Showing users' text without letting it act on a terminal. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Valid UTF-8 with no control character. */
bool text_is_printable(const char *text);
/* The text on one line, with control characters and invalid bytes written as \n, \x1b and so on. */
char *text_escape(const char *text);
/* An argv as one would type it to a shell, quoted only where needed. */
char *text_join_arguments(const char *const *arguments);
/* The closest of the NULL-terminated candidates, or NULL if none is close. */
const char *text_nearest(const char *word, const char *const *candidates);
