#include "runner/task/devices.h"

#include <stdlib.h>
#include <string.h>

#include "runner/devices/ascend.h"
#include "runner/devices/nvidia.h"
#include "runner/devices/offer.h"
#include "runner/system/files.h"
#include "runner/task/container.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    /* No event tells that one of several locks has come free, or that a foreign process has left a card. */
    RETRY_INTERVAL = 200 * MILLISECOND,
    PROBE_INTERVAL = 2 * SECOND,
};

static struct {
    Supervisor *supervisor; /* NULL for a task without devices */
    void (*taken)(Supervisor *supervisor);
    Offer offer;
    Timer retry;
    Source probe;
    Buffer report;
    int64_t next_probe;
    char *reason; /* for waiting, as last announced */

    Buffer held;
    char *ids;
    char *mask;
} devices;

static DeviceSet first_ids(int count)
{
    return device_set_of(count) - 1;
}

/* The runtime counts only the NPUs that it can open. */
static DeviceSet logical_ids(DeviceSet ids, DeviceSet present)
{
    if (ids & ~present)
        return ids;
    DeviceSet logical = 0;
    DEVICE_SET_FOREACH(id, ids)
        logical |= device_set_of(device_set_size(present & first_ids(id)));
    return logical;
}

static char *make_mask(const Offer *offer, DeviceSet ids)
{
    if (offer->kind == DEVICE_NPU)
        return device_set_text(logical_ids(ids, ascend_find()));
    AUTO_BUFFER mask = {0};
    DEVICE_SET_FOREACH(id, ids) {
        const char *uuid = message_optional_text(offer->devices[id], DEVICE_UUID);
        if (!uuid)
            return device_set_text(ids);
        buffer_append(&mask, ",", mask.size > 0);
        buffer_append(&mask, uuid, strlen(uuid));
    }
    return text_format("%s", buffer_text(&mask));
}

/* Takes over the mask. */
static void hold(DeviceSet ids, char *mask)
{
    const Offer *offer = &devices.offer;
    devices.ids = device_set_text(ids);
    devices.mask = mask;
    DEVICE_SET_FOREACH(id, ids) {
        AUTO_FREE char *address = offer->kind == DEVICE_NPU ? ascend_address(id) : NULL;
        size_t device = message_begin(&devices.held, PLAN_DEVICE);
        message_add_number(&devices.held, DEVICE_ID, id);
        message_add_text(&devices.held, DEVICE_UUID, message_optional_text(offer->devices[id], DEVICE_UUID));
        message_add_text(&devices.held, DEVICE_ADDRESS, address);
        message_end(&devices.held, device);
    }
}

/* Empty unless the text is a list of numbers. */
static DeviceSet parse_ids(const char *text)
{
    DeviceSet ids = 0;
    for (char *end; text && *text; text = end + (*end == ',')) {
        ids |= device_set_of(strtol(text, &end, 10));
        if (end == text)
            return 0;
    }
    return ids;
}

/* A scheduler that sets no mask hides the other devices instead. */
static void adopt_assignment(const Offer *offer)
{
    const char *mask = getenv(device_mask_variable(offer->kind));
    DeviceSet ids = parse_ids(mask);
    DeviceSet present = offer->kind == DEVICE_NPU ? ascend_find() : 0;
    if (!ids || device_set_size(present) == offer->count)
        ids = present ? present : first_ids(offer->count);
    hold(ids, mask ? text_format("%s", mask) : make_mask(offer, ids));
}

static void keep(Offer *offer, DeviceSet ids)
{
    offer_settle(offer, ids);
    if (offer->kind == DEVICE_NPU && is_contained(offer->plan))
        ascend_remove_others(ids);
    hold(ids, make_mask(offer, ids));
    AUTO_FREE char *text =
        text_format("took %s%s%s %s", offer->share < WHOLE_DEVICE ? "a part of " : "",
                    device_kind_name(offer->kind), offer->count > 1 ? "s" : "", devices.ids);
    AUTO_BUFFER record = record_new(RECORD_STEP, text);
    message_add_number(&record, STEP_DEVICES, (int64_t)ids);
    records_add(&devices.supervisor->records, &record);
    devices.taken(devices.supervisor);
}

