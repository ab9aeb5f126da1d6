#include "runner/devices/offer.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runner/devices/locks.h"
#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "runner/system/process.h"
#include "wire/link.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    FIRST_DESCRIPTOR = 64, /* clear of those that shell scripts choose */
};

void offer_init(Offer *offer, Bytes plan)
{
    *offer = (Offer){
        .plan = plan,
        .kind = message_number(plan, PLAN_DEVICE_KIND) == DEVICE_NPU ? DEVICE_NPU : DEVICE_GPU,
        .count = (int)message_number(plan, PLAN_DEVICE_COUNT),
        .share = (int)message_number(plan, PLAN_DEVICE_SHARE),
        .ticket = monotonic_time(),
        .folder = -1,
    };
    MESSAGE_FOREACH(device, plan, PLAN_DEVICE) {
        DEVICE_SET_FOREACH(id, device_set_of(message_number(device, DEVICE_ID))) {
            offer->ids |= device_set_of(id);
            offer->devices[id] = device;
            offer->locks[id] = -1;
        }
    }
}

/* Two users may number the same cards differently, so a UUID is the better name. */
static char *lock_name(const Offer *offer, int id)
{
    const char *uuid = message_optional_text(offer->devices[id], DEVICE_UUID);
    return uuid ? text_format("%s", uuid) : text_format("%s-%d", device_kind_name(offer->kind), id);
}

bool offer_open_locks(Offer *offer, Failure *failure)
{
    if (device_set_size(offer->ids) < offer->count)
        return fail(failure, 0, "this machine no longer has the %ss that the job was given",
                    device_kind_name(offer->kind));
    const char *path = message_text(offer->plan, PLAN_DEVICE_LOCKS);
    offer->folder = device_locks_open_folder(path, failure);
    if (offer->folder < 0)
        return false;
    DEVICE_SET_FOREACH(id, offer->ids) {
        AUTO_FREE char *name = lock_name(offer, id);
        offer->locks[id] = device_lock_open(offer->folder, name);
        if (offer->locks[id] < 0)
            return fail(failure, errno, "cannot lock %s/%s", path, name);
    }
    return true;
}

void offer_settle(Offer *offer, DeviceSet kept)
{
    DEVICE_SET_FOREACH(id, offer->ids) {
        device_lock_leave_line(offer->locks[id]);
        bool is_kept = kept & device_set_of(id);
        int inheritable = is_kept ? fcntl(offer->locks[id], F_DUPFD, FIRST_DESCRIPTOR) : -1;
        if (is_kept && inheritable < 0)
            continue;
        descriptor_clear(&offer->locks[id]);
        offer->locks[id] = inheritable;
    }
}

void offer_clear(Offer *offer)
{
    DEVICE_SET_FOREACH(id, offer->ids) {
        device_lock_give_back(offer->locks[id]);
        descriptor_clear(&offer->locks[id]);
    }
    descriptor_clear(&offer->folder);
}

void offer_survey(Offer *offer)
{
    offer->roomy = offer->idle = 0;
    DEVICE_SET_FOREACH(id, offer->ids) {
        int room = device_lock_room(offer->locks[id]);
        if (room == WHOLE_DEVICE)
            offer->idle |= device_set_of(id);
        bool is_promised = room == WHOLE_DEVICE && device_lock_has_earlier(offer->locks[id], offer->ticket);
        if (room >= offer->share && !is_promised)
            offer->roomy |= device_set_of(id);
    }
}

static DeviceUser identify(int64_t pid)
{
    DeviceUser user = {.pid = pid};
    AUTO_BUFFER name = process_read_name((pid_t)pid);
    (void)snprintf(user.name, sizeof user.name, "%s", buffer_text(&name));
    return user;
}

static bool is_guest(const Offer *offer, const char *name)
{
    MESSAGE_FOREACH(pattern, offer->plan, PLAN_DEVICE_GUEST) {
        if (field_text(pattern) && fnmatch(field_text(pattern), name, 0) == 0)
            return true;
    }
    return false;
}

static void note_users(Offer *offer, int id, Bytes card)
{
    for (Bytes rest = card, field; message_has(rest, DEVICE_USER);
         (void)message_take(&rest, DEVICE_USER, &field)) {
        offer->users[id] = identify(message_number(rest, DEVICE_USER));
        if (!is_guest(offer, offer->users[id].name)) {
            offer->in_use |= device_set_of(id);
            return;
        }
    }
}

void offer_read_report(Offer *offer, Bytes report)
{
    offer->in_use = 0;
    MESSAGE_FOREACH(card, report, NODE_DEVICE) {
        DEVICE_SET_FOREACH(id, offer->ids) {
            if (strcmp(message_text(card, DEVICE_UUID), message_text(offer->devices[id], DEVICE_UUID)) == 0)
                note_users(offer, id, card);
        }
    }
}

DeviceSet offer_foreign(const Offer *offer)
{
    return offer->in_use & offer->idle;
}

DeviceSet offer_usable(const Offer *offer)
{
    return offer->roomy & ~offer_foreign(offer);
}

static DeviceSet choose(const Offer *offer)
{
    DeviceSet usable = offer_usable(offer);
    DeviceSet seat = (DeviceSet)message_number(offer->plan, PLAN_DEVICE_SEAT);
    if (device_set_size(seat & usable) == offer->count)
        return seat & usable;
    Closeness closeness = {0};
    DEVICE_SET_FOREACH(id, usable) {
        Bytes row = message_bytes(offer->devices[id], DEVICE_CLOSENESS);
        for (size_t other = 0; other < row.size && other < DEVICE_ID_LIMIT; other++)
            closeness.between[id][other] = row.data[other];
    }
    DeviceSet begun = usable & ~offer->idle;
    return device_set_choose(begun ? begun : usable, offer->count, &closeness);
}

DeviceSet offer_take(Offer *offer)
{
    DeviceSet chosen = choose(offer);
    bool is_whole = true;
    DEVICE_SET_FOREACH(id, chosen)
        is_whole = is_whole && device_lock_take(offer->locks[id], offer->share);
    if (is_whole)
        return chosen;
    DEVICE_SET_FOREACH(id, chosen)
        device_lock_give_back(offer->locks[id]);
    return 0;
}

/* One that needs several would keep devices idle for as long as a foreign process lives. */
void offer_join_line(const Offer *offer)
{
    DEVICE_SET_FOREACH(id, offer->count == 1 ? offer->ids : 0)
        device_lock_join_line(offer->locks[id], offer->ticket);
}

static char *explain_obstacle(const Offer *offer)
{
    int id = device_set_next(offer_foreign(offer), 0);
    if (id == DEVICE_ID_LIMIT)
        return text_format("other Stoker jobs have the rest");
    const DeviceUser *user = &offer->users[id];
    if (!*user->name)
        return text_format("GPU %d is in use without Stoker", id);
    return text_format("GPU %d is in use without Stoker, by %s (pid %" PRId64 ")", id, user->name, user->pid);
}

char *offer_explain_wait(const Offer *offer)
{
    AUTO_FREE char *obstacle = explain_obstacle(offer);
    return text_format("waiting for %ss (%d needed, %d free): %s", device_kind_name(offer->kind),
                       offer->count, device_set_size(offer_usable(offer)), obstacle);
}

char *device_set_text(DeviceSet set)
{
    AUTO_BUFFER text = {0};
    DEVICE_SET_FOREACH(id, set)
        buffer_print(&text, "%s%d", text.size > 0 ? "," : "", id);
    return text_format("%s", buffer_text(&text));
}
