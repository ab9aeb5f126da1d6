/* What `files put` and `files get` have in common: first a list of all that is to be copied, so that progress
 * has a total, and then the copying. One failure ends nothing, unless the next item would meet it too. */
#pragma once

#include "cli/files/remote.h"
#include "cli/progress.h"

typedef struct Transfer Transfer;

typedef struct Item {
    char *remote;
    char *local;
    int64_t size;
    bool (*copy)(Transfer *transfer, struct Item *item, GError **error);
    /* Of a download: the folder that `local` is relative to and must not leave, and what the server lists. */
    char *root;
    json_t *entry;
} Item;

struct Transfer {
    Call *call;
    const char *activity; /* "Sending" */
    GArray *items;
    Progress progress;
    bool is_given_up;
    int64_t total_size;
    int64_t done_size; /* of the items that are finished */
    int64_t files;
    int64_t unchanged; /* files that were there already */
    int64_t moved_size;
};

/* Adds the items for one source, which is to be named `destination`, or to go into that if `is_into`. */
typedef bool (*Planner)(Transfer *transfer, const char *source, const char *destination, bool is_into,
                        GError **error);

/* Runs a command whose words are SOURCE... [DESTINATION]. `verb` is for the summary: "sent". */
bool transfer_run(Call *call, const char *activity, const char *verb, Planner plan, GError **error);

/* Takes over what the item holds. */
void transfer_add(Transfer *transfer, Item item);
/* Reports a failure of one item, which fails the command in the end. */
void transfer_report(Transfer *transfer, const GError *error);
/* Says that `count` more bytes have travelled, and how far that has got the present item. */
void transfer_advance(Transfer *transfer, int64_t count, int64_t position);
