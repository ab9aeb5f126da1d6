/* From a model's device groups and `mpirun_ip` to the devices that its scripts will use. */
#include "base/text.h"
#include "spec/ascend/settings.h"

enum {
    DEVICE_LIMIT = 64,
    WHOLE_HOST = 8, /* from this count on the scripts ignore device groups */
};

void ascend_layout_clear(AscendLayout *layout)
{
    g_clear_pointer(&layout->hosts, g_strfreev);
    g_clear_pointer(&layout->devices, g_array_unref);
}

unsigned ascend_layout_rank_size(const AscendLayout *layout)
{
    return layout->devices->len * (layout->hosts ? g_strv_length(layout->hosts) : 1);
}

static GArray *first_devices(unsigned count)
{
    GArray *devices = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint id = 0; id < count; id++)
        g_array_append_val(devices, id);
    return devices;
}

/* NULL unless the text holds `count` different ids. */
static GArray *parse_devices(const char *text, const char *separators, unsigned count)
{
    g_autoptr(GArray) devices = g_array_new(FALSE, FALSE, sizeof(guint));
    g_auto(GStrv) words = g_strsplit_set(text, separators, -1);
    bool seen[DEVICE_LIMIT] = {0};
    for (char **word = words; *word; word++) {
        guint64 number = 0;
        if (!**word)
            continue;
        if (!g_ascii_string_to_unsigned(*word, 10, 0, DEVICE_LIMIT - 1, &number, NULL) || seen[number])
            return NULL;
        seen[number] = true;
        guint id = (guint)number;
        g_array_append_val(devices, id);
    }
    return devices->len == count ? g_steal_pointer(&devices) : NULL;
}

/* Some PyTorch models have keys of their own, one of them misspelt, with values such as npu:3 and 0,1. */
static GArray *devices_by_own_keys(const AscendSettings *settings, unsigned count)
{
    static const char *const single[] = {"device_single", "device", NULL};
    static const char *const several[] = {"device_group_multi", "device_group_mutli", "device_group", NULL};
    for (const char *const *key = count == 1 ? single : several; *key; key++) {
        const Node *node = ascend_setting(settings, *key);
        const char *colon = node ? strchr(node->text, ':') : NULL;
        GArray *devices = node ? parse_devices(colon ? colon + 1 : node->text, ", ", count) : NULL;
        if (devices)
            return devices;
    }
    return first_devices(count);
}

bool ascend_layout_of_host(const AscendSettings *settings, unsigned count, AscendLayout *ret_layout,
                           GError **error)
{
    g_autofree char *key = g_strdup_printf("device_group_%up", count);
    const Node *group = node_member(settings->section, key);
    /* A key without a value reaches the scripts as the device "None". */
    if (count >= WHOLE_HOST || !group || (node_is_empty(group) && !group->is_null)) {
        ret_layout->devices =
            count >= WHOLE_HOST ? first_devices(count) : devices_by_own_keys(settings, count);
        return true;
    }
    ret_layout->devices = group->text ? parse_devices(group->text, " \t\n", count) : NULL;
    if (ret_layout->devices)
        return true;
    g_autofree char *shown = text_excerpt(group->text ? group->text : "[...]");
    return document_fail(
        settings->document, group->line, error, "%s: expected %u %s from 0 to %d, not '%s'", key, count,
        count == 1 ? "device id" : "different device ids with spaces between them,", DEVICE_LIMIT - 1, shown);
}

/* Cuts the entry down to its host. Returns what is wrong with it, or NULL. */
static const char *parse_entry(char *entry, guint64 *ret_count)
{
    char *colon = strchr(entry, ':');
    if (!colon || !g_ascii_isalnum(*entry) ||
        entry + strspn(entry, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.") != colon)
        return "is not ADDRESS:COUNT; write the entries so, with commas between them";
    *colon = '\0';
    if (!g_ascii_string_to_unsigned(colon + 1, 10, 1, DEVICE_LIMIT, ret_count, NULL) ||
        (*ret_count & (*ret_count - 1)) != 0)
        return "has a count that is no power of two; give 1, 2, 4, 8, 16, 32 or 64";
    return NULL;
}

bool ascend_layout_of_cluster(const AscendSettings *settings, AscendLayout *ret_layout, GError **error)
{
    const Node *list = ascend_setting(settings, "mpirun_ip");
    if (!list)
        return document_fail(settings->document, settings->section->line, error,
                             "%s: a cluster needs `mpirun_ip: ADDRESS:COUNT,ADDRESS:COUNT`; add it",
                             settings->section_name);
    g_auto(GStrv) entries = g_strsplit(list->text, ",", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GStrvBuilder) hosts = g_strv_builder_new();
    guint64 first_count = 0;
    for (char **entry = entries; *entry; entry++) {
        if (!*g_strstrip(*entry) && first_count > 0)
            continue;
        g_autofree char *shown = text_excerpt(*entry);
        guint64 count = 0;
        const char *fault = parse_entry(*entry, &count);
        if (!fault && first_count > 0 && count != first_count)
            fault = "has another count than the first; give every host the same";
        if (!fault && !g_hash_table_add(seen, *entry))
            fault = "repeats a host; name each once";
        if (fault)
            return document_fail(settings->document, list->line, error, "mpirun_ip: '%s' %s", shown, fault);
        first_count = count;
        g_strv_builder_add(hosts, *entry);
    }
    ret_layout->hosts = g_strv_builder_end(hosts);
    ret_layout->devices = first_devices((unsigned)first_count);
    return true;
}
