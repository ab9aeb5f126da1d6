/* The link's operations on a user's home, or on the shared datasets (wire/link.h).
 *
 * PATH is the top folder, which is made if MAKE_TOP is set. NAME lies below it, or is "" for the top itself.
 * A symbolic link is followed only as long as it stays below the top, which its target may call by the ALIAS
 * that containers know it by; else the request fails with EXDEV.
 *
 *   LINK_HOME_LIST     Sends a record with EntryField (wire/manifest.h) for what NAME leads to. For a folder,
 *                      one follows for each of its first LIMIT entries whose names come after AFTER, in the
 *                      order of their bytes. If there are more, TEXT is the AFTER for the next page.
 *   LINK_HOME_READ     Sends LIMIT bytes from OFFSET on. It fails with ESTALE rather than send any that are
 *                      not of that VERSION of the file.
 *   LINK_HOME_PARTIAL  Gives the SIZE of what has arrived of that VERSION of a file (wire/partial.h).
 *   LINK_HOME_WRITE    Adds its input to the first OFFSET bytes of that, and gives the SIZE. At LIMIT bytes
 *                      the file gets its MODE, its MODIFIED time and its name. With no VERSION, less is
 *                      dropped.
 *   LINK_HOME_MAKE     Makes a folder, or with TARGET a symbolic link.
 *   LINK_HOME_MOVE     Renames NAME to TARGET, which must not exist.
 *   LINK_HOME_REMOVE   Removes NAME; a folder that is not empty only with RECURSIVE.
 *   LINK_HOME_MOUNT    Answers the requests of FUSE (wire/fuse.h) until its input ends.
 *   LINK_MEASURE       Gives the SIZE that every PATH and all below it takes on its disk. TEXT is the same
 *                      on all hosts that see the first PATH, and absent if that does not exist.
 *
 * Those that make something also make the folders on its way. */
#pragma once

enum {
    HOME_PAGE_LIMIT = 10000, /* entries */
};

typedef enum HomeField {
    HOME_ALIAS = 540,
    HOME_MAKE_TOP = 541,
    HOME_AFTER = 542,
    HOME_LIMIT = 543,
    HOME_VERSION = 544, /* text; in an entry too, where it changes whenever the file does */
    HOME_MODE = 545,
    HOME_MODIFIED = 546, /* nanoseconds since 1970 */
    HOME_RECURSIVE = 547,
} HomeField;
