/* Splits plain shell code into simple commands. It gives up at whatever takes a real shell to follow: command
 * substitution, here-documents, functions and open quotes. Keywords are words like any other. No I/O. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Word {
    char *text;      /* without its quotes */
    bool is_literal; /* nothing in it is expanded: no variable, pattern, tilde or brace */
} Word;

typedef struct SimpleCommand {
    GArray *words;  /* of Word; at least one, unless there are only redirections */
    GArray *inputs; /* of Word: what follows a < */
    bool writes;    /* it is redirected into a file */
    bool is_apart;  /* a | or & follows, so it has a shell of its own */
    bool is_guard;  /* if it fails, the next command does not run */
    bool may_fail;  /* a later || may take up its failure */
} SimpleCommand;

void simple_command_clear(SimpleCommand *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SimpleCommand, simple_command_clear)

/* Reads the next command into a zeroed one, and moves the cursor past it. False at the end of the text, where
 * the cursor then is, and at what it cannot follow, where it is not. Clear the command in any case. */
bool shell_text_next(const char **cursor, SimpleCommand *command);
/* The command that this argv is. */
void simple_command_of_arguments(char *const *arguments, SimpleCommand *command);
