/* Files and what carries them: archives, manifests, bundles, layers, and small files of settings. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "cloud/kubernetes/kubeconfig.h"
#include "image/layer.h"
#include "image/tar.h"
#include "package/ignore.h"
#include "package/libarchive.h"
#include "package/line_diff.h"
#include "package/package.h"
#include "package/tar_stream.h"
#include "stand_ins.h"
#include "storage/profile.h"
#include "wire/bundle.h"
#include "wire/changes.h"
#include "wire/session.h"

enum {
    SIZE_LIMIT = 1024 * 1024,
    FILE_LIMIT = 100,

    TAR_BLOCK = 512,
    TAR_CHECKSUM_OFFSET = 148,
    TAR_CHECKSUM_SIZE = 8,
    TAR_MAGIC_OFFSET = 257,
};

/* Laying out a manifest that passes writes nothing outside its folder. */
static bool read_manifest(Bytes bytes)
{
    AUTO_MANIFEST manifest = {0};
    if (manifest_read(bytes, &manifest))
        return false;
    for (const ManifestEntry *entry = manifest.entries; entry < manifest.entries + manifest.count; entry++) {
        g_autofree char *relative = g_strconcat("/top/", entry->path, NULL);
        g_autofree char *plain = g_canonicalize_filename(relative, NULL);
        ENSURE(g_str_equal(plain, relative) && manifest_find(&manifest, entry->path) == entry);
        g_autofree char *folder = g_path_get_dirname(entry->path);
        const ManifestEntry *parent = manifest_find(&manifest, folder);
        ENSURE(g_str_equal(folder, ".") || (parent && parent->kind == ENTRY_FOLDER));
        ENSURE(entry->kind != ENTRY_FILE || (hash_is_valid(entry->content) && entry->size >= 0));
    }
    return true;
}

bool fuzz_manifest(Bytes input)
{
    AUTO_BUFFER message = {0};
    return take_message(&input, &message) && read_manifest(buffer_bytes(&message));
}

/* Returns the blobs as one text, each under its name; NULL unless the bundle is whole. */
static GString *read_bundle(Bytes rest, Bytes (*take)(Bytes *rest), bool has_true_names)
{
    g_autoptr(GString) blobs = g_string_new(NULL);
    BundleReader reader = {0};
    size_t start = 0;
    for (Bytes piece = {0}, content = {0};;) {
        BundleToken token = bundle_next(&reader, &piece, &content);
        if (token == BUNDLE_MALFORMED || (token == BUNDLE_NEED_MORE && rest.size == 0))
            return token == BUNDLE_NEED_MORE && bundle_is_between_blobs(&reader) ? g_steal_pointer(&blobs)
                                                                                 : NULL;
        ENSURE(token != BUNDLE_BLOB_BEGINS || (blob_name_is_valid(reader.name) && reader.remaining >= 0));
        if (token == BUNDLE_NEED_MORE)
            piece = take(&rest);
        else if (token == BUNDLE_BLOB_BEGINS)
            start = g_string_append(blobs, reader.name)->len;
        else if (token == BUNDLE_CONTENT)
            g_string_append_len(blobs, (const char *)content.data, (gssize)content.size);
        else if (has_true_names)
            ENSURE(g_str_equal(hash_of((Bytes){(uint8_t *)blobs->str + start, blobs->len - start}).text,
                               reader.name));
    }
}

bool fuzz_bundle(Bytes input)
{
    g_autoptr(GString) at_once = read_bundle(input, take_all, false);
    g_autoptr(GString) in_pieces = read_bundle(input, take_piece, false);
    ENSURE(at_once && in_pieces ? g_string_equal(at_once, in_pieces) : at_once == in_pieces);
    return at_once;
}

/* Else every change to a header would end at its checksum. */
static void mend_tar_checksums(Buffer *archive)
{
    for (uint8_t *block = archive->data; block + TAR_BLOCK <= archive->data + archive->size;
         block += TAR_BLOCK) {
        if (memcmp(block + TAR_MAGIC_OFFSET, "ustar", strlen("ustar")) != 0)
            continue;
        memset(block + TAR_CHECKSUM_OFFSET, ' ', TAR_CHECKSUM_SIZE);
        unsigned sum = 0;
        for (size_t index = 0; index < TAR_BLOCK; index++)
            sum += block[index];
        snprintf((char *)block + TAR_CHECKSUM_OFFSET, TAR_CHECKSUM_SIZE, "%06o", sum & 0777777);
    }
}

static bool visit_entry(void *spool, const char *path, Region contents, GError **error G_GNUC_UNUSED)
{
    ENSURE(spool && path && contents.size >= -1);
    return true;
}

static bool walk_layer(Bytes archive)
{
    g_autoptr(Spool) spool = spool_new(INT64_MAX, NULL);
    return spool_write(spool, archive, NULL) && tar_walk(spool, visit_entry, spool, NULL);
}

