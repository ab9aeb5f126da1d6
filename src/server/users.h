/* The server's users, all in memory. None is ever removed or moved, so a pointer to one stays good. */
#pragma once

#include "cloud/identity.h"
#include "server/context.h"

typedef struct User {
    Identity identity;
    bool is_admin;
    bool is_disabled;
} User;

/* With the server's own user, PERSONAL_OWNER, who is an administrator. */
Users *users_new(void);
void users_free(Users *users);

/* Each gives NULL if there is none. */
const User *users_find(const Users *users, int64_t id);
const User *users_find_named(const Users *users, const char *name);
/* Of User, by id. */
const GPtrArray *users_list(const Users *users);
