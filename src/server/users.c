#include "server/users.h"

struct Users {
    GPtrArray *all;
    GQueue listeners;
};

typedef struct Listening {
    Users *users;
    UserListener listener;
    void *data;
} Listening;

static void user_free(void *data)
{
    User *user = data;
    g_free(user->identity.name);
    g_free(user->identity.account);
    g_free(user->password);
    g_free(user);
}

Users *users_new(void)
{
    Users *users = g_new0(Users, 1);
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

static void stop_listening(void *data)
{
    Listening *listening = data;
    g_queue_remove(&listening->users->listeners, listening);
}

void users_listen(Users *users, Lifetime *lifetime, UserListener listener, void *data)
{
    Listening *listening = lifetime_alloc(lifetime, sizeof(Listening));
    *listening = (Listening){users, listener, data};
    g_queue_push_tail(&users->listeners, listening);
    lifetime_on_end(lifetime, stop_listening, listening);
}

/* A listener may end its own lifetime, or another's. */
static void announce(Users *users, const User *user)
{
    g_autoptr(GList) listeners = g_list_copy(users->listeners.head);
    for (const GList *item = listeners; item; item = item->next) {
        const Listening *listening = item->data;
        if (g_queue_find(&users->listeners, listening))
            listening->listener(listening->data, user);
    }
}

const User *users_adopt(Users *users, const json_t *account)
{
    int64_t id = json_get_number(account, "id");
    bool is_new = id > users->all->len;
    if (is_new) {
        User *added = g_new(User, 1);
        *added =
            (User){.identity = {id, json_get_bytes(account, "name"), json_get_bytes(account, "account")}};
        g_ptr_array_add(users->all, added);
    }
    g_assert(id <= users->all->len);
    User *user = users->all->pdata[id - 1];
    User before = *user;
    user->is_admin = json_get_number(account, "is_admin");
    user->is_disabled = json_get_number(account, "is_disabled");
    user->password = json_get_bytes(account, "password");
    user->created_at = json_get_number(account, "created_at");
    g_free(before.password);
    if (is_new || user->is_admin != before.is_admin || user->is_disabled != before.is_disabled)
        announce(users, user);
    return user;
}
