#include "runner/serve/gpus.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "wire/link.h"
#include "wire/message.h"
#include "wire/plan.h"

/* Its folders are named by PCI address, so they sort in bus order. */
#define CARDS_FOLDER "/proc/driver/nvidia/gpus"

enum {
    INFORMATION_LIMIT = 16 * 1024,
};

/* The rest of the line that begins with `label`, or an empty text; to be freed. */
static char *find_value(const Buffer *information, const char *label)
{
    const char *line = buffer_text(information);
    while (*line && strncmp(line, label, strlen(label)) != 0) {
        line = strchrnul(line, '\n');
        line += *line == '\n';
    }
    const char *value = *line ? line + strlen(label) : line;
    value += strspn(value, " \t");
    return text_format("%.*s", (int)strcspn(value, "\n"), value);
}

/* CUDA does not count a card that is excluded, or that a cgroup forbids. A device file that is missing is
 * made on first use. */
static bool is_usable(const Buffer *information)
{
    AUTO_FREE char *excluded = find_value(information, "GPU Excluded:");
    AUTO_FREE char *minor = find_value(information, "Device Minor:");
    AUTO_FREE char *device = text_format("/dev/nvidia%s", minor);
    return strcmp(excluded, "Yes") != 0 && (access(device, R_OK | W_OK) == 0 || errno == ENOENT);
}

static void describe_card(Buffer *reply, const char *path, int position)
{
    AUTO_BUFFER information = {0};
    if (!read_file(path, INFORMATION_LIMIT, &information, NULL) || !is_usable(&information))
        return;
    AUTO_FREE char *model = find_value(&information, "Model:");
    AUTO_FREE char *uuid = find_value(&information, "GPU UUID:");
    size_t card = message_begin(reply, NODE_GPU);
    message_add_number(reply, GPU_POSITION, position);
    message_add_text(reply, GPU_MODEL, model);
    message_add_text(reply, GPU_UUID, uuid);
    message_end(reply, card);
}

static int is_address(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

void gpus_describe(Buffer *reply)
{
    struct dirent **entries = NULL;
    int count = scandir(CARDS_FOLDER, &entries, is_address, alphasort);
    for (int position = 0; position < count; position++) {
        AUTO_FREE char *path = text_format(CARDS_FOLDER "/%s/information", entries[position]->d_name);
        describe_card(reply, path, position);
        free(entries[position]);
    }
    free(entries);
    message_add_text(reply, NODE_VISIBLE_GPUS, getenv(PLAN_GPUS_VARIABLE));
}
