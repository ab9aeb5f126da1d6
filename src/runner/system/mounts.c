#include "runner/system/mounts.h"

#include <string.h>

/* Turns each "\040" and the like back into its byte, in place. */
static const char *unescape(char *text)
{
    char *end = text;
    for (const char *next = text; *next; next++) {
        if (*next == '\\' && strspn(next + 1, "01234567") >= 3) {
            *end++ = (char)((next[1] - '0') * 64 + (next[2] - '0') * 8 + (next[3] - '0'));
            next += 3;
        } else {
            *end++ = *next;
        }
    }
    *end = '\0';
    return text;
}

/* A line is "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS". */
static bool parse_mount(char *line, Mount *ret_mount)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    tail += strlen(" - ");
    const char *type = strsep(&tail, " ");
    (void)strsep(&tail, " ");
    for (int skipped = 0; skipped < 3; skipped++)
        (void)strsep(&line, " ");
    char *root = strsep(&line, " ");
    char *point = strsep(&line, " ");
    if (!tail || !point)
        return false;
    *ret_mount = (Mount){.root = unescape(root), .point = unescape(point), .type = type, .options = tail};
    return true;
}

bool mount_take(char **rest, Mount *ret_mount)
{
    for (char *line; (line = strsep(rest, "\n"));) {
        if (parse_mount(line, ret_mount))
            return true;
    }
    return false;
}
