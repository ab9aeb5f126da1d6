/* What a task that serves a page shares with its runner: a folder in its scratch folder, which no other user
 * of the node can enter. A session with OPEN_PAGE (wire/session.h) leads to the socket. */
#pragma once

#define PAGE_FOLDER ".page"
#define PAGE_SOCKET_FILE "socket"
/* Written by the runner: the reminder of the time limit, for as long as it holds. */
#define PAGE_REMINDER_FILE "reminder"
