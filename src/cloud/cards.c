#include "cloud/cards.h"

#include "spec/device_values.h"
#include "wire/link.h"
#include "wire/message.h"

typedef struct Candidate {
    Card card;
    const char *uuid;
    bool is_visible;
} Candidate;

static int list_declared(char **models, Candidate candidates[DEVICE_ID_LIMIT])
{
    int count = 0;
    for (; models[count]; count++)
        candidates[count] = (Candidate){{count, count, g_intern_string(models[count])}, .uuid = ""};
    return count;
}

static int list_discovered(Bytes facts, Candidate candidates[DEVICE_ID_LIMIT])
{
    int count = 0;
    MESSAGE_FOREACH(gpu, facts, NODE_GPU) {
        if (count == DEVICE_ID_LIMIT)
            break;
        g_autofree char *model = g_strndup(message_text(gpu, GPU_MODEL), DEVICE_MODEL_LIMIT);
        g_strcanon(model, DEVICE_MODEL_CHARACTERS, ' ');
        Card card = {count, message_number(gpu, GPU_POSITION), g_intern_string(model)};
        candidates[count++] = (Candidate){card, .uuid = message_text(gpu, GPU_UUID)};
    }
    return count;
}

/* An entry is an index or the beginning of a UUID. */
static Candidate *find_named(Candidate *candidates, int count, const char *entry)
{
    gint64 named = -1;
    (void)g_ascii_string_to_signed(entry, 10, 0, count, &named, NULL);
    for (int index = 0; index < count; index++) {
        if (index == named ||
            (g_str_has_prefix(entry, "GPU-") && g_str_has_prefix(candidates[index].uuid, entry)))
            return &candidates[index];
    }
    return NULL;
}

/* As in CUDA, the first entry that names no card ends the list. */
static void mark_visible(Candidate *candidates, int count, const char *setting)
{
    g_auto(GStrv) entries = g_strsplit(setting, ",", DEVICE_ID_LIMIT + 1);
    for (char **entry = entries; *entry; entry++) {
        Candidate *candidate = find_named(candidates, count, g_strstrip(*entry));
        if (!candidate)
            return;
        candidate->is_visible = true;
    }
}

GArray *cards_find(const CloudConfig *config, Bytes facts)
{
    Candidate candidates[DEVICE_ID_LIMIT];
    int count = config->device_models[DEVICE_GPU]
                    ? list_declared(config->device_models[DEVICE_GPU], candidates)
                    : list_discovered(facts, candidates);
    if (count == 0)
        return NULL;
    const char *setting = message_optional_text(facts, NODE_VISIBLE_GPUS);
    if (setting)
        mark_visible(candidates, count, setting);
    GArray *cards = g_array_new(false, false, sizeof(Card));
    for (int index = 0; index < count; index++) {
        if (!setting || candidates[index].is_visible)
            g_array_append_val(cards, candidates[index].card);
    }
    return cards;
}
