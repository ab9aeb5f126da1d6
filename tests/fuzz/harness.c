/* What targets share, and the program that replays their seeds where there is no libFuzzer. */
#include "harness.h"

#include <ctype.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wire/record.h"

#define PART_BREAK "\n====\n"
/* How the name of a seed begins that once failed. The product may refuse it. */
#define FAILED_ONCE "/failed-"

enum {
    NESTING_LIMIT = 16,
    PIECE_LIMIT = 32,
    OPEN_FOLDER_LIMIT = 16,
};

#define ENTRY(name) {#name, fuzz_##name},
const Target targets[] = {FUZZ_TARGETS(ENTRY){0}};

static char folder[PATH_MAX];

/* Prints where the sanitizers do, also when libFuzzer has closed standard error. */
void __sanitizer_report_error_summary(const char *text);

void fuzz_fail(const char *file, int line, const char *condition)
{
    AUTO_BUFFER text = {0};
    buffer_print(&text, "%s:%d: it is not so that %s", file, line, condition);
    __sanitizer_report_error_summary(buffer_text(&text));
    abort();
}

const char *fuzz_folder(void)
{
    return folder;
}

/* A new file, since some file systems sync one that is cut to nothing. */
const char *fuzz_write(const char *name, Bytes contents)
{
    (void)unlink(name);
    int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ENSURE(write(file, contents.data, contents.size) == (ssize_t)contents.size && close(file) == 0);
    return name;
}

int fuzz_socket(Bytes contents, int *ret_peer)
{
    int ends[2];
    ENSURE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0);
    ENSURE(write(ends[1], contents.data, contents.size) >= 0 && shutdown(ends[1], SHUT_WR) == 0);
    *ret_peer = ends[1];
    return ends[0];
}

static Bytes take(Bytes *rest, size_t size, size_t skipped)
{
    Bytes taken = {rest->data, size < rest->size ? size : rest->size};
    *rest = bytes_after(*rest, size + skipped < rest->size ? size + skipped : rest->size);
    return taken;
}

static Bytes take_until(Bytes *rest, const char *end)
{
    const uint8_t *found = memmem(rest->data, rest->size, end, strlen(end));
    return take(rest, found ? (size_t)(found - rest->data) : rest->size, strlen(end));
}

Bytes take_part(Bytes *rest)
{
    return take_until(rest, PART_BREAK);
}

Bytes take_piece(Bytes *rest)
{
    return take(rest, rest->size ? 1 + rest->data[0] % PIECE_LIMIT : 0, 0);
}

Bytes take_all(Bytes *rest)
{
    return take(rest, rest->size, 0);
}

static uint64_t take_number(Bytes *rest)
{
    bool is_negative = bytes_start_with(*rest, "-");
    uint64_t number = 0;
    for (take(rest, is_negative, 0); rest->size > 0 && isdigit(rest->data[0]);)
        number = number * 10 + (take(rest, 1, 0).data[0] - '0');
    return is_negative ? -number : number;
}

static void take_fields(Bytes *rest, Buffer *message, int depth)
{
    while (rest->size > 0) {
        unsigned tag = (uint16_t)take_number(rest);
        int mark = rest->size > 0 ? take(rest, 1, 0).data[0] : '\n';
        if (mark == (depth > 0 ? '}' : '\n'))
            return;
        if (mark == '=') {
            message_add_number(message, tag, (int64_t)take_number(rest));
        } else if (mark == '"' || mark == '\'') {
            size_t begun = message_begin(message, tag);
            Bytes quoted = take_until(rest, mark == '"' ? "\"" : "'");
            buffer_append(message, quoted.data, quoted.size);
            buffer_append(message, "", mark == '"');
            message_end(message, begun);
        } else if (mark == '{' && depth < NESTING_LIMIT) {
            size_t begun = message_begin(message, tag);
            take_fields(rest, message, depth + 1);
            message_end(message, begun);
        }
    }
}

bool take_message(Bytes *rest, Buffer *message)
{
    bool has_more = rest->size > 0;
    buffer_clear(message);
    take_fields(rest, message, 0);
    return has_more;
}

Buffer pack_lines(Bytes lines)
{
    Buffer packed = {0};
    for (AUTO_BUFFER entry = {0}; take_message(&lines, &entry);) {
        Bytes content = message_bytes(buffer_bytes(&entry), 0);
        record_append(&packed, buffer_bytes(&entry));
        buffer_append(&packed, content.data, content.size);
    }
    return packed;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void fuzz_remove(const char *folder_name)
{
    (void)nftw(folder_name, remove_entry, OPEN_FOLDER_LIMIT, FTW_DEPTH | FTW_PHYS);
}

static void remove_folder(void)
{
    fuzz_remove(folder);
}

void harness_enter_folder(void)
{
    snprintf(folder, sizeof folder, "%s/stoker-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    ENSURE(mkdtemp(folder) && chdir(folder) == 0 && atexit(remove_folder) == 0);
    for (const char *const *name = (const char *[]){"HOME", "STOKER_HOME", "TMPDIR", NULL}; *name; name++)
        ENSURE(setenv(*name, folder, true) == 0);
    ENSURE(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
}

/* The copy has no room to spare, so that a read past its end is noticed. */
bool harness_run(const Target *target, Bytes input)
{
    uint8_t *copy = checked_realloc(NULL, input.size + 1);
    *(uint8_t *)mempcpy(copy, input.size ? input.data : (const uint8_t *)"", input.size) = '\0';
    bool is_taken = target->run((Bytes){copy, input.size});
    free(copy);
    return is_taken;
}

static void replay_seed(const Target *target, const char *path)
{
    fprintf(stderr, "%s\n", path);
    AUTO_BUFFER seed = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    for (ssize_t count; (count = read(file, buffer_reserve(&seed, BUFSIZ), BUFSIZ)) > 0;)
        buffer_commit(&seed, (size_t)count);
    ENSURE(close(file) == 0);
    bool is_taken = harness_run(target, buffer_bytes(&seed));
    /* Fuzzing from a seed that the product has come to refuse would get nowhere. */
    ENSURE(is_taken || strstr(path, FAILED_ONCE));
}

void harness_replay(const char *seeds_folder)
{
    char seeds[PATH_MAX];
    ENSURE(realpath(seeds_folder, seeds));
    harness_enter_folder();
    for (const Target *target = targets; target->name; target++) {
        AUTO_BUFFER pattern = {0};
        buffer_print(&pattern, "%s/%s/*", seeds, target->name);
        glob_t found = {0};
        ENSURE(!target->run || glob(buffer_text(&pattern), 0, NULL, &found) == 0);
        for (size_t index = 0; index < found.gl_pathc; index++)
            replay_seed(target, found.gl_pathv[index]);
        globfree(&found);
    }
}

#ifndef HAS_LIBFUZZER
int main(int count, char **arguments)
{
    ENSURE(count == 2);
    harness_replay(arguments[1]);
    return EXIT_SUCCESS;
}
#endif
