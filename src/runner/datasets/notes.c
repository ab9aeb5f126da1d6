#include "runner/datasets/notes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/process.h"
#include "wire/link.h"
#include "wire/manifest.h"
#include "wire/message.h"

#define LIST_FILE "list"

enum {
    SIZE_LIMIT = 4 * 1024 * 1024,
};

static const StagingField shelves_of_node[] = {STAGING_OWN_SHELF, STAGING_COMMON_SHELF};

static const char *node_name(void)
{
    const char *name = getenv(DATASET_NODE_VARIABLE);
    return name ? name : host_name();
}

static char *own_folder(Bytes staging)
{
    const char *notes = message_optional_text(staging, STAGING_NOTES);
    return notes ? path_join(notes, node_name()) : NULL;
}

static bool drop(Bytes staging, SlotId id)
{
    bool is_gone = true;
    for (size_t index = 0; index < sizeof shelves_of_node / sizeof *shelves_of_node; index++) {
        Shelf shelf = shelf_of(staging, shelves_of_node[index]);
        if (!shelf.folder || shelf.is_read_only || !shelf_prepare(&shelf, NULL))
            continue;
        AUTO_CLOSE int guard = shelf_lock(&shelf, NULL);
        is_gone &= guard >= 0 && slot_remove(&shelf, id, NULL);
    }
    return is_gone;
}

void notes_obey(Bytes staging)
{
    AUTO_FREE char *path = own_folder(staging);
    AUTO_FOLDER DIR *orders = path ? opendir(path) : NULL;
    for (SlotId id; orders && shelf_next_slot(orders, NULL, &id);) {
        if (drop(staging, id))
            (void)unlinkat(dirfd(orders), id.text, 0);
    }
}

void notes_write(Bytes staging)
{
    AUTO_FREE char *folder = own_folder(staging);
    if (!folder || !make_folders(folder, 0700, NULL))
        return;
    AUTO_BUFFER list = {0};
    for (size_t index = 0; index < sizeof shelves_of_node / sizeof *shelves_of_node; index++) {
        Shelf shelf = shelf_of(staging, shelves_of_node[index]);
        shelf_describe(&shelf, node_name(), &list);
    }
    AUTO_FREE char *path = path_join(folder, LIST_FILE);
    (void)replace_file(path, buffer_bytes(&list), 0600, NULL);
}

static void describe_node(const char *folder, Buffer *reply)
{
    AUTO_FREE char *path = path_join(folder, LIST_FILE);
    AUTO_BUFFER list = {0};
    (void)read_file(path, SIZE_LIMIT, &list, NULL);
    MESSAGE_FOREACH(slot, buffer_bytes(&list), REPLY_CACHED) {
        AUTO_FREE char *order = path_join(folder, message_text(slot, CACHED_ID));
        size_t cached = message_begin(reply, REPLY_CACHED);
        message_add_number(reply, CACHED_IS_DOOMED, access(order, F_OK) == 0);
        buffer_append(reply, slot.data, slot.size);
        message_end(reply, cached);
    }
}

void notes_describe(const char *folder, Buffer *reply)
{
    AUTO_FOLDER DIR *nodes = opendir(folder);
    for (const struct dirent *node; nodes && reply->size < SIZE_LIMIT && (node = folder_next(nodes));) {
        AUTO_FREE char *path = path_join(folder, node->d_name);
        describe_node(path, reply);
    }
}

static bool is_listed(const char *folder, SlotId id)
{
    AUTO_BUFFER slots = {0};
    describe_node(folder, &slots);
    MESSAGE_FOREACH(slot, buffer_bytes(&slots), REPLY_CACHED) {
        if (strcmp(message_text(slot, CACHED_ID), id.text) == 0)
            return true;
    }
    return false;
}

bool notes_order_drop(const char *folder, const char *node, SlotId id, Failure *failure)
{
    AUTO_FREE char *of_node = path_join(folder, node);
    AUTO_FREE char *path = path_join(of_node, id.text);
    if (!entry_path_is_valid(node) || !is_listed(of_node, id))
        return fail(failure, ENOENT, "it is not cached there");
    return replace_file(path, (Bytes){0}, 0600, failure);
}
