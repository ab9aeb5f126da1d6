#include "spec/plan_devices.h"

#include "base/units.h"
#include "spec/plan_values.h"

#define IDS_VARIABLE "STOKER_DEVICES"
#define SHARE_VARIABLE "STOKER_GPU_SHARE"

enum {
    /* Of its share, what JAX may take at its start. The rest is for CUDA itself. */
    PREALLOCATED_PERCENT = 75,
};

/* These compute on a card that is otherwise idle. The kernel keeps 15 characters of a name. */
static const char *const usual_guests[] = {"gnome-remote-de", "nvidia-cuda-mps", NULL};

static void suggest(const PlanInput *input, const char *name, const char *text, Buffer *plan)
{
    if (!g_environ_getenv(input->spec->env, name) && !g_environ_getenv(input->cloud->env, name) &&
        !g_environ_getenv((char **)input->inherited, name))
        plan_set_text(plan, PLAN_VARIABLE, name, text);
}

/* JAX and TensorFlow would each take most of the card's memory at once. */
static void describe_share(const PlanInput *input, int64_t share, Buffer *plan)
{
    g_autofree char *fraction = cores_format(share);
    plan_set_text(plan, PLAN_VARIABLE, SHARE_VARIABLE, fraction);
    if (share == WHOLE_DEVICE)
        return;
    g_autofree char *preallocated = cores_format(MAX(share * PREALLOCATED_PERCENT / 100, 1));
    suggest(input, "XLA_PYTHON_CLIENT_MEM_FRACTION", preallocated, plan);
    suggest(input, "TF_FORCE_GPU_ALLOW_GROWTH", "true", plan);
}

static void add_guests(const char *const *patterns, Buffer *plan)
{
    for (; patterns && *patterns; patterns++)
        message_add_text(plan, PLAN_DEVICE_GUEST, *patterns);
}

static void add_offer(const CloudConfig *cloud, const Stock *stock, DeviceSet ids, Buffer *plan)
{
    message_add_text(plan, PLAN_DEVICE_LOCKS, gpu_lock_folder(cloud));
    add_guests(usual_guests, plan);
    add_guests((const char *const *)cloud->gpu_guests, plan);
    DEVICE_SET_FOREACH(id, ids) {
        const Device *device = &stock->devices[id];
        size_t field = message_begin(plan, PLAN_DEVICE);
        message_add_number(plan, DEVICE_ID, id);
        message_add_text(plan, DEVICE_UUID, device->uuid);
        message_add_bytes(plan, DEVICE_CLOSENESS, (Bytes){device->closeness, sizeof device->closeness});
        message_end(plan, field);
    }
}

/* Those that the task names, or all of the model that the queue chose. */
static DeviceSet find_candidates(const PlanInput *input, const Stock *stock)
{
    DeviceSet named = job_spec_devices(input->spec)->ids;
    DeviceSet alike = 0;
    DEVICE_SET_FOREACH(id, stock->offered) {
        if (g_strcmp0(stock->devices[id].model, input->device_model) == 0)
            alike |= device_set_of(id);
    }
    return named ? named & stock->offered : alike;
}

static void add_choice(const PlanInput *input, DeviceKind kind, Buffer *plan)
{
    static const Stock nothing;
    const Stock *stock = input->inventory ? &input->inventory->stocks[kind] : &nothing;
    int64_t share = MIN(job_spec_devices(input->spec)->milli, WHOLE_DEVICE);
    message_add_number(plan, PLAN_DEVICE_SHARE, share);
    message_add_number(plan, PLAN_DEVICE_SEAT, (int64_t)input->seat);
    add_offer(input->cloud, stock, find_candidates(input, stock), plan);
    if (kind != DEVICE_GPU)
        return;
    plan_set_text(plan, PLAN_VARIABLE, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    describe_share(input, share, plan);
}

void plan_offer_all_gpus(const CloudConfig *cloud, const Inventory *inventory, Buffer *plan)
{
    const Stock *stock = &inventory->stocks[DEVICE_GPU];
    add_offer(cloud, stock, stock->offered, plan);
}

void plan_add_devices(const PlanInput *input, Buffer *plan)
{
    for (DeviceKind kind = 0; input->inventory && kind < DEVICE_KIND_COUNT; kind++) {
        if (input->inventory->stocks[kind].present)
            plan_set_text(plan, PLAN_VARIABLE, device_mask_variable(kind), "");
    }
    DeviceKind kind = job_spec_device_kind(input->spec);
    int count = device_request_count(job_spec_devices(input->spec));
    if (count == 0 && !input->scheduler)
        return;
    message_add_number(plan, PLAN_DEVICE_KIND, kind);
    message_add_number(plan, PLAN_DEVICE_COUNT, count);
    plan_set_reference(plan, PLAN_VARIABLE, device_mask_variable(kind), VALUE_DEVICE_MASK, OWN_TASK, 0);
    plan_set_reference(plan, PLAN_VARIABLE, IDS_VARIABLE, VALUE_DEVICE_IDS, OWN_TASK, 0);
    if (!input->scheduler)
        add_choice(input, kind, plan);
}

const char *gpu_lock_folder(const CloudConfig *cloud)
{
    return cloud->gpu_locks ? cloud->gpu_locks : "/tmp/stoker-gpus";
}
