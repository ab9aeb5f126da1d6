/* How peers prove to one another that they have the same secret, without sending it. */
#pragma once

#include <stdbool.h>

#define SECRET_VARIABLE "STOKER_PSERVER_SECRET"

/* Each keeps a proof from being used for another. */
#define PROOF_AT_GATE "gate"
#define PROOF_OF_SERVER "server"
#define PROOF_OF_TRAINER "trainer"

/* Both give text that is to be freed. A NULL secret or challenge counts as an empty one. */
char *secret_challenge(void);
char *secret_prove(const char *secret, const char *purpose, const char *challenge);
bool secret_is_proven(const char *secret, const char *purpose, const char *challenge, const char *proof);
