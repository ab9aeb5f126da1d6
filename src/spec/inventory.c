#include "spec/inventory.h"

#include "wire/link.h"
#include "wire/message.h"

#define UUID_PREFIX "GPU-"
#define UUID_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-"

static const char *intern_clean(const char *text, const char *characters, char replacement)
{
    g_autofree char *clean = text ? g_strndup(text, DEVICE_MODEL_LIMIT) : NULL;
    return clean ? g_intern_string(g_strcanon(clean, characters, replacement)) : NULL;
}

static void add_discovered(Stock *stock, Bytes found)
{
    DEVICE_SET_FOREACH(id, device_set_of(message_number(found, DEVICE_ID))) {
        Device *device = &stock->devices[id];
        device->model = intern_clean(message_text(found, DEVICE_MODEL), DEVICE_MODEL_CHARACTERS, ' ');
        device->uuid = intern_clean(message_optional_text(found, DEVICE_UUID), UUID_CHARACTERS, '-');
        Bytes row = message_bytes(found, DEVICE_CLOSENESS);
        for (size_t other = 0; other < MIN(row.size, DEVICE_ID_LIMIT); other++)
            device->closeness[other] = row.data[other];
        stock->present |= device_set_of(id);
    }
}

/* What was found still counts if it includes every declared device. */
static void declare(Stock *stock, char **models)
{
    DeviceSet declared = device_set_of(g_strv_length(models)) - 1;
    if (declared & ~stock->present)
        *stock = (Stock){0};
    stock->present = declared;
    DEVICE_SET_FOREACH(id, declared)
        stock->devices[id].model = g_intern_string(models[id]);
}

/* An entry is the beginning of a UUID, or counts among the devices that are there. */
static DeviceSet find_named(const Stock *stock, const char *entry)
{
    gint64 position = -1;
    (void)g_ascii_string_to_signed(entry, 10, 0, DEVICE_ID_LIMIT, &position, NULL);
    DEVICE_SET_FOREACH(id, stock->present) {
        const char *uuid = stock->devices[id].uuid;
        if (position-- == 0 ||
            (uuid && g_str_has_prefix(entry, UUID_PREFIX) && g_str_has_prefix(uuid, entry)))
            return device_set_of(id);
    }
    return 0;
}

/* As in CUDA, the first entry that names no device ends the list. */
static DeviceSet apply_mask(const Stock *stock, const char *mask)
{
    DeviceSet visible = 0;
    g_auto(GStrv) entries = g_strsplit(mask, ",", DEVICE_ID_LIMIT + 1);
    for (char **entry = entries; *entry; entry++) {
        DeviceSet named = find_named(stock, g_strstrip(*entry));
        if (!named)
            break;
        visible |= named;
    }
    return visible;
}

Inventory *inventory_new(const CloudConfig *config, Bytes facts)
{
    g_autofree Inventory *inventory = g_new0(Inventory, 1);
    DeviceSet any = 0;
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        Stock *stock = &inventory->stocks[kind];
        MESSAGE_FOREACH(found, facts, NODE_DEVICE) {
            if (message_number(found, DEVICE_KIND) == kind)
                add_discovered(stock, found);
        }
        if (config->device_models[kind])
            declare(stock, config->device_models[kind]);
        const char *mask = message_optional_text(facts, kind == DEVICE_NPU ? NODE_NPU_MASK : NODE_GPU_MASK);
        stock->offered = mask ? apply_mask(stock, mask) : stock->present;
        any |= stock->present;
    }
    return any ? g_steal_pointer(&inventory) : NULL;
}
