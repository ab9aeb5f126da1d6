#include "wire/odd_one.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "wire/compare.h"

#define HASH_START UINT64_C(0xcbf29ce484222325)
#define HASH_FACTOR UINT64_C(0x100000001b3)
#define BYTES_ARGUMENTS(bytes) (int)(bytes).size, (bytes).size > 0 ? (const char *)(bytes).data : ""

typedef struct Member {
    const StackProcess *process;
    uint64_t key; /* of where it stands */
} Member;

/* Members that are next to one another. */
typedef struct Run {
    Member *first;
    size_t count;
} Run;

typedef struct Family {
    Run members;
    bool by_frames;
    bool is_launcher;
    Run usual;  /* the largest group of those that are alike */
    Run odd;    /* the group that stands out from it; empty if none does */
    Run second; /* the next largest */
} Family;

static uint64_t hash_number(uint64_t hash, uint64_t number)
{
    return (hash ^ number) * HASH_FACTOR;
}

static uint64_t hash_bytes(uint64_t hash, Bytes bytes)
{
    for (size_t index = 0; index < bytes.size; index++)
        hash = hash_number(hash, bytes.data[index]);
    return hash;
}

static uint64_t hash_without_digits(uint64_t hash, Bytes bytes)
{
    for (size_t index = 0; index < bytes.size; index++)
        if (bytes.data[index] < '0' || bytes.data[index] > '9')
            hash = hash_number(hash, bytes.data[index]);
    return hash;
}

static bool is_busy(const StackProcess *process)
{
    return bytes_start_with(process->doing, DOING_BUSY);
}

static bool is_frozen(const StackProcess *process)
{
    return bytes_start_with(process->doing, DOING_STOPPED) || bytes_start_with(process->doing, DOING_BLOCKED);
}

static bool holds_any(Bytes text, const char *const *words)
{
    for (; text.size > 0 && *words; words++)
        if (memmem(text.data, text.size, *words, strlen(*words)))
            return true;
    return false;
}

static bool waits_for_peers(const Family *family, const StackProcess *process)
{
    static const char *const functions[] = {
        "distributed", "all_reduce", "all_gather",  "allreduce", "barrier",
        "broadcast",   "backward",   "synchronize", "recv",      NULL,
    };
    static const char *const kernel_functions[] = {"futex", "poll", "recv", "sk_wait", "wait_woken", NULL};
    Bytes frames = process->frames;
    return !is_frozen(process) && (family->by_frames ? holds_any(stack_take_frame(&frames), functions)
                                                     : holds_any(process->doing, kernel_functions));
}

/* Families */

/* A task's processes are next to one another. */
static const StackProcess *find_parent(const Stacks *stacks, const StackProcess *task_start,
                                       const StackProcess *child)
{
    const StackProcess *end = stacks->processes + stacks->count;
    for (const StackProcess *process = task_start; process < end && process->task == child->task; process++)
        if (process->pid == child->parent && process != child)
            return process;
    return NULL;
}

static int count_generations(const Stacks *stacks, const StackProcess *task_start,
                             const StackProcess *process)
{
    enum {
        GENERATION_LIMIT = 4
    };
    int generation = 0;
    for (const StackProcess *above = process; generation < GENERATION_LIMIT &&
                                              (above = find_parent(stacks, task_start, above)) &&
                                              bytes_equal(above->command, process->command);)
        generation++;
    return generation;
}

static void assign_families(Stacks *stacks)
{
    const StackProcess *task_start = stacks->processes;
    for (size_t index = 0; index < stacks->count; index++) {
        StackProcess *process = &stacks->processes[index];
        if (process->task != task_start->task)
            task_start = process;
        process->generation = count_generations(stacks, task_start, process);
        uint64_t kin =
            hash_number(HASH_START, process->rank == STACK_NO_RANK ? (uint64_t)process->role + 1 : 0);
        kin = hash_number(kin, (uint64_t)process->generation);
        process->family =
            process->parent == 0 ? kin : hash_without_digits(hash_number(kin, 1), process->command);
    }
}

/* Where a process stands */

static uint64_t key_of_function(const Family *family, const StackProcess *process)
{
    if (!family->by_frames)
        return hash_bytes(HASH_START, process->doing);
    Bytes frames = process->frames;
    return hash_without_digits(hash_number(HASH_START, is_frozen(process)), stack_take_frame(&frames));
}

