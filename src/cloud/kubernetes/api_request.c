/* A request whose answer is one object. */
#include "cloud/kubernetes/exchange.h"

typedef struct Caller {
    LifetimeHook *hook;
    KubeReplyCallback done;
    void *data;
} Caller;

static void pass_on_reply(void *data, int status G_GNUC_UNUSED, json_t *reply, const GError *error)
{
    g_autofree Caller *caller = data;
    lifetime_forget(caller->hook);
    if (caller->done)
        caller->done(caller->data, reply, error);
}

void kube_request(KubeApi *api, Lifetime *lifetime, const char *method, const char *path, const json_t *body,
                  KubeReplyCallback done, void *data)
{
    Caller *caller = g_new(Caller, 1);
    *caller = (Caller){lifetime_on_end(lifetime, g_free, caller), done, data};
    exchange_begin(api, lifetime, &(ExchangeRequest){method, path, body, .done = pass_on_reply}, caller);
}
