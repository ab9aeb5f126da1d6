/* Trying a cloud's sites again now, because a person has signed in or is about to. */
#include "server/routes.h"

enum {
    CLOUD_SEGMENT = 3, /* api, v1, clouds, CLOUD */
};

typedef struct Connecting {
    Cloud *cloud;
    guint unanswered;
} Connecting;

/* Only the server's own account can sign in for it, and needs its options for that. */
static json_t *view_connections(const Cloud *cloud, bool is_own)
{
    json_t *sites = json_array();
    for (guint index = 0; index < cloud->sites->len; index++) {
        const Site *site = cloud->sites->pdata[index];
        json_array_append_new(sites,
                              json_pack("{so sb so}", "destination", json_from_bytes(site->destination),
                                        "connected", site->ready, "error", json_from_bytes(site->trouble)));
    }
    return json_pack("{ss so so}", "name", cloud->config->name, "ssh_options",
                     json_from_strings(is_own ? cloud->config->ssh_options : NULL), "sites", sites);
}

static void count_answer(void *data, const GError *error G_GNUC_UNUSED)
{
    Call *call = data;
    Connecting *connecting = call->state;
    if (--connecting->unanswered == 0)
        call_reply(call, 200, view_connections(connecting->cloud, call->owner == PERSONAL_OWNER));
}

void route_connect(Call *call)
{
    g_autoptr(GError) error = NULL;
    Cloud *cloud =
        server_find_cloud(call->server, call->owner, http_request_path(call->request)[CLOUD_SEGMENT], &error);
    if (!cloud) {
        call_fail(call, error);
        return;
    }
    Connecting *connecting = lifetime_alloc(call->lifetime, sizeof(Connecting));
    *connecting = (Connecting){cloud, cloud->sites->len};
    call->state = connecting;
    for (guint index = 0; index < cloud->sites->len; index++) {
        site_hurry(cloud->sites->pdata[index]);
        site_prepare(cloud->sites->pdata[index], call->lifetime, count_answer, call);
    }
}
