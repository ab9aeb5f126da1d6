#include "server/chore.h"

#include <event2/buffer.h>
#include <inttypes.h>

#include "server/child.h"
#include "server/users.h"

enum {
    FIRST_PAUSE = 1000, /* milliseconds */
    PAUSE_LIMIT = 5 * 60 * 1000,
};

static void start(void *data)
{
    Chore *chore = data;
    chore->type->start(chore);
}

static void await_turn(void *data)
{
    Chore *chore = data;
    chore->turn = lifetime_new();
    turns_await(chore->type->turns, chore->job->owner, chore->turn, start, chore);
}

static void end_try(void *data)
{
    Chore *chore = data;
    g_clear_pointer(&chore->process, bufferevent_free);
    g_clear_pointer(&chore->report, json_decref);
    g_clear_pointer(&chore->turn, lifetime_end);
}

/* Takes over the report, which is a last line. */
static void conclude_try(Chore *chore, json_t *last_report)
{
    g_autoptr(json_t) report = last_report;
    const ChoreType *type = chore->type;
    end_try(chore);
    int64_t pause = MIN((int64_t)FIRST_PAUSE << chore->tries, PAUSE_LIMIT);
    bool goes_on =
        g_strcmp0(json_get_text(report, "result"), "delayed") == 0 && ++chore->tries < type->try_limit;
    if (goes_on)
        lifetime_after(chore->lifetime, pause, await_turn, chore);
    chore->post(chore->data, &(JobEvent){goes_on ? type->delayed : type->ended, g_get_real_time(), report});
}

void chore_delay(Chore *chore, const char *reason)
{
    conclude_try(chore, json_pack("{ss so}", "result", "delayed", "message", json_from_bytes(reason)));
}

void chore_fail(Chore *chore, const char *reason)
{
    conclude_try(chore, json_pack("{ss so}", "result", "failed", "message", json_from_bytes(reason)));
}

void chore_conclude(Chore *chore)
{
    conclude_try(chore, g_steal_pointer(&chore->report));
}

static void read_reports(struct bufferevent *process, void *data)
{
    Chore *chore = data;
    for (;;) {
        g_autofree char *line = evbuffer_readln(bufferevent_get_input(process), NULL, EVBUFFER_EOL_LF);
        if (!line)
            return;
        json_decref(chore->report);
        chore->report = json_loads(line, 0, NULL);
    }
}

static void note_exit(struct bufferevent *process G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *data)
{
    Chore *chore = data;
    if (json_get_text(chore->report, "result"))
        chore->type->finish(chore);
    else
        chore_delay(chore, "the process for it was killed");
}

bool chore_spawn(Chore *chore, char *const *environment, bool is_again)
{
    g_autofree char *id = g_strdup_printf("%" PRId64, chore->job->id);
    const char *user = users_find(chore->server->users, chore->job->owner)->identity.name;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, chore->type->word, id, is_again ? "--again" : NULL, NULL);
    if (chore->job->owner != PERSONAL_OWNER)
        g_strv_builder_add_many(builder, "--as", user, NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autoptr(GError) error = NULL;
    chore->process = child_start_buffered((const char *const *)words, environment, &error);
    if (!chore->process) {
        chore_delay(chore, error->message);
        return false;
    }
    bufferevent_setcb(chore->process, read_reports, NULL, note_exit, chore);
    bufferevent_enable(chore->process, EV_READ);
    return true;
}

Chore *chore_begin(Chore chore)
{
    Chore *own = lifetime_alloc(chore.lifetime, sizeof(Chore));
    *own = chore;
    lifetime_on_end(chore.lifetime, end_try, own);
    await_turn(own);
    return own;
}
