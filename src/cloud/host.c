#include "cloud/host.h"

typedef struct Observer {
    ObserveCallback gone;
    void *data;
} Observer;

static void ask(const Placement *placement, LinkOperation operation, Lifetime *lifetime, DoneCallback done,
                void *data)
{
    Buffer request = link_request(operation, placement->task_folder);
    link_do(placement->site->link, lifetime, &request, done, data);
}

void host_start(const Placement *placement, const JobSpec *spec G_GNUC_UNUSED, Lifetime *lifetime,
                DoneCallback done, void *data)
{
    ask(placement, LINK_LAUNCH, lifetime, done, data);
}

LinkCall *host_start_held(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    if (placement->job->image)
        return NULL;
    Buffer request = link_request(LINK_LAUNCH, placement->task_folder);
    message_add_number(&request, REQUEST_HELD, 1);
    return link_do(placement->site->link, lifetime, &request, done, data);
}

static void take_evidence(void *data, Bytes reply, const GError *error)
{
    const Observer *observer = data;
    observer->gone(observer->data, message_optional_text(reply, REPLY_TEXT), error);
}

void host_observe(const Placement *placement, Lifetime *lifetime, ObserveCallback gone, void *data)
{
    Observer *observer = lifetime_alloc(lifetime, sizeof(Observer));
    *observer = (Observer){gone, data};
    Buffer request = link_request(LINK_OBSERVE, placement->task_folder);
    link_ask(placement->site->link, lifetime, &request, take_evidence, observer);
}

void host_signal(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    ask(placement, LINK_WAKE, lifetime, done, data);
}

void host_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    ask(placement, LINK_RELEASE, lifetime, done, data);
}
