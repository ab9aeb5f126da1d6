/* Builds the tree from libyaml's events rather than with its loader, which has no limits and takes a key
 * twice.
 */
#include "spec/yaml_text.h"

#include <yaml.h>

#include "base/text.h"

enum {
    BYTES_PER_WEIGHT = 100, /* a long text weighs as much as several nodes */
    LINES_TO_BLAME = 3,
};

typedef struct Anchor {
    Node *node;
    size_t weight;
} Anchor;

typedef struct Reader {
    Document *document;
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t line;
    GHashTable *anchors; /* a name's Anchor, once its node is complete, so that no node holds itself */
    size_t weight;       /* nodes so far, with aliases expanded */
} Reader;

static Node *read_node(Reader *reader, size_t depth, GError **error);

static bool spells_null(const char *text)
{
    return g_strv_contains((const char *const[]){"", "~", "null", "Null", "NULL", NULL}, text);
}

/* Pasted text often causes a fault that shows only a line or two later, so the lines before it count too. */
static const char *pasting_advice(const char *text, size_t fault_line)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", (int)fault_line + 1);
    const char *advice = NULL;
    for (size_t index = 0; index < fault_line && lines[index]; index++) {
        char *line = g_strchug(lines[index]);
        if (index + LINES_TO_BLAME < fault_line || *line == '#')
            continue;
        if (g_str_has_prefix(line, "```"))
            return "remove the Markdown fence (```)";
        if (g_str_has_prefix(line, "//"))
            return "begin a comment with #, not //";
        char *value = strstr(line, ": ");
        if (value)
            *value = '\0';
        advice = advice ? advice : lookalike_advice(line);
    }
    return advice;
}

static const char *syntax_advice(const Reader *reader)
{
    const char *problem = reader->parser.problem;
    const char *position = reader->text;
    for (size_t count = reader->parser.problem_mark.index; count > 0 && *position; count--)
        position = g_utf8_next_char(position);
    if (reader->parser.error == YAML_READER_ERROR)
        return "remove it, or write it as an escape inside double quotes";
    if (*position == '\t' || strstr(problem, "tab character"))
        return "indent with spaces, not tabs";
    if (strstr(problem, "escape"))
        return "inside double quotes write a backslash as \\\\, or use single quotes";
    const char *advice = pasting_advice(reader->text, reader->line);
    if (advice)
        return advice;
    if (!*position)
        return "close the quote or bracket, or add the missing colon";
    return "check the indentation, and quote a value that holds ': ' or begins with punctuation";
}

static bool fail_on_syntax(Reader *reader, GError **error)
{
    const yaml_parser_t *parser = &reader->parser;
    reader->line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) {
        for (size_t offset = 0; offset < parser->problem_offset && reader->text[offset]; offset++)
            reader->line += reader->text[offset] == '\n';
    }
    g_autofree char *context = NULL;
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        context = g_strdup_printf(" %s from line %zu", parser->context, parser->context_mark.line + 1);
    return document_fail(reader->document, reader->line, error, "%s%s; %s", parser->problem,
                         context ? context : "", syntax_advice(reader));
}

static bool advance(Reader *reader, GError **error)
{
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event))
        return fail_on_syntax(reader, error);
    reader->line = reader->event.start_mark.line + 1;
    return true;
}

/* A tag of the user's own would be dropped without a word, and with it the "!" of `run: ! grep ...`. */
static bool check_tag(Reader *reader, const yaml_char_t *tag, GError **error)
{
    const char *name = (const char *)tag;
    if (!name || (g_str_has_prefix(name, "tag:yaml.org,2002:") && !g_str_has_suffix(name, ":binary")))
        return true;
    return document_fail(reader->document, reader->line, error,
                         "YAML tags are not supported; quote a value that begins with '!'");
}

