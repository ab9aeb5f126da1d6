/* Documents: their nodes, their encodings, and the choice between the two parsers. */
#include "spec/document.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "spec/yaml_text.h"

static void node_free(void *pointer)
{
    Node *node = pointer;
    g_free(node->text);
    g_clear_pointer(&node->keys, g_ptr_array_unref);
    g_clear_pointer(&node->values, g_ptr_array_unref);
    g_free(node);
}

static Document *document_new(const char *source)
{
    Document *document = g_new0(Document, 1);
    document->source = text_escape(source);
    document->nodes = g_ptr_array_new_with_free_func(node_free);
    return document;
}

void document_free(Document *document)
{
    if (!document)
        return;
    g_free(document->source);
    g_free(document->folder);
    g_ptr_array_unref(document->nodes);
    g_free(document);
}

bool document_fail(const Document *document, size_t line, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (line == 0)
        error_set(error, ERROR_INVALID, "%s: %s", document->source, message);
    else
        error_set(error, ERROR_INVALID, "%s:%zu: %s", document->source, line, message);
    return error_locate(error, line, message);
}

const char *lookalike_advice(const char *text)
{
    if (strstr(text, "\u00a0") || strstr(text, "\u3000"))
        return "replace the no-break or full-width spaces with plain ones";
    return strstr(text, "\uff1a") ? "replace the full-width colon with ': '" : NULL;
}

bool node_is_empty(const Node *node)
{
    return !node || node->is_null || (node->kind == NODE_TEXT ? !*node->text : node->values->len == 0);
}

const Node *node_member(const Node *map, const char *key)
{
    for (size_t index = 0; map && map->kind == NODE_MAP && index < map->keys->len; index++) {
        const Node *candidate = map->keys->pdata[index];
        if (g_str_equal(candidate->text, key))
            return map->values->pdata[index];
    }
    return NULL;
}

Node *document_add_node(Document *document, NodeKind kind, size_t line)
{
    Node *node = g_new0(Node, 1);
    node->kind = kind;
    node->line = line;
    node->keys = kind == NODE_MAP ? g_ptr_array_new() : NULL;
    node->values = kind != NODE_TEXT ? g_ptr_array_new() : NULL;
    g_ptr_array_add(document->nodes, node);
    return node;
}

Node *document_add_text(Document *document, const char *unicode, size_t line)
{
    Node *node = document_add_node(document, NODE_TEXT, line);
    g_autoptr(json_t) string = json_string(unicode);
    node->text = string ? json_to_bytes(string) : g_utf8_make_valid(unicode, -1);
    return node;
}

static Node *scalar_from_json(Document *document, const json_t *value, GError **error)
{
    if (!json_is_string(value)) {
        g_autofree char *text = json_to_text(value);
        Node *node = document_add_text(document, text, 0);
        node->is_null = json_is_null(value);
        return node;
    }
    if (strlen(json_string_value(value)) != json_string_length(value)) {
        document_fail(document, 0, error, "a text holds a NUL character; remove it");
        return NULL;
    }
    return document_add_text(document, json_string_value(value), 0);
}

static Node *node_from_json(Document *document, const json_t *value, size_t depth, GError **error)
{
    if (depth >= DOCUMENT_DEPTH_LIMIT || document->nodes->len >= DOCUMENT_NODE_LIMIT) {
        document_fail(document, 0, error, "past the limits of %d values and %d levels of nesting",
                      DOCUMENT_NODE_LIMIT, DOCUMENT_DEPTH_LIMIT);
        return NULL;
    }
    if (!json_is_array(value) && !json_is_object(value))
        return scalar_from_json(document, value, error);

    Node *node = document_add_node(document, json_is_array(value) ? NODE_LIST : NODE_MAP, 0);
    size_t index;
    const char *key;
    json_t *member;
    json_array_foreach(value, index, member) {
        Node *child = node_from_json(document, member, depth + 1, error);
        if (!child)
            return NULL;
        g_ptr_array_add(node->values, child);
    }
    json_object_foreach((json_t *)value, key, member) {
        Node *child = node_from_json(document, member, depth + 1, error);
        if (!child)
            return NULL;
        g_ptr_array_add(node->keys, document_add_text(document, key, 0));
        g_ptr_array_add(node->values, child);
    }
    return node;
}

Document *document_from_json(const json_t *value, const char *source, GError **error)
{
    g_autoptr(Document) document = document_new(source);
    if (value && !(document->root = node_from_json(document, value, 0, error)))
        return NULL;
    return g_steal_pointer(&document);
}

static size_t line_at(const char *text, const char *position)
{
    size_t line = 1;
    for (; text < position; text++)
        line += *text == '\n';
    return line;
}

/* The text as UTF-8 with no byte order mark and no NUL. */
static char *decode(const Document *document, const char *bytes, size_t size, GError **error)
{
    g_autoptr(GString) text = text_decode(bytes, size);
    const char *end = NULL;
    if (!text)
        document_fail(document, 0, error, "this is not valid UTF-16; save the file as UTF-8");
    else if (!g_utf8_validate_len(text->str, text->len, &end))
        document_fail(document, line_at(text->str, end), error, "%s; save the file as UTF-8 text",
                      *end ? "this line is not valid UTF-8" : "this line holds a NUL byte");
    else
        return g_strdup(text->str);
    return NULL;
}

