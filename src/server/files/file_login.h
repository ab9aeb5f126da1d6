/* Checking a login by FTP or SFTP against the user's file password, within the limits on attempts, and for
 * the audit trail. The name is USER, USER@CLOUD or USER@CLOUD@HOST. */
#pragma once

#include "server/users.h"

typedef struct FileLogin {
    Server *server;
    const char *protocol;
    const char *address; /* the client's */
    Lifetime *lifetime;
    /* Called once, perhaps at once: with the site of the user's home, which is ready, or with why not. */
    void (*done)(void *data, Site *site, const GError *error);
    void *data;
} FileLogin;

/* Whose name it is, or NULL. */
const User *file_login_user(const Server *server, const char *name);
/* The texts in `login` must outlast its lifetime. */
void file_login_check(const FileLogin *login, const char *name, const char *password);
/* Forgets the failures under the user's name. */
void file_login_forgive(Server *server, const User *user);
