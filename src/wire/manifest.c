#include "wire/manifest.h"

#include <stdlib.h>
#include <string.h>

#include "wire/message.h"

bool hash_is_valid(const char *text)
{
    return strspn(text, "0123456789abcdef") == HASH_TEXT_LENGTH && text[HASH_TEXT_LENGTH] == '\0';
}

bool entry_path_is_valid(const char *path)
{
    if (strlen(path) > ENTRY_PATH_LIMIT)
        return false;
    for (int depth = 0; depth < ENTRY_DEPTH_LIMIT; depth++) {
        size_t length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") == length)
            return false;
        if (path[length] == '\0')
            return true;
        path += length + 1;
    }
    return false;
}

void entry_encode(Buffer *message, const ManifestEntry *entry)
{
    message_add_number(message, ENTRY_KIND, entry->kind);
    message_add_text(message, ENTRY_PATH, entry->path);
    message_add_number(message, ENTRY_MODE, entry->mode);
    message_add_number(message, ENTRY_SIZE, entry->size);
    message_add_number(message, ENTRY_MODIFIED, entry->modified);
    message_add_text(message, ENTRY_CONTENT, entry->content);
    if (entry->inode)
        message_add_number(message, ENTRY_INODE, entry->inode);
}

ManifestEntry entry_decode(Bytes message)
{
    return (ManifestEntry){
        .kind = (EntryKind)message_number(message, ENTRY_KIND),
        .path = message_text(message, ENTRY_PATH),
        .mode = (unsigned)message_number(message, ENTRY_MODE) & 0777,
        .size = message_number(message, ENTRY_SIZE),
        .modified = message_number(message, ENTRY_MODIFIED),
        .content = message_text(message, ENTRY_CONTENT),
        .inode = message_number(message, ENTRY_INODE),
    };
}

static bool has_parent_folder(const Manifest *manifest, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return true;
    char parent_path[ENTRY_PATH_LIMIT + 1];
    memcpy(parent_path, path, (size_t)(slash - path));
    parent_path[slash - path] = '\0';
    const ManifestEntry *parent = manifest_find(manifest, parent_path);
    return parent && parent->kind == ENTRY_FOLDER;
}

static const char *check_next_entry(const Manifest *earlier, const ManifestEntry *entry)
{
    if (!entry_path_is_valid(entry->path))
        return "a path is absolute, too long, too deep or holds '..'";
    if (earlier->count > 0 && strcmp(earlier->entries[earlier->count - 1].path, entry->path) >= 0)
        return "its paths are repeated or out of order";
    if (!has_parent_folder(earlier, entry->path))
        return "a path lies below something that is not a folder";
    switch (entry->kind) {
    case ENTRY_FILE:
        return hash_is_valid(entry->content) && entry->size >= 0 ? NULL : "a file lacks its hash or size";
    case ENTRY_LINK:
        return *entry->content ? NULL : "a link has no target";
    case ENTRY_FOLDER:
        return NULL;
    }
    return "an entry is of an unknown kind";
}

const char *manifest_read(Bytes bytes, Manifest *ret_manifest)
{
    if (message_number(bytes, MANIFEST_VERSION) != MANIFEST_FORMAT)
        return "its format is unknown";
    Manifest manifest = {0};
    size_t capacity = 0;
    MESSAGE_FOREACH(field, bytes, MANIFEST_ENTRY) {
        ManifestEntry entry = entry_decode(field);
        const char *fault = check_next_entry(&manifest, &entry);
        if (fault) {
            manifest_clear(&manifest);
            return fault;
        }
        if (manifest.count == capacity) {
            capacity = 2 * capacity + 64;
            manifest.entries = checked_realloc(manifest.entries, capacity * sizeof entry);
        }
        manifest.entries[manifest.count++] = entry;
    }
    *ret_manifest = manifest;
    return NULL;
}

static int compare_path_to_entry(const void *path, const void *entry)
{
    return strcmp(path, ((const ManifestEntry *)entry)->path);
}

const ManifestEntry *manifest_find(const Manifest *manifest, const char *path)
{
    if (manifest->count == 0)
        return NULL;
    return bsearch(path, manifest->entries, manifest->count, sizeof(ManifestEntry), compare_path_to_entry);
}

void manifest_clear(Manifest *manifest)
{
    free(manifest->entries);
    *manifest = (Manifest){0};
}
