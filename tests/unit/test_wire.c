/* Seeded property tests of the encodings in src/wire: what is written is read back, and no input, however
 * cut or damaged, is read as something that was not written or leads a reader outside its bytes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wire/bundle.h"
#include "wire/device.h"
#include "wire/manifest.h"
#include "wire/message.h"
#include "wire/record.h"

#define HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

enum {
    ROUNDS = 2000,
    MOST_ITEMS = 12,
    PATH_SIZE = 64,
};

static uint64_t random_state;

static int seed(void **state)
{
    (void)state;
    random_state = 0x5eed;
    return 0;
}

static uint64_t random_number(void)
{
    random_state ^= random_state << 13;
    random_state ^= random_state >> 7;
    random_state ^= random_state << 17;
    return random_state;
}

static size_t random_below(size_t limit)
{
    return random_number() % limit;
}

static Buffer random_bytes(size_t size)
{
    Buffer bytes = {0};
    (void)buffer_reserve(&bytes, size);
    while (bytes.size < size)
        buffer_append_number(&bytes, 1, random_number());
    return bytes;
}

/* A copy with a bit flipped and perhaps its end cut, and no spare byte, so that a sanitizer sees any overrun.
 */
static Buffer damaged(const Buffer *sound)
{
    size_t size = random_below(2) ? sound->size : 1 + random_below(sound->size);
    Buffer copy = {.data = checked_realloc(NULL, size), .size = size, .capacity = size};
    memcpy(copy.data, sound->data, size);
    copy.data[random_below(size)] ^= 1U << random_below(8);
    return copy;
}

static void assert_same_bytes(Bytes actual, Bytes expected)
{
    assert_int_equal(actual.size, expected.size);
    assert_memory_equal(actual.data, expected.data, expected.size);
}

static void test_message_fields_come_back(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t number = (int64_t)random_number();
        AUTO_BUFFER bytes = random_bytes(random_below(40));
        AUTO_BUFFER message = {0};
        message_add_bytes(&message, 100 + random_below(60000), buffer_bytes(&bytes));
        message_add_number(&message, 1, number);
        size_t begun = message_begin(&message, 2);
        message_add_text(&message, 3, buffer_text(&bytes));
        message_end(&message, begun);
        message_add_number(&message, 1, ~number);
        message_add_bytes(&message, 4, buffer_bytes(&bytes));

        Bytes written = buffer_bytes(&message);
        assert_true(message_number(written, 1) == number);
        assert_string_equal(message_text(message_bytes(written, 2), 3), buffer_text(&bytes));
        assert_false(message_has(written, 3));
        assert_same_bytes(message_bytes(written, 4), buffer_bytes(&bytes));
        size_t repeats = 0;
        MESSAGE_FOREACH(field, written, 1)
            repeats++;
        assert_int_equal(repeats, 2);
    }
}

static void test_damaged_message_stays_in_bounds(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_BUFFER message = {0};
        for (size_t count = 1 + random_below(MOST_ITEMS); count > 0; count--) {
            AUTO_BUFFER text = random_bytes(random_below(10));
            message_add_text(&message, 1, buffer_text(&text));
        }
        AUTO_BUFFER input = damaged(&message);
        unsigned tag = 0;
        for (Bytes rest = buffer_bytes(&input), field; message_next(&rest, &tag, &field);) {
            assert_true(field.data >= input.data && field.data + field.size <= input.data + input.size);
            assert_true(!field_text(field) || strlen(field_text(field)) + 1 == field.size);
        }
    }
}

static size_t count_records(Bytes file, const Buffer *expected, size_t most)
{
    size_t count = 0;
    for (Bytes message; record_take(&file, &message); count++) {
        assert_true(count < most);
        assert_same_bytes(message, buffer_bytes(&expected[count]));
    }
    return count;
}

