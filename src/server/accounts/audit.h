/* The audit trail: who did what, when and from where. A server with one user and no TCP listener keeps none.
 *
 * A request goes in by itself, as its answer begins, if it may change something, opens a WebSocket, is made
 * for another user, or is forbidden. Only its method and path are kept, never its query or body. Put no
 * secret into a note. */
#pragma once

#include "server/call.h"

typedef struct AuditEntry {
    const User *user;    /* who acted; NULL for a stranger */
    const char *address; /* may be NULL */
    const char *action;  /* a few words, such as "ftp login" */
    int64_t job;         /* or 0 */
    const char *detail;  /* may be NULL */
} AuditEntry;

/* For what is not a request of the API. */
void audit_add(Server *server, const AuditEntry *entry);
/* Gives the call's entry its detail, and makes sure that there is one. Call it before answering. */
void audit_note(Call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For dispatch, before anything else is done with the call. */
void audit_watch(Call *call);
