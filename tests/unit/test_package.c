/* Files that change between a scan and the sending of their blobs, a moment that no command can be held at.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "package/package.h"
#include "wire/bundle.h"

enum {
    FILE_SIZE = 600 * 1000, /* several pieces of a bundle */
};

static char *top;
static char *project;
static char *file;

static void write_file(size_t size, char last)
{
    g_autofree char *text = g_strnfill(size, 'a');
    text[size - 1] = last;
    assert_true(file_replace(file, text, size, NULL));
}

static bool collect(void *bundle, Bytes piece, GError **error G_GNUC_UNUSED)
{
    buffer_append(bundle, piece.data, piece.size);
    return true;
}

static Package *scan_fresh_file(void)
{
    write_file(FILE_SIZE, 'a');
    Package *package =
        package_scan(project, &(PackageOptions){.size_limit = FILE_SIZE, .file_limit = 1}, NULL);
    assert_non_null(package);
    return package;
}

/* Whether the sink got a whole blob. */
static bool send_only_blob(const Package *package, GError **error)
{
    AUTO_MANIFEST manifest = {0};
    assert_null(manifest_read(buffer_bytes(&package->manifest), &manifest));
    AUTO_BUFFER bundle = {0};
    bool sent = package_write_bundle(package, (const char *[]){manifest.entries[0].content, NULL}, collect,
                                     &bundle, error);
    Bytes input = buffer_bytes(&bundle);
    BundleReader reader = {0};
    BundleToken token;
    do {
        token = bundle_next(&reader, &input, &(Bytes){0});
    } while (token == BUNDLE_BLOB_BEGINS || token == BUNDLE_CONTENT);
    assert_int_equal(token, sent ? BUNDLE_BLOB_ENDS : BUNDLE_NEED_MORE);
    return sent;
}

static void assert_busy(const Package *package)
{
    g_autoptr(GError) error = NULL;
    assert_false(send_only_blob(package, &error));
    assert_true(error_is(error, ERROR_BUSY));
}

static void test_a_changed_file_is_never_sent_whole(void **state G_GNUC_UNUSED)
{
    g_autoptr(Package) package = scan_fresh_file();
    write_file(FILE_SIZE, 'b');
    assert_busy(package);
    write_file(FILE_SIZE - 1, 'a');
    assert_busy(package);
    assert_int_equal(unlink(file), 0);
    assert_busy(package);
}

static void test_a_file_that_grew_is_sent_as_scanned(void **state G_GNUC_UNUSED)
{
    g_autoptr(Package) package = scan_fresh_file();
    write_file(FILE_SIZE + 1, 'b');
    assert_true(send_only_blob(package, NULL));
}

static int make_folders(void **state G_GNUC_UNUSED)
{
    top = g_dir_make_tmp("stoker-test-XXXXXX", NULL);
    project = g_build_filename(top, "project", NULL);
    file = g_build_filename(project, "file", NULL);
    return !(g_setenv("STOKER_HOME", top, TRUE) && folder_make(project, NULL));
}

static int remove_one(const char *path, const struct stat *status G_GNUC_UNUSED, int kind G_GNUC_UNUSED,
                      struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static int remove_folders(void **state G_GNUC_UNUSED)
{
    return nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_changed_file_is_never_sent_whole),
        cmocka_unit_test(test_a_file_that_grew_is_sent_as_scanned),
    };
    return cmocka_run_group_tests(tests, make_folders, remove_folders);
}
