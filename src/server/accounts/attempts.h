/* Limits on guessing passwords. A name, an address and the two together each have an allowance of failures,
 * which grows back with time. One address cannot use up a name's, so a guesser does not lock its owner out.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Attempts Attempts;

Attempts *attempts_new(void);
void attempts_free(Attempts *attempts);

/* Counts a failure in advance, so that guesses which overlap, or are not waited for, count too. Returns 0, or
 * else counts nothing and returns the seconds until one is allowed. `address` may be NULL. */
int64_t attempts_take(Attempts *attempts, const char *name, const char *address);
/* For an attempt that was no failure after all. */
void attempts_give_back(Attempts *attempts, const char *name, const char *address);
/* Forgets the failures under a name. */
void attempts_forgive(Attempts *attempts, const char *name);
/* Whether a refusal that costs the address nothing may go into the audit trail, as only a few may. */
bool attempts_may_record(Attempts *attempts, const char *address);
