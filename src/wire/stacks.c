#include "wire/stacks.h"

#include <stdlib.h>
#include <string.h>

enum {
    DIGIT_LIMIT = 18,
};

static bool take_prefix(Bytes *line, const char *prefix)
{
    if (!bytes_start_with(*line, prefix))
        return false;
    *line = bytes_after(*line, strlen(prefix));
    return true;
}

static int64_t take_number(Bytes *text)
{
    int64_t number = 0;
    for (int digits = 0; digits < DIGIT_LIMIT && text->size > 0 && *text->data >= '0' && *text->data <= '9';
         digits++) {
        number = number * 10 + (*text->data - '0');
        *text = bytes_after(*text, 1);
    }
    return number;
}

static void read_fact(StackProcess *process, Bytes line)
{
    if (take_prefix(&line, STACK_DOING))
        process->doing = line;
    else if (take_prefix(&line, STACK_STATE))
        process->state = line;
    else if (take_prefix(&line, STACK_PROGRAM))
        process->program = line;
    else if (take_prefix(&line, STACK_PARENT))
        process->parent = take_number(&line);
    else if (take_prefix(&line, STACK_RANK))
        process->rank = take_number(&line);
}

/* What lies between two places in the same bytes. */
static Bytes span(Bytes from, Bytes to)
{
    return (Bytes){from.data, from.size - to.size};
}

static StackProcess take_process(Bytes *rest)
{
    Bytes start = *rest;
    StackProcess process = {.rank = STACK_NO_RANK, .command = bytes_take_line(rest)};
    (void)take_prefix(&process.command, STACK_HEADING);
    process.pid = take_number(&process.command);
    (void)take_prefix(&process.command, ": ");
    Bytes frames = *rest;
    while (bytes_start_with(*rest, STACK_FRAME))
        (void)bytes_take_line(rest);
    process.frames = span(frames, *rest);
    while (bytes_start_with(*rest, " ") && !bytes_start_with(*rest, STACK_THREADS))
        read_fact(&process, bytes_take_line(rest));
    process.brief = span(start, *rest);
    while (rest->size > 0 && !bytes_start_with(*rest, STACK_HEADING))
        (void)bytes_take_line(rest);
    process.text = span(start, *rest);
    return process;
}

void stacks_add(Stacks *stacks, int64_t task, int64_t role, Bytes capture)
{
    for (int added = 0; added < STACKS_PROCESS_LIMIT && bytes_start_with(capture, STACK_HEADING); added++) {
        /* The capacity doubles whenever the count reaches a power of two. */
        if ((stacks->count & (stacks->count - 1)) == 0)
            stacks->processes =
                checked_realloc(stacks->processes, (2 * stacks->count + 1) * sizeof(StackProcess));
        StackProcess *process = &stacks->processes[stacks->count++];
        *process = take_process(&capture);
        process->task = task;
        process->role = role;
    }
}

void stacks_clear(Stacks *stacks)
{
    free(stacks->processes);
    *stacks = (Stacks){0};
}

Bytes stack_take_frame(Bytes *frames)
{
    Bytes frame = bytes_take_line(frames);
    (void)take_prefix(&frame, STACK_FRAME);
    return frame;
}

static bool has_word(Bytes command, const char *word)
{
    size_t length = strlen(word);
    for (size_t at = 0; at + length <= command.size; at++) {
        bool begins = at == 0 || command.data[at - 1] == ' ' || command.data[at - 1] == '/';
        bool ends = at + length == command.size || command.data[at + length] == ' ';
        if (begins && ends && memcmp(command.data + at, word, length) == 0)
            return true;
    }
    return false;
}

bool command_is_launcher(Bytes command)
{
    static const char *const launchers[] = {
        "torchrun",
        "torch.distributed.run",
        "torch.distributed.launch",
        "accelerate launch",
        "bin/deepspeed",
        "deepspeed.launcher.launch",
        "mpirun",
        "mpiexec",
        "orted",
        "prted",
    };
    for (size_t index = 0; index < sizeof launchers / sizeof *launchers; index++)
        if (has_word(command, launchers[index]))
            return true;
    return false;
}
