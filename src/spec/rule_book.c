#include "spec/rule_book.h"

#include <signal.h>

#include "base/failure_kinds.h"
#include "base/text.h"
#include "spec/job_spec.h"
#include "spec/values.h"

enum {
    LIST_LIMIT = 1000,
    TEXT_LIMIT = 2000, /* bytes */
    LINES_AFTER_LIMIT = 1000,
};

typedef struct Section {
    RuleBook book;
    char *file;
} Section;

/* Values */

static Pattern *compile(const Node *node, GError **error)
{
    if (!node_expect(node, NODE_TEXT, "a regular expression", error))
        return NULL;
    /* A block scalar ends with one, and no line does. */
    g_autofree char *text = g_strndup(node->text, strlen(node->text) - g_str_has_suffix(node->text, "\n"));
    if (!*text || strlen(text) > TEXT_LIMIT) {
        error_set(error, ERROR_INVALID, "a regular expression must have from 1 to %d bytes", TEXT_LIMIT);
        return NULL;
    }
    return pattern_new(text, error);
}

static bool read_pattern(const Value *value, GError **error)
{
    *(Pattern **)value->field = compile(value->node, error);
    return *(Pattern **)value->field != NULL;
}

static void clear_pattern(void *field)
{
    g_clear_pointer((Pattern **)field, pattern_free);
}

static bool read_category(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_TEXT, "a category", error))
        return false;
    char *name = *(char **)value->field = g_strstrip(g_ascii_strdown(value->node->text, -1));
    if (g_strv_contains(failure_categories, name))
        return true;
    g_autofree char *shown = text_excerpt(name);
    g_autofree char *known = g_strjoinv(", ", (char **)failure_categories);
    return error_set(error, ERROR_INVALID, "'%s' is no category; use one of %s", shown, known);
}

static bool read_template(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_TEXT, "a text", error))
        return false;
    *(char **)value->field = g_strstrip(g_strdelimit(g_strdup(value->node->text), "\n\t", ' '));
    return strlen(value->node->text) <= TEXT_LIMIT ||
           error_set(error, ERROR_INVALID, "more than the limit of %d bytes; shorten it", TEXT_LIMIT);
}

static bool read_signal(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_TEXT, "a signal's name", error))
        return false;
    g_autofree char *name = g_ascii_strup(value->node->text, -1);
    for (int number = 1; number < NSIG; number++) {
        if (g_strcmp0(sigabbrev_np(number), g_str_has_prefix(name, "SIG") ? name + strlen("SIG") : name) ==
            0) {
            *(int64_t *)value->field = number;
            return true;
        }
    }
    g_autofree char *shown = text_excerpt(value->node->text);
    return error_set(error, ERROR_INVALID, "'%s' is no signal; use a name such as SEGV or BUS", shown);
}

static const ValueType pattern_type = {.read = read_pattern, .clear = clear_pattern};
static const ValueType category_type = {.read = read_category, .clear = text_field_clear};
static const ValueType template_type = {.read = read_template, .clear = text_field_clear};
static const ValueType fatal_signal_type = {.read = read_signal, .clear = number_field_clear};

/* Rules */

static const Key rule_keys[] = {
    {"match", &pattern_type, .offset = offsetof(Rule, match)},
    {"exception", &pattern_type, .offset = offsetof(Rule, exception)},
    {"signal", &fatal_signal_type, .offset = offsetof(Rule, signal)},
    {"lines_after", &tally_type, .offset = offsetof(Rule, lines_after), .limit = LINES_AFTER_LIMIT},
    {"echo", &flag_type, .offset = offsetof(Rule, is_echo)},
    {"category", &category_type, .offset = offsetof(Rule, category)},
    {"finding", &template_type, .offset = offsetof(Rule, finding)},
    {"advice", &template_type, .offset = offsetof(Rule, advice)},
    {0},
};

static void rule_free(void *rule)
{
    schema_clear(rule_keys, rule);
    g_free(rule);
}

