/* Command lines, read from tables that also make the help. Short flags may have several letters (-dc), so
 * they are never bundled. A value follows its flag, is attached to it (-n20, --lines=20), and may start with
 * a dash. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* A table of these ends with {0}. */
typedef struct Option {
    const char *names;   /* "-n, --name" */
    const char *value;   /* what the help calls its value; NULL for a switch */
    const char *help;    /* NULL hides it */
    const char *key;     /* of a job flag: its place in a job file, such as "resources.cpu" */
    const char *aliases; /* more names, which the help leaves out */
} Option;

/* A command's tables. Where two have the same name, the first one's holds. */
#define OPTION_TABLES(...) ((const Option *const[]){__VA_ARGS__, NULL})

typedef struct Flag {
    const Option *option;
    char *name;        /* as typed */
    const char *value; /* NULL for a switch */
} Flag;

/* Values and words point into the argv that was parsed. */
typedef struct Arguments {
    GArray *flags;    /* of Flag, in order */
    GPtrArray *words; /* all else, up to `rest` */
    char **rest;      /* a job's command, NULL-terminated; NULL if there is none */
    bool rest_follows_dashes;
} Arguments;

/* Says whether a job's command, whose flags are not ours, starts at this word. `position` counts words. */
typedef bool (*StartsCommand)(const char *word, size_t position);

/* Without `starts_command`, what follows "--" is plain words. */
bool arguments_parse(Arguments *arguments, char **argv, const Option *const *tables,
                     StartsCommand starts_command, GError **error);
void arguments_clear(Arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

/* In all of these, `name` is any one of the option's names, and the flag given last holds. */
bool option_is(const Option *option, const char *name);
bool arguments_have(const Arguments *arguments, const char *name);
const char *arguments_value(const Arguments *arguments, const char *name);
/* Leaves `number` as it is if the flag is absent. */
bool arguments_number(const Arguments *arguments, const char *name, int64_t *number, GError **error);
/* For an error that has been set by a check of a word: makes it a usage error. Returns false. */
bool error_as_usage(GError **error);
/* NULL past the last one. */
const char *arguments_word(const Arguments *arguments, size_t position);