static void test_records_are_read_whole_or_not_at_all(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        Buffer messages[MOST_ITEMS];
        size_t count = 1 + random_below(MOST_ITEMS);
        size_t cut = random_below(30 * count);
        size_t before_cut = 0;
        AUTO_BUFFER file = {0};
        for (size_t index = 0; index < count; index++) {
            messages[index] = random_bytes(1 + random_below(50));
            record_append(&file, buffer_bytes(&messages[index]));
            before_cut += file.size <= cut;
        }
        Bytes start = {file.data, cut < file.size ? cut : file.size};
        assert_int_equal(count_records(start, messages, count), before_cut);
        AUTO_BUFFER input = damaged(&file);
        assert_true(count_records(buffer_bytes(&input), messages, count) < count);
        for (int padding = 0; padding < 4; padding++)
            buffer_append_number(&file, 8, 0);
        assert_int_equal(count_records(buffer_bytes(&file), messages, count), count);
        for (size_t index = 0; index < count; index++)
            buffer_clear(&messages[index]);
    }
}

static Buffer encode_manifest(const ManifestEntry *entries, size_t count)
{
    Buffer bytes = {0};
    message_add_number(&bytes, MANIFEST_VERSION, MANIFEST_FORMAT);
    for (size_t index = 0; index < count; index++) {
        size_t begun = message_begin(&bytes, MANIFEST_ENTRY);
        entry_encode(&bytes, &entries[index]);
        message_end(&bytes, begun);
    }
    return bytes;
}

/* Each entry lies in the last folder or at the top, under a name later than all before: so they are sorted.
 */
static void make_tree(ManifestEntry *entries, char paths[][PATH_SIZE], size_t count)
{
    char folder[PATH_SIZE] = "";
    for (size_t index = 0; index < count; index++) {
        if (random_below(4) == 0)
            *folder = '\0';
        char *name = stpcpy(paths[index], folder);
        name[0] = (char)('a' + index);
        name[1] = '\0';
        EntryKind kind = (EntryKind)(ENTRY_FILE + random_below(3));
        entries[index] = (ManifestEntry){
            .kind = kind,
            .mode = random_below(01000),
            .path = paths[index],
            .size = (int64_t)random_below(INT64_MAX),
            .modified = (int64_t)random_number(),
            .content = kind == ENTRY_FILE ? HASH : "../elsewhere",
        };
        if (kind == ENTRY_FOLDER)
            (void)stpcpy(stpcpy(folder, paths[index]), "/");
    }
}

static void assert_stays_in_its_folder(const Manifest *manifest)
{
    for (size_t index = 0; index < manifest->count; index++) {
        char path[4 * PATH_SIZE];
        (void)snprintf(path, sizeof path, "/%s/", manifest->entries[index].path);
        assert_null(strstr(path, "/../"));
        assert_null(strstr(path, "//"));
        *strrchr(path, '/') = '\0';
        for (char *slash; (slash = strrchr(path, '/')) != path;) {
            *slash = '\0';
            const ManifestEntry *parent = manifest_find(manifest, path + 1);
            assert_true(parent && parent->kind == ENTRY_FOLDER);
        }
    }
}

static void test_manifest_comes_back_and_never_escapes(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        ManifestEntry entries[MOST_ITEMS];
        char paths[MOST_ITEMS][PATH_SIZE];
        size_t count = random_below(MOST_ITEMS);
        make_tree(entries, paths, count);
        AUTO_BUFFER bytes = encode_manifest(entries, count);
        AUTO_MANIFEST manifest = {0};
        assert_null(manifest_read(buffer_bytes(&bytes), &manifest));
        AUTO_BUFFER again = encode_manifest(manifest.entries, manifest.count);
        assert_same_bytes(buffer_bytes(&again), buffer_bytes(&bytes));
        for (size_t index = 0; index < count; index++)
            assert_ptr_equal(manifest_find(&manifest, paths[index]), &manifest.entries[index]);

        AUTO_BUFFER input = damaged(&bytes);
        AUTO_MANIFEST accepted = {0};
        if (!manifest_read(buffer_bytes(&input), &accepted))
            assert_stays_in_its_folder(&accepted);
    }
}

static void test_manifest_refuses_paths_that_escape(void **state)
{
    (void)state;
    const char *const paths[] = {"",      "/etc", "..", "../x", "a/..", "a/../../x",
                                 "a/./x", "a//x", "a",  "b/x",  "c/x"};
    for (size_t index = 0; index < sizeof paths / sizeof *paths; index++) {
        ManifestEntry entries[] = {
            {.kind = ENTRY_FOLDER, .path = "a"},
            {.kind = ENTRY_LINK, .path = "b", .content = "/"},
            {.kind = ENTRY_FILE, .path = paths[index], .content = HASH},
        };
        /* In the place where it sorts, so that it is refused for what it is. */
        for (size_t place = 2; place > 0 && strcmp(entries[place - 1].path, paths[index]) > 0; place--) {
            ManifestEntry moved = entries[place];
            entries[place] = entries[place - 1];
            entries[place - 1] = moved;
        }
        AUTO_BUFFER bytes = encode_manifest(entries, 3);
        AUTO_MANIFEST manifest = {0};
        assert_non_null(manifest_read(buffer_bytes(&bytes), &manifest));
    }
}

