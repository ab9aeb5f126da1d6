/* What has changed in a container's own file system since its runner started: the output of a session with
 * OPEN_CHANGES (wire/session.h).
 *
 * Each item is a 4-byte length and a message with ChangeField; that of a regular file is followed by its
 * CHANGE_SIZE bytes. Every folder is sent, before what is in it. The reader finds deletions: they are what
 * the image has in a folder that is CHANGE_IS_LISTED, and no item names. */
#pragma once

enum {
    CHANGE_LENGTH_WIDTH = 4,
    CHANGE_SIZE_LIMIT = 16 * 1024,
    /* A shorter secret would be found in files that only happen to hold it. */
    SOUGHT_SECRET_LENGTH = 8,
};

#define CAPABILITY_ATTRIBUTE "security.capability"
/* In a layer, an empty file with this before its name stands for a deletion. */
#define WHITEOUT_PREFIX ".wh."

typedef enum ChangeKind {
    CHANGE_BEGIN = 1, /* the first item, with CHANGE_TEXT as `uname -m` prints it */
    CHANGE_WHOLE = 2, /* belongs in the new layer */
    CHANGE_WAY = 3,   /* a folder that belongs there only if something below it does */
    CHANGE_KEPT = 4,  /* only a path, which is to stay as the image has it */
    CHANGE_NOTE = 5,  /* CHANGE_TEXT for a person */
    CHANGE_END = 6,
} ChangeKind;

typedef enum ChangeField {
    CHANGE_KIND = 1,
    CHANGE_TEXT = 2,
    CHANGE_PATH = 3, /* from the root, which is "" */
    CHANGE_MODE = 4, /* with the type, as stat(2) has it */
    CHANGE_USER = 5,
    CHANGE_GROUP = 6,
    CHANGE_MODIFIED = 7, /* seconds since 1970 */
    CHANGE_SIZE = 8,
    CHANGE_TARGET = 9,      /* of a symbolic link */
    CHANGE_SAME_AS = 10,    /* of a hard link: an earlier path. No bytes follow */
    CHANGE_CAPABILITY = 11, /* bytes: the value of CAPABILITY_ATTRIBUTE */
    CHANGE_IS_LISTED = 12,  /* of a folder: there is an item for everything in it */
} ChangeField;