static void wait_for_more(const Offer *offer)
{
    Supervisor *supervisor = devices.supervisor;
    offer_join_line(offer);
    char *reason = offer_explain_wait(offer);
    if (!devices.reason || strcmp(reason, devices.reason) != 0)
        logs_announce(&supervisor->logs, RECORD_STEP, reason);
    free(devices.reason);
    devices.reason = reason;
    timer_start(&supervisor->loop, &devices.retry, RETRY_INTERVAL);
}

/* Another task may be quicker, and then what is left is looked at again. */
static void take_or_wait(Offer *offer)
{
    for (int tries = 0; tries < DEVICE_ID_LIMIT; tries++) {
        offer_survey(offer);
        if (device_set_size(offer_usable(offer)) < offer->count)
            break;
        DeviceSet ids = offer_take(offer);
        if (ids) {
            keep(offer, ids);
            return;
        }
    }
    wait_for_more(offer);
}

static void on_report(void *offer, uint32_t events)
{
    (void)events;
    if (nvidia_probe_read(devices.probe.descriptor, &devices.report))
        return;
    loop_close(&devices.supervisor->loop, &devices.probe);
    offer_read_report(offer, buffer_bytes(&devices.report));
    buffer_clear(&devices.report);
    devices.next_probe = monotonic_time() + PROBE_INTERVAL;
    if (devices.supervisor->phase == PHASE_STEPS)
        take_or_wait(offer);
}

static bool start_probe(void)
{
    pid_t pid = 0;
    devices.probe.descriptor = nvidia_probe_start(false, &pid);
    if (devices.probe.descriptor >= 0 && !loop_watch(&devices.supervisor->loop, &devices.probe, EPOLLIN))
        descriptor_clear(&devices.probe.descriptor);
    return devices.probe.descriptor >= 0;
}

/* Cards are taken only on a fresh report; one is also due now and then while an old one says no. */
static void look(void *context)
{
    Offer *offer = context;
    if (devices.supervisor->phase != PHASE_STEPS)
        return;
    if (!message_has(message_bytes(offer->plan, PLAN_DEVICE), DEVICE_UUID)) {
        take_or_wait(offer);
        return;
    }
    offer_survey(offer);
    DeviceSet hoped_for = monotonic_time() < devices.next_probe ? offer_usable(offer) : offer->roomy;
    if (device_set_size(hoped_for) < offer->count)
        wait_for_more(offer);
    else if (!start_probe())
        take_or_wait(offer);
}

void devices_take(Supervisor *supervisor, void (*taken)(Supervisor *supervisor))
{
    Offer *offer = &devices.offer;
    if (!message_has(supervisor->plan, PLAN_DEVICE_KIND)) {
        taken(supervisor);
        return;
    }
    offer_init(offer, supervisor->plan);
    devices.supervisor = supervisor;
    devices.taken = taken;
    devices.retry = (Timer){.handler = look, .context = offer};
    devices.probe = (Source){.descriptor = -1, .handler = on_report, .context = offer};
    Failure failure;
    if (!message_has(supervisor->plan, PLAN_DEVICE_LOCKS)) {
        adopt_assignment(offer);
        taken(supervisor);
    } else if (offer_open_locks(offer, &failure)) {
        look(offer);
    } else {
        ending_begin(supervisor, END_START_FAILED, (ExitStatus){0}, failure.text);
    }
}

void devices_release(void)
{
    if (!devices.supervisor)
        return;
    timer_stop(&devices.supervisor->loop, &devices.retry);
    loop_close(&devices.supervisor->loop, &devices.probe);
    offer_clear(&devices.offer);
    buffer_clear(&devices.report);
    buffer_clear(&devices.held);
    memory_clear(&devices.reason);
    memory_clear(&devices.ids);
    memory_clear(&devices.mask);
    devices.supervisor = NULL;
}

Bytes devices_held(void)
{
    return buffer_bytes(&devices.held);
}

const char *devices_ids(void)
{
    return devices.ids ? devices.ids : "";
}

const char *devices_mask(void)
{
    return devices.mask ? devices.mask : "";
}