/* The line on which a busy process is caught is a matter of chance. */
static uint64_t key_of_stack(const Family *family, const StackProcess *process)
{
    Bytes frames = process->frames;
    if (is_busy(process))
        (void)stack_take_frame(&frames);
    return hash_bytes(key_of_function(family, process), family->by_frames ? frames : (Bytes){0});
}

static int compare_members(const void *left_member, const void *right_member)
{
    const Member *left = left_member;
    const Member *right = right_member;
    int order = COMPARE(left->key, right->key);
    return order ? order : COMPARE(left->process, right->process);
}

/* Moves `rest` past its first members with the same key. */
static Run take_run(Run *rest)
{
    Run run = {rest->first, 0};
    while (run.count < rest->count && run.first[run.count].key == run.first->key)
        run.count++;
    *rest = (Run){rest->first + run.count, rest->count - run.count};
    return run;
}

static bool is_more_usual(const Family *family, Run run, Run other)
{
    if (run.count != other.count)
        return run.count > other.count;
    if (is_frozen(run.first->process) != is_frozen(other.first->process))
        return is_frozen(other.first->process);
    return waits_for_peers(family, run.first->process) && !waits_for_peers(family, other.first->process);
}

/* Without frames a busy process may be one that waits, as NCCL and MPI do. */
static bool stands_out(const Family *family, const StackProcess *process)
{
    const StackProcess *usual = family->usual.first->process;
    bool usual_waits = waits_for_peers(family, usual);
    bool waits = waits_for_peers(family, process);
    if (family->usual.count > family->members.count / 2)
        return !(family->by_frames && waits && !usual_waits);
    if (is_frozen(process))
        return !is_frozen(usual);
    return usual_waits && !waits && (family->by_frames || !is_busy(process));
}

static void group_by(Family *family, uint64_t (*key_of)(const Family *, const StackProcess *))
{
    Run members = family->members;
    for (size_t index = 0; index < members.count; index++)
        members.first[index].key = key_of(family, members.first[index].process);
    qsort(members.first, members.count, sizeof *members.first, compare_members);
    family->usual = family->odd = family->second = (Run){0};
    for (Run rest = members; rest.count > 0;) {
        Run run = take_run(&rest);
        if (family->usual.count == 0 || is_more_usual(family, run, family->usual))
            family->usual = run;
    }
    for (Run rest = members; rest.count > 0;) {
        Run run = take_run(&rest);
        if (run.first == family->usual.first)
            continue;
        if (run.count > family->second.count)
            family->second = run;
        if (!family->is_launcher && stands_out(family, run.first->process) &&
            (family->odd.count == 0 || run.count < family->odd.count))
            family->odd = run;
    }
}

static Family study_family(Stacks *stacks, Run members)
{
    Family family = {.members = members, .by_frames = true};
    for (size_t index = 0; index < members.count; index++) {
        family.by_frames &= members.first[index].process->frames.size > 0;
        family.is_launcher |= command_is_launcher(members.first[index].process->command);
    }
    for (size_t index = 0; index < members.count; index++) {
        StackProcess *process = &stacks->processes[members.first[index].process - stacks->processes];
        process->likeness = hash_number(key_of_stack(&family, process), process->family);
    }
    group_by(&family, key_of_function);
    if (family.usual.count == members.count)
        group_by(&family, key_of_stack);
    return family;
}

/* An odd one counts most; then Python before other programs, those before shells, and parents before forks.
 */
static bool matters_more(const Family *family, const Family *other)
{
    int64_t marks[2][6];
    for (int side = 0; side < 2; side++) {
        const Family *judged = side == 0 ? family : other;
        const StackProcess *process = judged->usual.first->process;
        const int64_t own[] = {
            judged->odd.count > 0,
            !judged->is_launcher,
            !bytes_start_with(process->doing, DOING_WAITING),
            judged->by_frames || bytes_start_with(process->program, "python"),
            -process->generation,
            (int64_t)judged->members.count,
        };
        memcpy(marks[side], own, sizeof own);
    }
    for (size_t index = 0; index < sizeof *marks / sizeof **marks; index++)
        if (marks[0][index] != marks[1][index])
            return marks[0][index] > marks[1][index];
    return family->usual.first->process < other->usual.first->process;
}

/* Words */

