/* Joins a client's WebSocket to a session in a task (wire/session.h). Each side is read only as fast as the
 * other takes it. */
#pragma once

#include "server/call.h"
#include "wire/session.h"

typedef struct Session Session;

/* Accepts the call's request for a WebSocket. If it is none, answers with an error and returns NULL. The
 * session is freed with the call. */
Session *session_accept(Call *call);
/* The site from which a task of the call's job is entered; NULL if that has left the configuration. */
Site *session_find_site(const Call *call, const Task *task);
/* Leads it to a running task of the call's job. `request` has OpenField. */
void session_connect(Session *session, const Task *task, Site *site, SessionRole role, Bytes request);
/* Whether the task has been heard from. */
bool session_was_reached(const Session *session);

void session_note(Session *session, const char *text);
/* Ends the call. */
void session_fail(Session *session, const char *text);