/* YAML folds these three as line ends, even inside quotes; in JSON they are ordinary characters. */
static bool has_unicode_line_end(const char *text)
{
    return strstr(text, "\xc2\x85") || strstr(text, "\xe2\x80\xa8") || strstr(text, "\xe2\x80\xa9");
}

/* YAML comes first even for JSON, because it keeps lines and the spelling of numbers. But libyaml refuses
 * some JSON, such as the pairs of \u escapes that Python writes for an emoji. */
static bool parse(Document *document, const char *text, GError **error)
{
    g_autoptr(GError) yaml_error = NULL;
    size_t yaml_line = 0;
    bool is_yaml = yaml_read(document, text, &yaml_line, &yaml_error);
    if (is_yaml && !has_unicode_line_end(text))
        return true;

    json_error_t problem;
    g_autoptr(json_t) value = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (value) {
        g_ptr_array_set_size(document->nodes, 0);
        document->root = node_from_json(document, value, 0, error);
        return document->root != NULL;
    }
    if (is_yaml)
        return true;
    /* The parser that got further has found the real fault. */
    if (text[strspn(text, " \t\r\n")] == '{' && problem.line > (int)yaml_line) {
        g_autofree char *shown = text_escape(problem.text);
        return document_fail(document, (size_t)problem.line, error, "this is not valid JSON: %s", shown);
    }
    g_propagate_error(error, g_steal_pointer(&yaml_error));
    return false;
}

/* A JSON object with spaces in the place of its // comments; NULL if the text is none, or has none. */
static char *without_comments(const char *text)
{
    g_autofree char *result = g_strdup(text);
    bool is_quoted = false;
    for (char *place = result; *place; place++) {
        if (is_quoted && *place == '\\' && place[1])
            place++;
        else if (*place == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted && g_str_has_prefix(place, "//"))
            memset(place, ' ', strcspn(place, "\r\n"));
    }
    bool is_object = result[strspn(result, " \t\r\n")] == '{';
    return is_object && !g_str_equal(result, text) ? g_steal_pointer(&result) : NULL;
}

/* In YAML's braces // is text, so comments go only if that leaves JSON, or if it is no YAML either way. */
static bool parse_with_comments(Document *document, const char *text, GError **error)
{
    g_autofree char *bare = without_comments(text);
    if (!bare)
        return parse(document, text, error);
    g_autoptr(json_t) value = json_loads(bare, 0, NULL);
    if (!value && parse(document, text, NULL))
        return true;
    document->root = NULL;
    return parse(document, bare, error);
}

static bool fill(Document *document, const char *text, size_t size, GError **error)
{
    g_autofree char *decoded = decode(document, text, size, error);
    return decoded && parse_with_comments(document, decoded, error);
}

Document *document_from_text(const char *text, size_t size, const char *source, GError **error)
{
    g_autoptr(Document) document = document_new(source);
    return fill(document, text, size, error) ? g_steal_pointer(&document) : NULL;
}

/* With links resolved, so that ".." means what it does to the system. A pipe has no folder of its own. */
static char *folder_of(const char *path)
{
    bool is_stream = g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
                     !g_file_test(path, G_FILE_TEST_IS_REGULAR);
    g_autofree char *folder = is_stream ? g_strdup(".") : g_path_get_dirname(path);
    char *resolved = realpath(folder, NULL);
    return resolved ? resolved : g_canonicalize_filename(folder, NULL);
}

/* Not through /dev/stdin, which cannot be opened if it is a socket or another user's pipe. */
static GString *read_standard_input(GError **error)
{
    g_autoptr(GString) text = g_string_set_size(g_string_new(NULL), DOCUMENT_SIZE_LIMIT + 1);
    g_string_truncate(text, fread(text->str, 1, text->len, stdin));
    if (ferror(stdin))
        error_set_errno(error, errno, "read standard input");
    else if (text->len > DOCUMENT_SIZE_LIMIT)
        error_set(error, ERROR_TOO_LARGE, "standard input is larger than the limit of %d KiB",
                  DOCUMENT_SIZE_LIMIT / 1024);
    else
        return g_steal_pointer(&text);
    return NULL;
}

static Document *read_file(const char *path, bool last_key_wins, GError **error)
{
    bool is_input = g_str_equal(path, "-");
    g_autoptr(GString) text =
        is_input ? read_standard_input(error) : file_read(path, DOCUMENT_SIZE_LIMIT, error);
    if (!text)
        return NULL;
    g_autoptr(Document) document = document_new(is_input ? "standard input" : path);
    document->folder = folder_of(path);
    document->last_key_wins = last_key_wins;
    return fill(document, text->str, text->len, error) ? g_steal_pointer(&document) : NULL;
}

Document *document_read_file(const char *path, GError **error)
{
    return read_file(path, false, error);
}

Document *document_read_file_with_repeats(const char *path, GError **error)
{
    return read_file(path, true, error);
}
