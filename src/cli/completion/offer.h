/* What may stand at the end of a command line that is being typed, whatever the shell. */
#pragma once

#include "cli/command.h"

/* The shell knows files and programs best, and lists those itself. */
typedef enum OfferKind {
    OFFER_WORDS,
    OFFER_FILES,
    OFFER_FOLDERS,
    OFFER_COMMAND, /* files, or else programs */
} OfferKind;

typedef struct Offer {
    OfferKind kind;
    const char *typed; /* the last word, or the value that is attached to a flag in it */
    json_t *words;     /* each that begins with `typed`, with a note on it */
} Offer;

/* `words` follow the program's name, and the last is the one to complete. The offer points into them. */
void offer_make(Offer *offer, Client *client, char **words);
void offer_clear(Offer *offer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Offer, offer_clear)

/* Keeps the word if it fits what is typed, and is new. `note` may be NULL. */
void offer_add(Offer *offer, const char *word, const char *note);
/* Offers the values of a kind such as "JOB", "--cloud" or "secret delete NAME"; false if it knows no such. */
bool offer_add_values(Offer *offer, Client *client, const char *kind);
