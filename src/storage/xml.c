#include "storage/xml.h"

#include "base/error.h"

enum {
    DEPTH_LIMIT = 16,
};

static json_t *innermost(const GPtrArray *open)
{
    return open->pdata[open->len - 1];
}

static void open_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *name,
                         const char **attributes G_GNUC_UNUSED, const char **values G_GNUC_UNUSED, void *data,
                         GError **error)
{
    GPtrArray *open = data;
    json_t *parent = innermost(open);
    if (!json_object_get(parent, name))
        json_object_set_new(parent, name, json_array());
    json_t *element = json_object();
    if (json_array_append_new(json_object_get(parent, name), element) < 0 || open->len > DEPTH_LIMIT)
        error_set(error, ERROR_INVALID, "an element is too deep, or has no valid name");
    else
        g_ptr_array_add(open, element);
}

static void close_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                          void *data, GError **error G_GNUC_UNUSED)
{
    GPtrArray *open = data;
    g_ptr_array_remove_index(open, open->len - 1);
}

static void take_text(GMarkupParseContext *context G_GNUC_UNUSED, const char *text, gsize length, void *open,
                      GError **error G_GNUC_UNUSED)
{
    json_object_set_new(innermost(open), "", json_stringn(text, length));
}

json_t *xml_read(Bytes bytes, const char *root)
{
    static const GMarkupParser parser = {
        .start_element = open_element, .end_element = close_element, .text = take_text};
    g_autoptr(json_t) document = json_object();
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_ptr_array_add(open, document);
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, open, NULL);
    if (bytes.size == 0 ||
        !g_markup_parse_context_parse(context, (const char *)bytes.data, (gssize)bytes.size, NULL) ||
        !g_markup_parse_context_end_parse(context, NULL))
        return NULL;
    return json_incref(json_array_get(json_object_get(document, root), 0));
}

const char *xml_text(const json_t *element, const char *name)
{
    return json_get_text(json_array_get(json_object_get(element, name), 0), "");
}
