/* Reads /proc/self/cgroup and /proc/self/mountinfo. */
#include "runner/serve/hierarchy.h"

#include <stdlib.h>
#include <string.h>

#include "runner/system/files.h"
#include "runner/system/mounts.h"

enum {
    TABLE_LIMIT = 64 * 1024 * 1024,
};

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
    char *rest = table;
    for (Mount mount; group && mount_take(&rest, &mount);) {
        if (!mount_offers(&mount, version, controller))
            continue;
        /* In a container, the group that is mounted may not be the top one. */
        const char *below = path_below(group, mount.root);
        /* A later mount may hide this one. */
        if (below && cgroup_at(mount.point).version == version)
            return (Hierarchy){version, text_format("%s", mount.point),
                               text_format("%s%s", mount.point, below)};
    }
    return (Hierarchy){CGROUP_NONE, NULL, NULL};
}
