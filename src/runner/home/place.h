/* Finding a name below the top of a home, and nowhere else (wire/home_files.h). The way is walked one part at
 * a time and the kernel follows no link, so nothing that changes meanwhile can lead out. */
#pragma once

#include "runner/system/files.h"

typedef struct Place {
    int folder; /* an O_PATH descriptor */
    char *name; /* one part, which need not exist; "." for the top */
} Place;

#define AUTO_PLACE __attribute__((cleanup(place_clear))) Place
#define PLACE_INIT ((Place){.folder = -1})

typedef enum PlaceFlag {
    PLACE_FOLLOW = 1, /* a link at the end too */
    PLACE_MAKE_FOLDERS = 2,
} PlaceFlag;

/* `request` names the top. */
bool place_find(Place *place, Bytes request, const char *name, PlaceFlag flags, Failure *failure);
void place_clear(Place *place);

/* Fails with "cannot VERB NAME" and the cause, where NAME is as the user knows it. */
bool place_fail(Failure *failure, int code, const char *verb, Bytes request, const char *name);
/* The same with a reason in place of the description of `code`. */
bool place_refuse(Failure *failure, int code, Bytes request, const char *name, const char *reason);
