#include "spec/ascend/settings.h"

#include "base/text.h"
#include "spec/ascend/python_text.h"

#define LETTERS_AND_DIGITS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS

static bool fail_on_missing_section(const AscendSettings *settings, GError **error)
{
    const Node *root = settings->document->root;
    g_autoptr(GString) others = g_string_new(NULL);
    for (guint index = 0; root && root->keys && index < root->keys->len; index++) {
        const Node *key = root->keys->pdata[index];
        const Node *value = root->values->pdata[index];
        g_autofree char *shown = text_excerpt(key->text);
        if (g_str_has_suffix(key->text, "_config") && value->kind == NODE_MAP && !node_is_empty(value))
            g_string_append_printf(others, "%s%s",
                                   others->len ? ", " : ", or choose a framework of: ", shown);
    }
    return document_fail(settings->document, 0, error,
                         "has no section %s with indented `key: value` lines; add it%s",
                         settings->section_name, others->str);
}

AscendSettings *ascend_settings_read(const char *path, const char *framework, GError **error)
{
    g_autoptr(AscendSettings) settings = g_new0(AscendSettings, 1);
    settings->warnings = g_ptr_array_new_with_free_func(g_free);
    settings->section_name = g_strconcat(framework, "_config", NULL);
    settings->document = document_read_file_with_repeats(path, error);
    if (!settings->document)
        return NULL;
    if (settings->document->nodes->len > ASCEND_SETTING_LIMIT * 2) {
        document_fail(settings->document, 0, error, "has more than the limit of %d settings; remove some",
                      ASCEND_SETTING_LIMIT);
        return NULL;
    }
    settings->section = node_member(settings->document->root, settings->section_name);
    if (node_is_empty(settings->section) || settings->section->kind != NODE_MAP) {
        fail_on_missing_section(settings, error);
        return NULL;
    }
    return g_steal_pointer(&settings);
}

void ascend_settings_free(AscendSettings *settings)
{
    if (!settings)
        return;
    document_free(settings->document);
    g_free(settings->section_name);
    g_ptr_array_unref(settings->warnings);
    g_free(settings);
}

const Node *ascend_setting(const AscendSettings *settings, const char *key)
{
    const Node *node = node_member(settings->section, key);
    return node_is_empty(node) || node->kind != NODE_TEXT || g_str_equal(node->text, "None") ? NULL : node;
}

/* Why the key cannot be a variable, or NULL. Bash evaluates what some of its own are set to, and others
 * choose the programs that it runs. */
static const char *key_obstacle(const char *key)
{
    static const char *const reserved[] = {
        "PATH",    "IFS",    "ENV",       "PS4",       "PROMPT_COMMAND", "RANDOM",
        "SRANDOM", "OPTIND", "HISTCMD",   "LINENO",    "SECONDS",        "UID",
        "EUID",    "PPID",   "SHELLOPTS", "MAILCHECK", "toolsPath",      NULL,
    };
    if (!*key || g_ascii_isdigit(*key) || key[strspn(key, LETTERS_AND_DIGITS "_")])
        return lookalike_advice(key) ? lookalike_advice(key) : "a key has only letters, digits and _";
    if (g_strv_contains(reserved, key) || g_str_has_prefix(key, "BASH") || g_str_has_prefix(key, "LD_"))
        return "that variable decides what the shell runs";
    return NULL;
}

static bool is_inert(char character)
{
    return g_ascii_isalnum(character) || strchr("_-+.,:/=@%", character);
}

/* The scripts write eval $(helper), so the text is split into words and matched against file names before it
 * is parsed. Only single spaces and inert characters come through that whole. */
static void append_value(GString *code, const char *value)
{
    bool is_simple = !strstr(value, "  ");
    for (const char *place = value; *place; place++)
        is_simple &= *place == ' ' || is_inert(*place);
    if (is_simple) {
        g_string_append_printf(code, "\"%s\"", value);
        return;
    }
    g_string_append(code, "$'");
    for (; *value; value++)
        g_string_append_printf(code, is_inert(*value) ? "%c" : "\\x%02x", (unsigned char)*value);
    g_string_append_c(code, '\'');
}

char *ascend_settings_as_shell(AscendSettings *settings, const Node *section)
{
    GString *code = g_string_new(NULL);
    for (guint index = 0; index < section->keys->len; index++) {
        const Node *key = section->keys->pdata[index];
        const char *obstacle = key_obstacle(key->text);
        if (!obstacle) {
            g_autofree char *value = python_text(section->values->pdata[index]);
            g_string_append_printf(code, "%s%s=", code->len ? "\n" : "", key->text);
            append_value(code, value);
        } else if (section == settings->section) {
            g_autofree char *shown = text_excerpt(key->text);
            g_ptr_array_add(settings->warnings,
                            g_strdup_printf("%s:%zu: %s is ignored: %s", settings->document->source,
                                            key->line, shown, obstacle));
        }
    }
    return g_string_free(code, FALSE);
}
