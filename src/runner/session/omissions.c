#include "runner/session/omissions.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/mounts.h"
#include "runner/task/command.h"
#include "wire/changes.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    MOUNTS_SIZE_LIMIT = 16 * 1024 * 1024,
    SEARCH_CHUNK = 256 * 1024,
};

#define FOREACH_TEXT(text, buffer)                                                            \
    for (const char *text = buffer_text(buffer); text < buffer_text(buffer) + (buffer)->size; \
         text += strlen(text) + 1)

/* A device's number does not tell: a folder may be mounted from the disk that the container is on. */
static bool add_mount_points(Buffer *paths, Failure *failure)
{
    AUTO_BUFFER mounts = {0};
    if (!read_file("/proc/self/mountinfo", MOUNTS_SIZE_LIMIT, &mounts, failure))
        return false;
    char *rest = (char *)mounts.data;
    for (Mount mount; mount_take(&rest, &mount);) {
        if (mount.point[0] == '/' && mount.point[1])
            buffer_append(paths, mount.point + 1, strlen(mount.point));
    }
    return true;
}

static void add_own_folder(Buffer *paths, const char *folder, const char *suffix)
{
    AUTO_FREE char *named = folder ? text_format("%s%s", folder, suffix) : NULL;
    AUTO_FREE char *path = named ? realpath(named, NULL) : NULL;
    if (path)
        buffer_append(paths, path + 1, strlen(path));
}

static void add_secrets(Omissions *omissions, const SessionSetting *setting)
{
    Bytes process = message_bytes(setting->plan, PLAN_PROCESS);
    AUTO_COMMAND command = command_of_process(setting->plan, (Bytes){0}, process, setting->facts);
    const char *listed = command_variable(&command, PLAN_SECRETS_VARIABLE);
    AUTO_FREE char *names = listed ? text_format("%s", listed) : NULL;
    for (char *rest = names; rest;) {
        const char *value = command_variable(&command, strsep(&rest, ","));
        size_t length = value ? strlen(value) : 0;
        if (length >= SOUGHT_SECRET_LENGTH)
            buffer_append(&omissions->secrets, value, length + 1);
        if (length > omissions->longest_secret)
            omissions->longest_secret = length;
    }
}

bool omissions_find(Omissions *omissions, const SessionSetting *setting, Failure *failure)
{
    add_own_folder(&omissions->paths, setting->facts->scratch, "");
    add_own_folder(&omissions->paths, setting->facts->scratch, PLAN_METRICS_SUFFIX);
    add_secrets(omissions, setting);
    return add_mount_points(&omissions->paths, failure);
}

void omissions_clear(Omissions *omissions)
{
    buffer_clear(&omissions->paths);
    buffer_clear(&omissions->secrets);
}

bool omissions_have(const Omissions *omissions, const char *path)
{
    FOREACH_TEXT(omitted, &omissions->paths)
    {
        if (strcmp(omitted, path) == 0)
            return true;
    }
    return false;
}

bool omissions_lie_below(const Omissions *omissions, const char *folder)
{
    size_t length = strlen(folder);
    FOREACH_TEXT(omitted, &omissions->paths)
    {
        if (length == 0 || (strncmp(omitted, folder, length) == 0 && omitted[length] == '/'))
            return true;
    }
    return false;
}

/* The pieces overlap, so that a secret lies whole in one of them. */
bool omissions_find_secret(const Omissions *omissions, int file)
{
    if (omissions->secrets.size == 0)
        return false;
    size_t size = SEARCH_CHUNK + omissions->longest_secret;
    AUTO_FREE char *piece = checked_realloc(NULL, size);
    ssize_t count = 0;
    for (off_t offset = 0; (count = pread(file, piece, size, offset)) > 0; offset += SEARCH_CHUNK) {
        FOREACH_TEXT(secret, &omissions->secrets)
        {
            if (memmem(piece, (size_t)count, secret, strlen(secret)))
                return true;
        }
    }
    return false;
}