static void send_package(const Package *package)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    const ManifestEntry *entry = NULL;
    for (size_t index = 0; (entry = package_entry(package, index)); index++) {
        if (entry->kind == ENTRY_FILE)
            g_hash_table_add(wanted, (char *)entry->content);
    }
    g_autofree const char **hashes = (const char **)g_hash_table_get_keys_as_array(wanted, NULL);
    AUTO_BUFFER bundle = {0};
    ENSURE(package_write_bundle(package, hashes, keep_bytes, &bundle, NULL));
    g_autoptr(GString) blobs = read_bundle(buffer_bytes(&bundle), take_all, true);
    ENSURE(blobs);
}

/* As a package, and as a layer of an image. */
bool fuzz_archive(Bytes input)
{
    ENSURE(libarchive_load(NULL));
    AUTO_BUFFER archive = {0};
    buffer_append(&archive, input.data, input.size);
    mend_tar_checksums(&archive);
    walk_layer(buffer_bytes(&archive));
    PackageOptions options = {SIZE_LIMIT, FILE_LIMIT, .command_hint = "python train.py"};
    g_autoptr(Package) package = package_scan(fuzz_write("code.tar", buffer_bytes(&archive)), &options, NULL);
    if (!package)
        return false;
    ENSURE(read_manifest(buffer_bytes(&package->manifest)) && package->size <= SIZE_LIMIT);
    send_package(package);
    return true;
}

bool fuzz_packed_files(Bytes input)
{
    ENSURE(libarchive_load(NULL));
    AUTO_BUFFER packed = pack_lines(input);
    TarStream *stream = tar_stream_new();
    AUTO_BUFFER archive = {0};
    bool is_sound = true;
    for (Bytes rest = buffer_bytes(&packed); is_sound && rest.size > 0;)
        is_sound = tar_stream_add(stream, "top", take_piece(&rest), &archive, NULL);
    is_sound = is_sound && tar_stream_finish(stream, &archive, NULL);
    tar_stream_free(stream);
    ENSURE(!is_sound || walk_layer(buffer_bytes(&archive)));
    return is_sound;
}

/* An item of wire/changes.h on each line, with the file's bytes as tag 0. */
bool fuzz_container_changes(Bytes input)
{
    ENSURE(libarchive_load(NULL));
    AUTO_BUFFER packets = {0};
    for (AUTO_BUFFER item = {0}; take_message(&input, &item);) {
        AUTO_BUFFER output = {0};
        Bytes content = message_bytes(buffer_bytes(&item), 0);
        buffer_append_number(&output, CHANGE_LENGTH_WIDTH, item.size);
        buffer_append(&output, item.data, item.size);
        buffer_append(&output, content.data, content.size);
        packet_append(&packets, PACKET_OUTPUT, buffer_bytes(&output));
    }
    answer_with(buffer_bytes(&packets));
    g_autoptr(ChangeReader) reader = change_reader_open(NULL);
    g_autoptr(Layer) layer = reader ? layer_read(reader, false, SIZE_LIMIT, NULL) : NULL;
    FinishedLayer finished;
    if (!layer || !layer_compare(layer, "etc/removed/file", NULL) || !layer_finish(layer, &finished, NULL))
        return false;
    Spool spool = {.whole = finished.contents};
    ENSURE(tar_walk(&spool, visit_entry, &spool, NULL));
    return true;
}

/* The parts are the file, and paths. It counts if one of those is left out. */
bool fuzz_ignore_file(Bytes input)
{
    g_autofree char *file = g_build_filename(fuzz_folder(), fuzz_write("ignored", take_part(&input)), NULL);
    g_autoptr(IgnoreRules) rules = ignore_rules_new();
    bool excludes = false;
    for (bool is_read = ignore_rules_read(rules, file, "/top", NULL); is_read && input.size > 0;) {
        g_autofree char *name = text_of(bytes_take_line(&input));
        g_autofree char *path = g_strconcat("/top/", name, NULL);
        if (!entry_path_is_valid(name))
            continue;
        excludes |= ignore_rules_judge(rules, path, false) == IGNORE_EXCLUDED;
        (void)ignore_rules_judge(rules, path, true);
        (void)ignore_rules_include_below(rules, path);
    }
    return excludes;
}

static int64_t count_lines(Bytes text)
{
    int64_t count = 0;
    for (; text.size > 0; bytes_take_line(&text))
        count++;
    return count;
}

bool fuzz_line_diff(Bytes input)
{
    Bytes before = take_part(&input);
    int64_t effort = (int64_t)(input.size % 2 ? input.size : SIZE_LIMIT);
    g_autoptr(GString) patch = g_string_new(NULL);
    LineCounts counts = line_diff(before, input, &effort, patch);
    ENSURE(count_lines(before) + counts.added - counts.removed == count_lines(input));
    ENSURE((patch->len == 0) == bytes_equal(before, input));
    return patch->len > 0;
}

/* As a kubeconfig, and as AWS's configuration. No program that they name is run. */
bool fuzz_credentials(Bytes input)
{
    (void)mkdir(".aws", 0700);
    const char *path = fuzz_write(".aws/credentials", input);
    g_autoptr(Kubeconfig) config = kubeconfig_load(path, NULL, NULL);
    ENSURE(!config || (config->server && config->namespace));
    g_autoptr(json_t) profile = profile_read("work", NULL);
    fuzz_write(path, (Bytes){0});
    return config || profile;
}