/* Reads a bundle in pieces of random sizes and writes what it read into `copy`. False unless it is whole. */
static bool copy_bundle(Bytes bundle, Buffer *copy)
{
    BundleReader reader = {0};
    while (bundle.size > 0) {
        Bytes piece = {bundle.data, 1 + random_below(bundle.size < 100 ? bundle.size : 100)};
        bundle = bytes_after(bundle, piece.size);
        Bytes content = {0};
        for (BundleToken token; (token = bundle_next(&reader, &piece, &content)) != BUNDLE_NEED_MORE;) {
            if (token == BUNDLE_MALFORMED)
                return false;
            if (token == BUNDLE_CONTENT)
                buffer_append(copy, content.data, content.size);
            if (token != BUNDLE_BLOB_BEGINS)
                continue;
            assert_true(blob_name_is_valid(reader.name) && !strchr(reader.name, '/') &&
                        reader.remaining >= 0);
            bundle_append_header(copy, reader.name, reader.remaining);
        }
    }
    return bundle_is_between_blobs(&reader);
}

static void test_bundle_reads_alike_however_it_is_split(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_BUFFER bundle = {0};
        for (size_t count = 1 + random_below(MOST_ITEMS); count > 0; count--) {
            AUTO_BUFFER blob = random_bytes(random_below(3) * random_below(100));
            bundle_append_header(&bundle, random_below(2) ? HASH : HASH MANIFEST_SUFFIX, (int64_t)blob.size);
            buffer_append(&bundle, blob.data, blob.size);
        }
        AUTO_BUFFER copy = {0};
        assert_true(copy_bundle(buffer_bytes(&bundle), &copy));
        assert_same_bytes(buffer_bytes(&copy), buffer_bytes(&bundle));
        assert_false(copy_bundle((Bytes){bundle.data, bundle.size - 1}, &copy));
        AUTO_BUFFER input = damaged(&bundle);
        (void)copy_bundle(buffer_bytes(&input), &copy);
    }
}

/* If any island has enough devices left, the choice lies within one. */
static void test_devices_are_chosen_from_one_island(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        int islands[DEVICE_ID_LIMIT];
        DeviceSet members[MOST_ITEMS] = {0};
        DeviceSet available = 0;
        Closeness closeness = {0};
        for (int id = 0; id < DEVICE_ID_LIMIT; id++) {
            islands[id] = (int)random_below(MOST_ITEMS);
            available |= random_below(3) == 0 ? device_set_of(id) : 0;
            members[islands[id]] |= device_set_of(id);
            for (int other = 0; other < id; other++)
                closeness.between[id][other] = closeness.between[other][id] = islands[id] == islands[other];
        }
        int count = 1 + (int)random_below(6);
        DeviceSet chosen = device_set_choose(available, count, &closeness);
        assert_int_equal(device_set_size(chosen), device_set_size(available) >= count ? count : 0);
        assert_int_equal(chosen & ~available, 0);
        for (int island = 0; island < MOST_ITEMS; island++) {
            if (device_set_size(members[island] & available) >= count)
                assert_int_equal(chosen & ~members[islands[device_set_next(chosen, 0)]], 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_message_fields_come_back, seed),
        cmocka_unit_test_setup(test_damaged_message_stays_in_bounds, seed),
        cmocka_unit_test_setup(test_records_are_read_whole_or_not_at_all, seed),
        cmocka_unit_test_setup(test_manifest_comes_back_and_never_escapes, seed),
        cmocka_unit_test_setup(test_manifest_refuses_paths_that_escape, seed),
        cmocka_unit_test_setup(test_bundle_reads_alike_however_it_is_split, seed),
        cmocka_unit_test_setup(test_devices_are_chosen_from_one_island, seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