static Node *read_scalar(Reader *reader, GError **error)
{
    const yaml_event_t *event = &reader->event;
    const char *text = (const char *)event->data.scalar.value;
    if (!check_tag(reader, event->data.scalar.tag, error))
        return NULL;
    if (strlen(text) != event->data.scalar.length) {
        document_fail(reader->document, reader->line, error, "a text holds a NUL character; remove it");
        return NULL;
    }
    Node *node = document_add_text(reader->document, text, reader->line);
    reader->weight += event->data.scalar.length / BYTES_PER_WEIGHT;
    node->is_plain = event->data.scalar.plain_implicit;
    node->is_null = node->is_plain && spells_null(text);
    return node;
}

static Node *read_alias(Reader *reader, GError **error)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const Anchor *anchor = g_hash_table_lookup(reader->anchors, name);
    if (!anchor) {
        g_autofree char *shown = text_excerpt(name);
        document_fail(reader->document, reader->line, error,
                      "no anchor &%s comes before this; quote a value that begins with '*'", shown);
        return NULL;
    }
    reader->weight += anchor->weight;
    return anchor->node;
}

static Node *read_list(Reader *reader, size_t depth, GError **error)
{
    Node *list = document_add_node(reader->document, NODE_LIST, reader->line);
    if (!check_tag(reader, reader->event.data.sequence_start.tag, error))
        return NULL;
    while (advance(reader, error)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return list;
        Node *item = read_node(reader, depth + 1, error);
        if (!item)
            return NULL;
        g_ptr_array_add(list->values, item);
    }
    return NULL;
}

/* `seen` maps the text of each key so far to its node. */
static bool read_member(Reader *reader, Node *map, GHashTable *seen, size_t depth, GError **error)
{
    size_t line = reader->line;
    Node *key = read_node(reader, depth + 1, error);
    if (!key)
        return false;
    if (key->kind != NODE_TEXT)
        return document_fail(reader->document, line, error,
                             "a key must be text; quote a value that begins with '{' or '['");
    const Node *earlier = g_hash_table_lookup(seen, key->text);
    unsigned position;
    if (earlier && reader->document->last_key_wins && g_ptr_array_find(map->keys, earlier, &position)) {
        g_ptr_array_remove_index(map->keys, position);
        g_ptr_array_remove_index(map->values, position);
    } else if (earlier) {
        g_autofree char *shown = text_excerpt(key->text);
        return document_fail(reader->document, line, error,
                             "%s: already set on line %zu; remove one of the two", shown, earlier->line);
    }
    Node *value = advance(reader, error) ? read_node(reader, depth + 1, error) : NULL;
    if (!value)
        return false;
    g_hash_table_insert(seen, key->text, key);
    g_ptr_array_add(map->keys, key);
    g_ptr_array_add(map->values, value);
    return true;
}

/* Replaces the key "<<" by the members of the maps that it names. The map's own keys win, then the first. */
static bool merge(Reader *reader, Node *map, GHashTable *seen, GError **error)
{
    Node *key = g_hash_table_lookup(seen, "<<");
    unsigned position;
    if (!key || !g_ptr_array_find(map->keys, key, &position))
        return true;
    g_ptr_array_remove_index(map->keys, position);
    const Node *value = g_ptr_array_remove_index(map->values, position);
    bool several = value->kind == NODE_LIST;
    for (size_t count = 0; count < (several ? value->values->len : 1); count++) {
        const Node *source = several ? value->values->pdata[count] : value;
        if (source->kind != NODE_MAP)
            return document_fail(reader->document, key->line, error, "<<: give a mapping or a list of them");
        for (size_t index = 0; index < source->keys->len; index++) {
            Node *merged = source->keys->pdata[index];
            if (g_hash_table_insert(seen, merged->text, merged)) {
                g_ptr_array_add(map->keys, merged);
                g_ptr_array_add(map->values, source->values->pdata[index]);
            }
        }
    }
    return true;
}

static Node *read_map(Reader *reader, size_t depth, GError **error)
{
    Node *map = document_add_node(reader->document, NODE_MAP, reader->line);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    if (!check_tag(reader, reader->event.data.mapping_start.tag, error))
        return NULL;
    while (advance(reader, error)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return merge(reader, map, seen, error) ? map : NULL;
        if (!read_member(reader, map, seen, depth, error))
            return NULL;
    }
    return NULL;
}

