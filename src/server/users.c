#include "server/users.h"

struct Users {
    GPtrArray *all;
};

static void user_free(void *data)
{
    User *user = data;
    g_free(user->identity.name);
    g_free(user->identity.account);
    g_free(user);
}

Users *users_new(void)
{
    Users *users = g_new(Users, 1);
    users->all = g_ptr_array_new_with_free_func(user_free);
    User *own = g_new(User, 1);
    *own = (User){{PERSONAL_OWNER, g_strdup("owner"), g_strdup(g_get_user_name())}, .is_admin = true};
    g_ptr_array_add(users->all, own);
    return users;
}

void users_free(Users *users)
{
    g_ptr_array_unref(users->all);
    g_free(users);
}

const User *users_find(const Users *users, int64_t id)
{
    return id >= 1 && id <= users->all->len ? users->all->pdata[id - 1] : NULL;
}

const User *users_find_named(const Users *users, const char *name)
{
    for (guint index = 0; index < users->all->len; index++) {
        const User *user = users->all->pdata[index];
        if (g_str_equal(user->identity.name, name))
            return user;
    }
    return NULL;
}

const GPtrArray *users_list(const Users *users)
{
    return users->all;
}