/* With the first frame in which it differs from `other`, which may be NULL. */
static void print_place(Buffer *text, const Family *family, const StackProcess *process,
                        const StackProcess *other)
{
    if (!family->by_frames) {
        buffer_print(text, "%.*s", BYTES_ARGUMENTS(process->doing));
        return;
    }
    if (is_frozen(process))
        buffer_print(text, "%s ",
                     bytes_start_with(process->doing, DOING_STOPPED) ? DOING_STOPPED : DOING_BLOCKED);
    Bytes frames = process->frames;
    Bytes other_frames = other ? other->frames : (Bytes){0};
    Bytes frame = stack_take_frame(&frames);
    buffer_print(text, "in %.*s", BYTES_ARGUMENTS(frame));
    if (!bytes_equal(frame, stack_take_frame(&other_frames)))
        return;
    do
        frame = stack_take_frame(&frames);
    while (frame.size > 0 && bytes_equal(frame, stack_take_frame(&other_frames)));
    if (frame.size > 0)
        buffer_print(text, " from %.*s", BYTES_ARGUMENTS(frame));
}

static bool shares_task(const Family *family, const StackProcess *process)
{
    for (size_t index = 0; index < family->members.count; index++) {
        const StackProcess *other = family->members.first[index].process;
        if (other != process && other->task == process->task)
            return true;
    }
    return false;
}

static void print_name(Buffer *text, const Family *family, const StackProcess *process, bool is_gang)
{
    bool has_rank = process->rank != STACK_NO_RANK && process->generation == 0;
    if (!is_gang && has_rank)
        buffer_print(text, "rank %" PRId64 " (pid %" PRId64 ")", process->rank, process->pid);
    else if (!is_gang)
        buffer_print(text, "pid %" PRId64, process->pid);
    else if (!shares_task(family, process))
        buffer_print(text, "rank %" PRId64, process->task);
    else if (has_rank)
        buffer_print(text, "rank %" PRId64 " (its pid %" PRId64 ", RANK=%" PRId64 ")", process->task,
                     process->pid, process->rank);
    else
        buffer_print(text, "rank %" PRId64 " (its pid %" PRId64 ")", process->task, process->pid);
}

static void print_odd_one(Buffer *text, const Family *family, bool is_gang)
{
    const StackProcess *odd = family->odd.first->process;
    const StackProcess *usual = family->usual.first->process;
    print_name(text, family, odd, is_gang);
    buffer_print(text, " is the odd one out: it is ");
    print_place(text, family, odd, usual);
    if (family->odd.count > 1)
        buffer_print(text, ", with %zu more", family->odd.count - 1);
    if (family->usual.count > 1)
        buffer_print(text, ", while %zu others are ", family->usual.count);
    else
        buffer_print(text, ", while %s is ", family->members.count == 2 ? "the other" : "another");
    print_place(text, family, usual, odd);
}

static void print_common_place(Buffer *text, const Family *family)
{
    const StackProcess *usual = family->usual.first->process;
    const StackProcess *second = family->second.count > 0 ? family->second.first->process : NULL;
    size_t count = family->usual.count;
    if (family->members.count == 1)
        buffer_print(text, "pid %" PRId64 " is ", usual->pid);
    else if (!second)
        buffer_print(text, "all %zu processes are ", count);
    else
        buffer_print(text, "no process stands out: %zu %s ", count, count == 1 ? "is" : "are");
    print_place(text, family, usual, second);
    if (!second)
        return;
    buffer_print(text, ", and %zu ", family->second.count);
    print_place(text, family, second, usual);
}

Comparison stacks_compare(Stacks *stacks, bool is_gang)
{
    Comparison comparison = {0};
    if (stacks->count == 0) {
        buffer_print(&comparison.text, "no process was found");
        return comparison;
    }
    assign_families(stacks);
    Member *members = checked_realloc(NULL, stacks->count * sizeof *members);
    for (size_t index = 0; index < stacks->count; index++)
        members[index] = (Member){&stacks->processes[index], stacks->processes[index].family};
    qsort(members, stacks->count, sizeof *members, compare_members);
    Run rest = {members, stacks->count};
    Family chief = study_family(stacks, take_run(&rest));
    while (rest.count > 0) {
        Family family = study_family(stacks, take_run(&rest));
        if (matters_more(&family, &chief))
            chief = family;
    }
    comparison.typical = chief.usual.first->process;
    comparison.odd = chief.odd.count > 0 ? chief.odd.first->process : NULL;
    if (comparison.odd)
        print_odd_one(&comparison.text, &chief, is_gang);
    else
        print_common_place(&comparison.text, &chief);
    free(members);
    return comparison;
}

void comparison_clear(Comparison *comparison)
{
    buffer_clear(&comparison->text);
}
