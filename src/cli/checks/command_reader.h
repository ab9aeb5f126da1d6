/* Finds the files that a job's command names. It follows the job's shell as long as nothing can have made a
 * file: through `cd`, `export`, `module load` and the like, and into the first command that does real work.
 * No I/O. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    MENTION_LIMIT = 256,
};

typedef enum MentionKind {
    MENTION_SCRIPT,       /* that an interpreter is given */
    MENTION_SHELL_SCRIPT, /* the same, but without a slash it may be on the PATH */
    MENTION_PROGRAM,      /* run by its path */
    MENTION_MODULE,
    MENTION_FOLDER,   /* of a `cd` */
    MENTION_ARGUMENT, /* any other word, which may be no path at all */
} MentionKind;

typedef struct Mention {
    MentionKind kind;
    char *text;
    char *folder;   /* where it is looked up: absolute, or from the job's own, which is "" */
    bool is_needed; /* the command cannot do without it */
} Mention;

typedef struct CommandReader {
    GArray *mentions; /* of Mention */
    /* The rest is private. */
    char *folder;
    char *top_variable; /* one that holds the job's folder */
    GPtrArray *made;    /* the arguments of `mkdir` */
    bool stops_at_error;
    bool is_lost; /* anything may have happened */
    unsigned depth;
} CommandReader;

void command_reader_init(CommandReader *reader);
void command_reader_clear(CommandReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandReader, command_reader_clear)

/* Each goes on where the last left off. Code may be NULL. */
void command_reader_take_setup(CommandReader *reader, const char *code);
void command_reader_take_code(CommandReader *reader, const char *code);
void command_reader_take_arguments(CommandReader *reader, char *const *arguments);
