#include "spec/plan_devices.h"

#include <inttypes.h>

#include "wire/message.h"
#include "wire/plan.h"

static void add_variable(Buffer *plan, const char *literal, ValuePart reference)
{
    size_t value = message_begin(plan, PLAN_VARIABLE);
    message_add_text(plan, VALUE_LITERAL, literal);
    if (reference)
        message_add_bytes(plan, reference, bytes_of_text(""));
    message_end(plan, value);
}

void plan_add_devices(const PlanInput *input, Buffer *plan)
{
    if (!input->assigns_gpus)
        return;
    add_variable(plan, PLAN_GPUS_VARIABLE "=", device_request_count(&input->spec->gpu) > 0 ? VALUE_GPUS : 0);
    if (device_request_count(&input->spec->gpu) == 0)
        return;
    add_variable(plan, "CUDA_DEVICE_ORDER=PCI_BUS_ID", 0);
    message_add_number(plan, PLAN_GPU_COUNT, device_request_count(&input->spec->gpu));
    message_add_text(plan, PLAN_GPU_LOCKS, gpu_lock_folder(input->cloud));
    for (guint number = 0; input->cards && number < input->cards->len; number++) {
        const Card *card = &g_array_index(input->cards, Card, number);
        if (g_strcmp0(card->model, input->gpu_model) != 0)
            continue;
        g_autofree char *index = g_strdup_printf("%" PRId64, card->index);
        g_autofree char *lock = g_strdup_printf("nvidia-%" PRId64, card->position);
        size_t field = message_begin(plan, PLAN_GPU);
        message_add_text(plan, CARD_INDEX, index);
        message_add_text(plan, CARD_LOCK, lock);
        message_end(plan, field);
    }
}

const char *gpu_lock_folder(const CloudConfig *cloud)
{
    return cloud->gpu_locks ? cloud->gpu_locks : "/tmp/stoker-gpus";
}
