#include "package/ignore.h"

#include "base/files.h"
#include "package/wildcard.h"

enum {
    IGNORE_FILE_LIMIT = 4 * 1024 * 1024,
};

typedef struct Rule {
    char *pattern;
    size_t base_length; /* of its folder's path, with the closing slash */
    bool includes;
    bool folders_only;
    bool anchored; /* matched against the path below its folder, not against a name at any depth */
} Rule;

struct IgnoreRules {
    GArray *list;
};

static void rule_clear(void *rule)
{
    g_free(((Rule *)rule)->pattern);
}

IgnoreRules *ignore_rules_new(void)
{
    IgnoreRules *rules = g_new(IgnoreRules, 1);
    rules->list = g_array_new(FALSE, FALSE, sizeof(Rule));
    g_array_set_clear_func(rules->list, rule_clear);
    return rules;
}

void ignore_rules_free(IgnoreRules *rules)
{
    if (!rules)
        return;
    g_array_unref(rules->list);
    g_free(rules);
}

/* Leaves out a closing carriage return, and closing spaces that no backslash protects. */
static size_t significant_length(const char *line)
{
    size_t end = strlen(line) - g_str_has_suffix(line, "\r");
    size_t length = 0;
    for (size_t index = 0; index < end; index++) {
        if (line[index] == ' ')
            continue;
        index += line[index] == '\\' && index + 1 < end;
        length = index + 1;
    }
    return length;
}

static void add_line(IgnoreRules *rules, char *line, size_t base_length)
{
    line[significant_length(line)] = '\0';
    if (*line == '#')
        return;
    Rule rule = {
        .base_length = base_length, .includes = *line == '!', .folders_only = g_str_has_suffix(line, "/")};
    line += rule.includes;
    if (rule.folders_only)
        line[strlen(line) - 1] = '\0';
    if (*line == '\0')
        return;
    rule.anchored = strchr(line, '/') != NULL;
    rule.pattern = g_strdup(line + (*line == '/'));
    g_array_append_val(rules->list, rule);
}

bool ignore_rules_read(IgnoreRules *rules, const char *file, const char *folder, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (!g_file_test(file, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(GString) text = file_read(file, IGNORE_FILE_LIMIT, error);
    if (!text)
        return false;
    size_t base_length = strlen(folder) + !g_str_has_suffix(folder, "/");
    char *rest = text->str + (g_str_has_prefix(text->str, byte_order_mark) ? strlen(byte_order_mark) : 0);
    while (rest)
        add_line(rules, strsep(&rest, "\n"), base_length);
    return true;
}

size_t ignore_rules_count(const IgnoreRules *rules)
{
    return rules->list->len;
}

void ignore_rules_truncate(IgnoreRules *rules, size_t count)
{
    g_array_set_size(rules->list, (guint)count);
}

IgnoreVerdict ignore_rules_judge(const IgnoreRules *rules, const char *path, bool is_folder)
{
    const char *name = strrchr(path, '/') + 1;
    for (size_t index = rules->list->len; index-- > 0;) {
        const Rule *rule = &g_array_index(rules->list, Rule, index);
        if ((is_folder || !rule->folders_only) &&
            wildcard_match(rule->pattern, rule->anchored ? path + rule->base_length : name))
            return rule->includes ? IGNORE_INCLUDED : IGNORE_EXCLUDED;
    }
    return IGNORE_UNDECIDED;
}

bool ignore_rules_include_below(const IgnoreRules *rules, const char *folder)
{
    for (size_t index = 0; index < rules->list->len; index++) {
        const Rule *rule = &g_array_index(rules->list, Rule, index);
        const char *relative = folder + rule->base_length;
        if (rule->includes && g_str_has_prefix(rule->pattern, relative) &&
            rule->pattern[strlen(relative)] == '/')
            return true;
    }
    return false;
}
