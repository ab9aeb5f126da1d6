/* libFuzzer's hooks. It passes over flags with two dashes, so those are ours:
 *
 *     --target=NAME   without it, the program lists its targets
 *     --seconds=N     of processor time, which is the same on a busy machine
 *     --seeds=FOLDER  only replays those, as the sanitizer build does */
#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <linux/landlock.h>

#include "harness.h"

enum {
    INPUT_SECONDS_LIMIT = 5,
    REPEAT_LIMIT = 1100,
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed);
int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct {
    const Target *target;
    clock_t deadline; /* or 0 */
    long taken;
    int report; /* standard error, which libFuzzer may close */
} run;

// clang-format off
static const char *const extremes[] = {
    "", "0", "1", "2", "3", "-1", "64", "255", "256", "1024", "1025", "65536", "1000000000", "2147483647",
    "2147483648", "4294967296", "9223372036854775", "4611686018427387904", "9223372036854775807",
    "-9223372036854775808", "18446744073709551615", "0.0001", "1e308", "1e-320", "nan", "null", "true", "none",
    "[]", "{}", "\"\"", ".", "..", "/", "~", "\xff", "\x1b[2J", "\\u001b", "\xc3\xa9", "\xf4\x8f\xbc\x80",
};
// clang-format on

/* A guard that an input gets past must not cost the machine a file. */
static void confine_writing(const char *const *folders)
{
    uint64_t reading =
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
    uint64_t writing = (2 * LANDLOCK_ACCESS_FS_MAKE_SYM - 1) & ~reading;
    int rules = (int)syscall(SYS_landlock_create_ruleset, &writing, sizeof writing, 0);
    if (rules < 0) {
        perror("fuzzing needs Landlock, which Linux has from 5.13 on");
        exit(EXIT_FAILURE);
    }
    for (; *folders; folders++) {
        bool is_file = strcmp(*folders, "/dev/null") == 0;
        struct landlock_path_beneath_attr rule = {is_file ? LANDLOCK_ACCESS_FS_WRITE_FILE : writing,
                                                  open(*folders, O_PATH | O_CLOEXEC)};
        ENSURE(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0);
        close(rule.parent_fd);
    }
    ENSURE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_landlock_restrict_self, rules, 0) == 0);
    close(rules);
}

/* GLib's fatal warnings raise TRAP, for which libFuzzer would save no input. */
static void take_trap(int number)
{
    (void)number;
    abort();
}

static const char *find_flag(char **arguments, const char *start)
{
    for (; *arguments; arguments++) {
        if (bytes_start_with(bytes_of_text(*arguments), start))
            return *arguments + strlen(start);
    }
    return NULL;
}

/* libFuzzer's own files, its corpus among them, must lie below its -artifact_prefix. */
int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    (void)count;
    if (find_flag(*arguments, "--seeds=")) {
        harness_replay(find_flag(*arguments, "--seeds="));
        exit(EXIT_SUCCESS);
    }
    const char *name = find_flag(*arguments, "--target=");
    const char *seconds = find_flag(*arguments, "--seconds=");
    for (const Target *target = targets; target->name; target++) {
        if (target->run && !name)
            puts(target->name);
        else if (target->run && strcmp(name, target->name) == 0)
            run.target = target;
    }
    if (!run.target)
        exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
    run.deadline = seconds ? strtol(seconds, NULL, 10) * CLOCKS_PER_SEC : 0;
    run.report = dup(STDERR_FILENO);
    (void)signal(SIGTRAP, take_trap);
    harness_enter_folder();
    confine_writing(
        (const char *[]){fuzz_folder(), "/dev/null", find_flag(*arguments, "-artifact_prefix="), NULL});
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    clock_t start = clock();
    run.taken += harness_run(run.target, (Bytes){data, size});
    clock_t end = clock();
    ENSURE(end - start < INPUT_SECONDS_LIMIT * CLOCKS_PER_SEC);
    if (run.deadline && end > run.deadline) {
        run.deadline = 0;
        dprintf(run.report, "stat::taken: %ld\n", run.taken);
        raise(SIGUSR1);
    }
    return 0;
}

static bool is_in_word(uint8_t byte)
{
    return isalnum(byte) || byte == '_' || byte == '.';
}

static bool is_digit(uint8_t byte)
{
    return isdigit(byte);
}

static bool is_in_line(uint8_t byte)
{
    return byte != '\n';
}

/* The longest run of such bytes around a random one. */
static Bytes choose_run(Bytes input, bool (*belongs)(uint8_t byte), unsigned *seed)
{
    size_t start = (size_t)rand_r(seed) % input.size;
    while (start < input.size && !belongs(input.data[start]))
        start++;
    size_t end = start;
    while (end < input.size && belongs(input.data[end]))
        end++;
    while (start > 0 && belongs(input.data[start - 1]))
        start--;
    return (Bytes){input.data + start, end - start};
}

static Bytes with_quotes(Bytes input, Bytes word)
{
    bool is_quoted = word.data > input.data && word.data + word.size < input.data + input.size &&
                     word.data[-1] == '"' && word.data[word.size] == '"';
    return is_quoted ? (Bytes){word.data - 1, word.size + 2} : word;
}

/* Most changes to bytes only break a text's syntax. So mostly a whole number, word or line is
 * replaced instead, by an extreme or by another of its kind. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed)
{
    static bool (*const kinds[])(uint8_t) = {is_digit, is_in_word, is_in_word, is_in_line};
    if (size == 0 || rand_r(&seed) % 3 == 0)
        return LLVMFuzzerMutate(data, size, limit);
    Bytes input = {data, size};
    bool (*belongs)(uint8_t) = kinds[(size_t)rand_r(&seed) % (sizeof kinds / sizeof *kinds)];
    Bytes old = choose_run(input, belongs, &seed);
    Bytes new = choose_run(input, belongs, &seed);
    if (rand_r(&seed) % 2) {
        size_t choice = (size_t)rand_r(&seed) % (sizeof extremes / sizeof *extremes);
        new = bytes_of_text(belongs == is_in_line ? "" : extremes[choice]);
        old = rand_r(&seed) % 2 ? with_quotes(input, old) : old;
    }
    size_t start = (size_t)(old.data - data);
    AUTO_BUFFER changed = {0};
    buffer_append(&changed, data, start);
    /* With what follows it, and so often that it may pass a limit on a count. */
    int repeats = rand_r(&seed) % 64 == 0 && start + old.size < size ? rand_r(&seed) % REPEAT_LIMIT : 0;
    for (; repeats > 0 && changed.size + size + old.size < limit; repeats--)
        buffer_append(&changed, old.data, old.size + 1);
    buffer_append(&changed, new.data, new.size);
    buffer_append(&changed, old.data + old.size, size - start - old.size);
    if (changed.size == 0 || changed.size > limit)
        return size;
    memcpy(data, changed.data, changed.size);
    return changed.size;
}
