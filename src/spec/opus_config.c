#include "spec/opus_config.h"

#include "base/home.h"
#include "base/text.h"
#include "spec/cloud_config.h"

/* Takes the error. */
static void warn(Config *config, GError *error)
{
    g_ptr_array_add(config->warnings, g_strdup(error->message));
    g_error_free(error);
}

/* The keys that mean the same to Stoker. */
static const struct {
    const char *type;
    const char *theirs;
    const char *ours;
} translations[] = {
    {"slurm", "loginNode", "loginNode"},
    {"slurm", "env", "env"},
    {"kubernetes", "authConfig", "kubeconfig"},
    {"kubernetes", "group", "namespace"},
    {"kubernetes", "env", "env"},
};

static const Node *translate(Document *document, const Node *entry, const char *type)
{
    Node *cloud = document_add_node(document, NODE_MAP, entry->line);
    g_ptr_array_add(cloud->keys, document_add_text(document, "type", entry->line));
    g_ptr_array_add(cloud->values, document_add_text(document, type, entry->line));
    for (size_t index = 0; index < G_N_ELEMENTS(translations); index++) {
        const Node *value = node_member(entry, translations[index].theirs);
        if (!value || !g_str_equal(translations[index].type, type))
            continue;
        g_ptr_array_add(cloud->keys, document_add_text(document, translations[index].ours, value->line));
        g_ptr_array_add(cloud->values, (Node *)value);
    }
    return cloud;
}

static bool read_entry(Config *config, Document *document, const Node *name, const Node *entry,
                       GError **error)
{
    g_autoptr(GString) path = g_string_new("clouds");
    Cursor cursor = {.document = document, .path = path};
    (void)cursor_enter(&cursor, name);
    const Node *type = node_member(entry, "type");
    g_autoptr(GError) fault = NULL;
    g_autofree char *kind = g_ascii_strdown(type && type->text ? type->text : "", -1);
    if (!g_str_equal(kind, "slurm") && !g_str_equal(kind, "kubernetes"))
        error_set(&fault, ERROR_INVALID, "give it `type: slurm` or `type: kubernetes`");
    else if (cloud_config_read(config->clouds, name->text, translate(document, entry, kind), &cursor, &fault))
        return true;
    return document_fail(document, cursor.line, error, "%s: %s", path->str, fault->message);
}

static bool read_file(Config *config, GError **error)
{
    g_autofree char *path = opus_config_path();
    g_autoptr(Document) document = document_read_file(path, error);
    if (!document || node_is_empty(document->root))
        return document != NULL;
    const Node *clouds =
        document->root->kind == NODE_MAP ? node_member(document->root, "clouds") : document->root;
    if (node_is_empty(clouds))
        return true;
    if (clouds->kind != NODE_MAP || clouds->keys->len > CLOUD_COUNT_LIMIT)
        return document_fail(document, clouds->line, error, "expected `clouds`, with up to %d named entries",
                             CLOUD_COUNT_LIMIT);
    for (guint index = 0; index < clouds->keys->len; index++) {
        const Node *name = clouds->keys->pdata[index];
        GError *fault = NULL;
        if (!config_find_cloud(config, name->text) &&
            !read_entry(config, document, name, clouds->values->pdata[index], &fault))
            warn(config, fault);
    }
    return true;
}

void opus_add_clouds(Config *config)
{
    GError *fault = NULL;
    if (read_file(config, &fault) || error_is(fault, ERROR_NOT_FOUND))
        g_clear_error(&fault);
    else
        warn(config, fault);
}
