/* One GPU: its queue, its kernels and its memory. A card is opened once, and stays until the process ends.
 *
 * OpenCL 1.2 has buffers and no pointers. So each buffer is given a range of the host's addresses that
 * nothing can read, and a Matrix points there. The address then tells the card, the buffer and the offset. */
#pragma once

#include "device/device.h"
#include "device/opencl/api.h"
#include "device/opencl/kernels/arguments.h"

/* Buffers that a card has for one purpose each. They grow as needed, and are the caller's while it has the
 * lock: the queue is in order, so the next caller may overwrite them at once. */
typedef enum Scratch {
    SCRATCH_INDICES, /* arrays from or for the host */
    SCRATCH_TRANSIT, /* numbers on their way between the host and a kernel */
    SCRATCH_PARTS,   /* of sums */
    SCRATCH_PRODUCT, /* CLBlast's */
    SCRATCH_COUNT,
} Scratch;

typedef struct Card {
    char *name;
    UnitFacts facts;
    int64_t cores;
    cl_context context;
    cl_command_queue queue;
    cl_program program;

    GRecMutex lock;      /* of the rest. No thread holds two cards' */
    GHashTable *kernels; /* by name */
    Matrix scratch[SCRATCH_COUNT];
    char *outbox; /* pinned memory of the host, from which uploads go on by themselves */
    size_t outbox_used;
} Card;

/* card.c */

enum {
    OUTBOX_SIZE = 16 << 20,
};

bool cards_find(GError **error);
bool cards_open(size_t first, size_t count, GError **error);
Card *card_at(size_t unit);
/* Ends the process unless the status is a success. */
void card_check(const Card *card, cl_int status, const char *doing);

/* memory.c */

typedef struct Place {
    Card *card;
    cl_mem buffer;
    size_t first; /* in numbers */
} Place;

Place place_of(const float *data);
/* Locks the card that has the matrix, until the end of a g_autoptr's scope. */
Card *card_lock(Matrix matrix);
void card_unlock(Card *card);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Card, card_unlock)

/* These need the lock. The first has undefined contents. */
Matrix card_scratch(Card *card, Scratch purpose, int64_t rows, int64_t columns);
/* Copies the host's rows of `columns` 32-bit items into a scratch, without waiting. */
Matrix card_send(Card *card, Scratch purpose, const void *items, int64_t rows, int64_t columns);
/* Of a matrix without gaps. It waits for all that is queued. */
void card_receive(Card *card, void *items, Matrix matrix);

/* launch.c */

typedef struct Argument {
    const void *value; /* NULL: it is the matrix */
    size_t size;
    Matrix matrix;
    bool is_array; /* the matrix is a scratch, and is passed as a bare pointer */
} Argument;

#define MATRIX(which) ((Argument){.matrix = (which)})
#define ARRAY(scratch) ((Argument){.matrix = (scratch), .is_array = true})
#define VALUE(type, content) ((Argument){.value = (const type[]){content}, .size = sizeof(type)})
#define INT(number) VALUE(cl_int, (cl_int)(number))
#define FLOAT(number) VALUE(cl_float, number)
#define TARGET(target) MATRIX((target).matrix), INT((target).adds)

#define ARGUMENTS(...) \
    (const Argument[]){__VA_ARGS__}, sizeof((const Argument[]){__VA_ARGS__}) / sizeof(Argument)
/* These queue a kernel on the card of its first argument. The first is for one that loops with FOR_EACH. */
#define LAUNCH(kernel, items, ...) launch_for_each(kernel, items, ARGUMENTS(__VA_ARGS__))
#define LAUNCH_GROUPS(kernel, groups, ...) launch_groups(kernel, groups, ARGUMENTS(__VA_ARGS__))
/* For a kernel whose last parameter is the size of a team, which is chosen to suit so many terms. */
#define LAUNCH_TEAMS(kernel, teams, terms, ...)                                       \
    LAUNCH_GROUPS(kernel, groups_for_teams(teams, team_size_for(terms)), __VA_ARGS__, \
                  INT(team_size_for(terms)))

void launch_for_each(const char *kernel, int64_t items, const Argument *arguments, size_t count);
void launch_groups(const char *kernel, int64_t groups, const Argument *arguments, size_t count);
/* With a lane for each item, but no more than keep the card busy. */
int64_t groups_for_items(const Card *card, int64_t items);
int64_t groups_for_teams(int64_t teams, int64_t team_size);
int64_t team_size_for(int64_t terms);

static inline int64_t divide_up(int64_t count, int64_t divisor)
{
    return (count + divisor - 1) / divisor;
}