/* Reads the node that begins with the present event. */
static Node *read_node(Reader *reader, size_t depth, GError **error)
{
    if (depth >= DOCUMENT_DEPTH_LIMIT || reader->weight >= DOCUMENT_NODE_LIMIT) {
        document_fail(reader->document, reader->line, error,
                      "past the limits of %d values, with aliases expanded, and %d levels of nesting",
                      DOCUMENT_NODE_LIMIT, DOCUMENT_DEPTH_LIMIT);
        return NULL;
    }
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, error);

    size_t weight_before = reader->weight++;
    g_autofree char *name = NULL;
    Node *node;
    if (event->type == YAML_SCALAR_EVENT) {
        name = g_strdup((const char *)event->data.scalar.anchor);
        node = read_scalar(reader, error);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        name = g_strdup((const char *)event->data.sequence_start.anchor);
        node = read_list(reader, depth, error);
    } else {
        name = g_strdup((const char *)event->data.mapping_start.anchor);
        node = read_map(reader, depth, error);
    }
    if (node && name) {
        Anchor anchor = {.node = node, .weight = reader->weight - weight_before};
        g_hash_table_insert(reader->anchors, g_steal_pointer(&name), g_memdup2(&anchor, sizeof anchor));
    }
    return node;
}

/* Empty documents, as a stray "---" makes, do not count. */
static bool read_stream(Reader *reader, GError **error)
{
    while (advance(reader, error)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        size_t line = reader->line;
        Node *root = advance(reader, error) ? read_node(reader, 0, error) : NULL;
        if (!root)
            return false;
        if (root->is_null)
            continue;
        if (reader->document->root)
            return document_fail(reader->document, line, error,
                                 "a second document begins here; put each in a file of its own");
        reader->document->root = root;
    }
    return false;
}

bool yaml_read(Document *document, const char *text, size_t *ret_line, GError **error)
{
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Reader reader = {.document = document, .text = text, .anchors = anchors};
    if (!yaml_parser_initialize(&reader.parser))
        g_error("out of memory");
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
    bool succeeded = read_stream(&reader, error);
    *ret_line = reader.line;
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return succeeded;
}

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, (int)strlen(text), style);
}

static int add_string(yaml_document_t *document, const char *text)
{
    if (spells_null(text))
        return add_scalar(document, text, YAML_SINGLE_QUOTED_SCALAR_STYLE);
    /* libyaml falls back to quotes wherever the style asked for would change the text. */
    return add_scalar(document, text, strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

static int add_value(yaml_document_t *document, const json_t *value)
{
    json_t *member;
    if (json_is_object(value)) {
        int map = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
        const char *key;
        json_object_foreach((json_t *)value, key, member)
            yaml_document_append_mapping_pair(document, map, add_string(document, key),
                                              add_value(document, member));
        return map;
    }
    if (json_is_array(value)) {
        int list = yaml_document_add_sequence(document, NULL, YAML_FLOW_SEQUENCE_STYLE);
        size_t index;
        json_array_foreach(value, index, member)
            yaml_document_append_sequence_item(document, list, add_value(document, member));
        return list;
    }
    if (json_is_string(value))
        return add_string(document, json_string_value(value));
    g_autofree char *text = json_to_text(value);
    return add_scalar(document, text, YAML_PLAIN_SCALAR_STYLE);
}

static int append_output(void *text, unsigned char *data, size_t size)
{
    g_string_append_len(text, (const char *)data, (gssize)size);
    return 1;
}

char *yaml_write(const json_t *value)
{
    GString *text = g_string_new(NULL);
    yaml_document_t document;
    yaml_emitter_t emitter;
    if (!yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1) || !yaml_emitter_initialize(&emitter))
        g_error("out of memory");
    add_value(&document, value);
    yaml_emitter_set_output(&emitter, append_output, text);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    if (!yaml_emitter_dump(&emitter, &document) || !yaml_emitter_flush(&emitter))
        g_error("out of memory");
    yaml_emitter_delete(&emitter);
    return g_string_free(text, FALSE);
}
