/* Work for an ended job that blocks or takes long, such as an upload.
 *
 * Each try is a process, `stoker server WORD JOB`, and only a few of a kind run at once. It ends when its
 * input does, and so with the server. It prints a JSON object a line; the last has `result` (done, delayed or
 * failed) and perhaps `message`. */
#pragma once

#include "job/event.h"
#include "server/context.h"
#include "server/turns.h"

typedef struct ChoreType ChoreType;

/* Takes an event for the job. After the type's last one the lifetime must be ended, which may be done at
 * once.
 */
typedef void (*ChoreCallback)(void *data, const JobEvent *event);

typedef struct Chore {
    const ChoreType *type;
    Server *server;
    const Job *job;
    Lifetime *lifetime;
    ChoreCallback post;
    void *data;

    Lifetime *turn; /* of the try that waits or is under way */
    int tries;      /* that have ended */
    json_t *report; /* the latest line of the try under way, or NULL */
    struct bufferevent *process;
} Chore;

struct ChoreType {
    const char *word;
    Turns *turns;
    int try_limit;
    JobEventType delayed;
    JobEventType ended;
    /* Begins a try, with one of the last three functions below, now or later. */
    void (*start)(Chore *chore);
    /* Goes on from the process's last line, and ends with chore_conclude(). */
    void (*finish)(Chore *chore);
};

extern const ChoreType upload_chore;
extern const ChoreType notification_chore;

/* Fill in the members up to `data`. It lasts as long as the lifetime, which the job must too. */
Chore *chore_begin(Chore chore);
/* Ends the try as its report says. */
void chore_conclude(Chore *chore);
/* `is_again` is passed on as --again. False if that has ended the try. */
bool chore_spawn(Chore *chore, char *const *environment, bool is_again);
void chore_delay(Chore *chore, const char *reason);
void chore_fail(Chore *chore, const char *reason);
