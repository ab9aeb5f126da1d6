/* The server's users, all in memory, as the database last had them. None is ever removed or moved, so a
 * pointer to one stays good. */
#pragma once

#include "cloud/identity.h"
#include "server/context.h"

typedef struct User {
    Identity identity;
    bool is_admin;
    bool is_disabled;
    char *password; /* its hash; NULL if there is none */
    int64_t created_at;
} User;

/* With the server's own user, PERSONAL_OWNER, who is an administrator. */
Users *users_new(void);
void users_free(Users *users);

/* Each gives NULL if there is none. */
const User *users_find(const Users *users, int64_t id);
const User *users_find_named(const Users *users, const char *name);
/* Of User, by id. */
const GPtrArray *users_list(const Users *users);

/* Until the lifetime ends, calls back whenever a user has been added, disabled or enabled, or made or unmade
 * an administrator, and that is on disk. */
typedef void (*UserListener)(void *data, const User *user);
void users_listen(Users *users, Lifetime *lifetime, UserListener listener, void *data);

/* Takes in an account of store/account_table.h. */
const User *users_adopt(Users *users, const json_t *account);