const char *template_next_blank(const char *text, size_t *ret_length)
{
    for (const char *brace = strchr(text, '{'); brace; brace = strchr(brace + 1, '{')) {
        size_t length = strspn(brace + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
        bool is_variable = brace > text && brace[-1] == '$';
        if (length > 0 && brace[length + 1] == '}' && !is_variable) {
            *ret_length = length + 2;
            return brace;
        }
    }
    return NULL;
}

static bool check_blanks(const Rule *rule, const char *text, GError **error)
{
    for (size_t length = 0; text && (text = template_next_blank(text, &length)); text += length) {
        g_autofree char *name = g_strndup(text + 1, length - 2);
        bool is_group = rule->match && pattern_has_group(rule->match, name);
        if (!is_group && !g_str_equal(name, "line") && !g_str_equal(name, "place"))
            return error_set(error, ERROR_INVALID,
                             "nothing fills {%s}; give `match` a group (?<%s>...), or use {line} or {place}",
                             name, name);
    }
    return true;
}

static bool check_rule(const Rule *rule, GError **error)
{
    if (!rule->match && !rule->exception && rule->signal == SPEC_UNSET)
        return error_set(error, ERROR_INVALID, "this rule needs `match`, `exception` or `signal`");
    if (!rule->category)
        return error_set(error, ERROR_INVALID, "this rule needs a `category`");
    return check_blanks(rule, rule->finding, error) && check_blanks(rule, rule->advice, error);
}

static bool add_rule(GPtrArray *rules, const Node *node, Cursor *cursor, GError **error)
{
    Rule *rule = g_new0(Rule, 1);
    schema_clear(rule_keys, rule);
    g_ptr_array_add(rules, rule);
    if (!schema_read_members(rule_keys, node, rule, cursor, error))
        return false;
    cursor->line = node->line;
    return check_rule(rule, error);
}

/* Lists */

static bool add_pattern(GPtrArray *patterns, const Node *node, Cursor *cursor G_GNUC_UNUSED, GError **error)
{
    Pattern *pattern = compile(node, error);
    if (pattern)
        g_ptr_array_add(patterns, pattern);
    return pattern != NULL;
}

static bool read_list(const Value *value, bool (*add)(GPtrArray *, const Node *, Cursor *, GError **),
                      GDestroyNotify free_entry, GError **error)
{
    size_t count = node_item_count(value->node);
    if (count > LIST_LIMIT)
        return error_set(error, ERROR_INVALID, "more than the limit of %d entries; remove some", LIST_LIMIT);
    GPtrArray *entries = *(GPtrArray **)value->field = g_ptr_array_new_with_free_func(free_entry);
    for (size_t index = 0; index < count; index++) {
        const Node *entry = node_item_at(value->node, index);
        value->cursor->line = entry->line;
        if (!add(entries, entry, value->cursor, error))
            return false;
    }
    return true;
}

static bool read_rules(const Value *value, GError **error)
{
    return read_list(value, add_rule, rule_free, error);
}

static bool read_patterns(const Value *value, GError **error)
{
    return read_list(value, add_pattern, pattern_free, error);
}

static const ValueType rules_type = {.read = read_rules, .clear = array_field_clear};
static const ValueType patterns_type = {.read = read_patterns, .clear = array_field_clear};

/* Books */

static const Key section_keys[] = {
    {"file", &path_type, .offset = offsetof(Section, file)},
    {"rules", &rules_type, .offset = offsetof(Section, book.rules)},
    {"prefixes", &patterns_type, .offset = offsetof(Section, book.markers[MARKER_PREFIX])},
    {"noise", &patterns_type, .offset = offsetof(Section, book.markers[MARKER_NOISE])},
    {"asides", &patterns_type, .offset = offsetof(Section, book.markers[MARKER_ASIDE])},
    {"recovery", &patterns_type, .offset = offsetof(Section, book.markers[MARKER_RECOVERY])},
    {"progress", &patterns_type, .offset = offsetof(Section, book.markers[MARKER_PROGRESS])},
    {0},
};

/* All but `file`. A section begins with its book, so the offsets hold for both. */
static const Key *const book_keys = section_keys + 1;

void rule_book_free(void *book)
{
    if (book)
        schema_clear(book_keys, book);
    g_free(book);
}

RuleBook *rule_book_read(const Document *document, GError **error)
{
    RuleBook *book = g_new0(RuleBook, 1);
    if (!schema_read(book_keys, document, book, error))
        g_clear_pointer(&book, rule_book_free);
    return book;
}

static bool add_file(GPtrArray *books, const char *path, GError **error)
{
    g_autoptr(Document) document = document_read_file(path, error);
    RuleBook *book = document ? rule_book_read(document, error) : NULL;
    if (book)
        g_ptr_array_add(books, book);
    return book != NULL;
}

static bool read_section(const Value *value, GError **error)
{
    Section section = {0};
    bool is_read = schema_read_members(section_keys, value->node, &section, value->cursor, error);
    g_autofree char *file = section.file;
    GPtrArray *books = *(GPtrArray **)value->field = g_ptr_array_new_with_free_func(rule_book_free);
    g_ptr_array_add(books, g_memdup2(&section.book, sizeof section.book));
    if (!is_read || !file)
        return is_read;
    value->cursor->line = node_member(value->node, "file")->line;
    return add_file(books, file, error);
}

const ValueType rule_books_type = {.read = read_section, .clear = array_field_clear};
