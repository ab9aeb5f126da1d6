#include "spec/pages_config.h"

#include "spec/values.h"

enum {
    DEFAULT_LINK_TIME = 10 * 60 * 1000,
};

static bool read_domain(const Value *value, GError **error)
{
    if (!word_type.read(value, error))
        return false;
    char **field = value->field;
    g_autofree char *typed = *field;
    *field = g_ascii_strdown(g_str_has_prefix(typed, "*.") ? typed + 2 : typed, -1);
    return g_regex_match_simple("^([a-z0-9-]+\\.)*[a-z][a-z0-9-]*(:[1-9][0-9]{0,4})?$", *field, 0, 0) ||
           error_set(error, ERROR_INVALID, "write it as pages.example.org, or with a port after a colon");
}

static bool read_ports(const Value *value, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(value->node->kind == NODE_TEXT ? value->node->text : "", "-", 2);
    guint64 first = 0;
    guint64 last = 0;
    if (g_strv_length(ends) < 2 ||
        !g_ascii_string_to_unsigned(g_strstrip(ends[0]), 10, 1, G_MAXUINT16, &first, NULL) ||
        !g_ascii_string_to_unsigned(g_strstrip(ends[1]), 10, first, G_MAXUINT16, &last, NULL))
        return error_set(error, ERROR_INVALID, "write the first and the last port, as in 8500-8599");
    *(PortRange *)value->field = (PortRange){(int)first, (int)last};
    return true;
}

static json_t *write_ports(const void *field)
{
    const PortRange *ports = field;
    return ports->first ? json_sprintf("%d-%d", ports->first, ports->last) : NULL;
}

static void clear_ports(void *field)
{
    *(PortRange *)field = (PortRange){0};
}

static const ValueType domain_type = {
    .read = read_domain, .write = text_field_write, .clear = text_field_clear};
const ValueType port_range_type = {.read = read_ports, .write = write_ports, .clear = clear_ports};

const Key pages_keys[] = {
    {"domain", &domain_type, .offset = offsetof(PagesConfig, domain)},
    {"listen", &listen_type, .offset = offsetof(PagesConfig, listen)},
    {"tls", .offset = offsetof(PagesConfig, tls), .members = tls_keys},
    {"ports", &port_range_type, .offset = offsetof(PagesConfig, ports)},
    {"link_time", &duration_type, .offset = offsetof(PagesConfig, link_time)},
    {0},
};

static const char *find_fault(const PagesConfig *pages)
{
    if (!pages->domain != !pages->listen)
        return "`domain` and `listen` go together; give both, or neither for a port for each page";
    if (pages->domain && pages->ports.first)
        return "with `domain` all pages share one port; remove `ports`";
    if (!pages->tls.certificate != !pages->tls.key)
        return "give `tls` both `certificate` and `key`";
    return NULL;
}

bool pages_config_finish(PagesConfig *pages, const Document *document, GError **error)
{
    if (pages->link_time <= 0)
        pages->link_time = DEFAULT_LINK_TIME;
    const char *fault = find_fault(pages);
    return !fault ||
           document_fail(document, node_member(document->root, "pages")->line, error, "pages: %s", fault);
}
