/* Reads /proc/self/cgroup and /proc/self/mountinfo. */
#include "runner/serve/hierarchy.h"

#include <stdlib.h>
#include <string.h>

#include "runner/system/files.h"

enum {
    TABLE_LIMIT = 64 * 1024 * 1024,
};

/* The parts of a line of mountinfo that matter here. */
typedef struct Mount {
    const char *root; /* the group that is mounted, which in a container may not be the top one */
    const char *point;
    const char *type;
    const char *options;
} Mount;

char *group_read(const char *group, const char *file)
{
    AUTO_FREE char *path = path_join(group, file);
    AUTO_BUFFER contents = {0};
    (void)read_file(path, TABLE_LIMIT, &contents, NULL);
    return text_format("%s", buffer_text(&contents));
}

bool list_has_word(const char *list, const char *word)
{
    static const char dividers[] = ", \n";
    while (*list) {
        size_t length = strcspn(list, dividers);
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        list += length + strspn(list + length, dividers);
    }
    return false;
}

const char *path_below(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] != '\0' && path[length] != '/'))
        return NULL;
    return strcmp(path + length, "/") == 0 ? "" : path + length;
}

/* Each line is "NUMBER:CONTROLLERS:GROUP", and that of v2 names no controllers. */
static char *find_membership(const char *controller, CgroupVersion *ret_version)
{
    AUTO_FREE char *table = group_read("/proc/self", "cgroup");
    const char *unified = NULL;
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        (void)strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && list_has_word(controllers, controller)) {
            *ret_version = CGROUP_V1;
            return text_format("%s", line);
        }
        if (line && !*controllers)
            unified = line;
    }
    *ret_version = unified ? CGROUP_V2 : CGROUP_NONE;
    return unified ? text_format("%s", unified) : NULL;
}

char *hierarchy_own_group(const char *controller)
{
    CgroupVersion version;
    return find_membership(controller, &version);
}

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

static bool mount_offers(const Mount *mount, CgroupVersion version, const char *controller)
{
    if (version == CGROUP_V2)
        return strcmp(mount->type, "cgroup2") == 0;
    return strcmp(mount->type, "cgroup") == 0 && list_has_word(mount->options, controller);
}

Hierarchy hierarchy_find(const char *controller)
{
    CgroupVersion version;
    AUTO_FREE char *group = find_membership(controller, &version);
    AUTO_FREE char *table = group_read("/proc/self", "mountinfo");
    for (char *rest = table, *line; group && (line = strsep(&rest, "\n"));) {
        Mount mount;
        if (!parse_mount(line, &mount) || !mount_offers(&mount, version, controller))
            continue;
        const char *below = path_below(group, mount.root);
        /* A later mount may hide this one. */
        if (below && cgroup_at(mount.point).version == version)
            return (Hierarchy){version, text_format("%s", mount.point),
                               text_format("%s%s", mount.point, below)};
    }
    return (Hierarchy){CGROUP_NONE, NULL, NULL};
}
