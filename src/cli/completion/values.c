/* The values that flags and words can take, by their kind. */
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "cli/completion/offer.h"
#include "cli/jobs.h"
#include "cli/web_login.h"
#include "spec/launchers/launcher.h"

enum {
    SERVER_SECONDS_LIMIT = 5,
};

typedef struct Values {
    const char *const *kinds;
    OfferKind offer;
    void (*add)(Offer *offer);
    /* Or the server's: the route, and the member of its answer that is the list. */
    const char *route;
    const char *list;
    bool goes_by_id;
} Values;

static void add_states(Offer *offer)
{
    for (size_t index = 0; state_name_at(index); index++)
        offer_add(offer, state_name_at(index), NULL);
}

static void add_launchers(Offer *offer)
{
    g_auto(GStrv) names = launcher_names();
    for (char **name = names; *name; name++)
        offer_add(offer, *name, NULL);
}

#define KINDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A word that is called PATH is one of the server's, and not of this machine. */
static const Values table[] = {
    {KINDS("FILE", "YAML", "--package", "--python", "--mount", "files put SOURCE"), .offer = OFFER_FILES},
    {KINDS("FOLDER", "MODELDIR"), .offer = OFFER_FOLDERS},
    {KINDS("STATE"), .add = add_states},
    {KINDS("--launcher"), .add = add_launchers},
    {KINDS("JOB", "SWEEP", "diff A", "diff B"), .route = "/search/jobs?limit=200", .list = "jobs"},
    {KINDS("FRAMEWORK", "--framework-id"), .route = "/jobs?frameworks=true", .goes_by_id = true},
    {KINDS("CLOUD", "--cloud"), .route = "/server", .list = "clouds"},
    {KINDS("QUEUE"), .route = "/queues?brief=true"},
    {KINDS("IMAGE", "image delete NAME"), .route = "/images"},
    {KINDS("--secret", "secret delete NAME"), .route = "/secrets"},
    {KINDS("key delete NAME"), .route = "/keys"},
    {KINDS("USER", "--as", "user disable NAME", "user enable NAME", "user promote NAME", "user demote NAME"),
     .route = "/users"},
};

/* A key must not start a server, make ssh ask questions, or hold the shell for long. */
static json_t *ask_server(Client *client, const char *route)
{
    if (client_url(client) && !url_is_web(client_url(client)))
        return NULL;
    (void)signal(SIGALRM, _exit);
    (void)alarm(SERVER_SECONDS_LIMIT);
    g_autoptr(GError) error = NULL;
    return client_connect_if_running(client, &error) ? client_call_once(client, "GET", route, NULL, &error)
                                                     : NULL;
}

/* A job is offered by its id too, once a digit is typed. */
static void add_from_server(Offer *offer, Client *client, const Values *values)
{
    g_autoptr(json_t) answer = ask_server(client, values->route);
    const json_t *entries = values->list ? json_object_get(answer, values->list) : answer;
    size_t index;
    const json_t *entry;
    json_array_foreach(entries, index, entry) {
        const char *name = json_get_text(entry, "name");
        const char *state = json_get_text(entry, "state");
        g_autofree char *id = g_strdup_printf("%" PRId64, job_id(entry));
        if (!values->goes_by_id)
            offer_add(offer, name, state);
        if (state && (values->goes_by_id || *offer->typed))
            offer_add(offer, id, name);
    }
}

bool offer_add_values(Offer *offer, Client *client, const char *kind)
{
    for (const Values *values = table; values < table + G_N_ELEMENTS(table); values++) {
        if (!g_strv_contains(values->kinds, kind))
            continue;
        offer->kind = values->offer;
        if (values->add)
            values->add(offer);
        if (values->route)
            add_from_server(offer, client, values);
        return true;
    }
    return false;
}
