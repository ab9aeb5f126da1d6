/* stoker diff. All that is not a patch goes first and behind a #, so that `patch` passes over it. */
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/jobs.h"
#include "cli/table.h"

static const Option options[] = {
    {.names = "--stat", .help = "Name the files that differ, without their lines"},
    {0},
};

/* Settings */

static json_t *settings_of(const json_t *job)
{
    json_t *settings = json_copy(json_object_get(job, "spec"));
    /* These two may have come from the configuration, and from where the submitter was. */
    if (!json_object_get(settings, "cloud"))
        json_object_set(settings, "cloud", json_object_get(job, "cloud"));
    const char *folder = json_get_text(job, "workdir");
    bool is_own_folder =
        json_get_text(job, "package") || g_strcmp0(folder, json_get_text(job, "output")) == 0;
    if (!json_object_get(settings, "workdir") && folder && !is_own_folder)
        json_object_set(settings, "workdir", json_object_get(job, "workdir"));
    return settings;
}

static bool is_section(const json_t *value)
{
    return !value || json_is_object(value);
}

/* Either value may be NULL. The key is NULL at the top. */
static void add_differences(json_t *differences, const char *key, json_t *before, json_t *after)
{
    if (json_equal(before, after))
        return;
    if (!is_section(before) || !is_section(after) ||
        json_object_size(before) + json_object_size(after) == 0) {
        json_array_append_new(differences, json_pack("{ss sO? sO?}", "key", key, "a", before, "b", after));
        return;
    }
    g_autoptr(json_t) both = json_object();
    json_object_update(both, before);
    json_object_update_missing(both, after);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(both, name, value) {
        g_autofree char *inner = key ? g_strconcat(key, ".", name, NULL) : g_strdup(name);
        add_differences(differences, inner, json_object_get(before, name), json_object_get(after, name));
    }
}

static json_t *compare_settings(const json_t *first, const json_t *second)
{
    g_autoptr(json_t) before = settings_of(first);
    g_autoptr(json_t) after = settings_of(second);
    json_t *differences = json_array();
    add_differences(differences, NULL, before, after);
    return differences;
}

static char *describe_value(const json_t *setting, const char *side)
{
    const json_t *value = json_object_get(setting, side);
    if (json_is_null(value))
        return g_strdup("(not set)");
    if (json_is_string(value))
        return json_string_length(value) ? json_to_bytes(value) : g_strdup("''");
    if (!json_is_string(json_array_get(value, 0)))
        return json_to_text(value);
    g_auto(GStrv) words = json_get_strings(setting, side);
    return text_join_arguments((const char *const *)words);
}

static void print_line(Style style, const char *text)
{
    g_autofree char *shown = text_escape(text);
    print_styled(stdout, style, shown);
    putchar('\n');
}

static void print_settings(const json_t *settings)
{
    print_line(STYLE_BOLD, json_array_size(settings) ? "# Settings" : "# The settings are the same.");
    g_autoptr(Table) table = table_new();
    size_t index = 0;
    const json_t *setting = NULL;
    json_array_foreach(settings, index, setting) {
        g_autofree char *key = json_get_bytes(setting, "key");
        g_autofree char *before = describe_value(setting, "a");
        g_autofree char *after = describe_value(setting, "b");
        table_add(table, STYLE_PLAIN, "#   %s", key);
        table_add(table, STYLE_BAD, "a: %s", before);
        table_end_row(table);
        table_add(table, STYLE_PLAIN, "#");
        table_add(table, STYLE_GOOD, "b: %s", after);
        table_end_row(table);
    }
    table_print(table, stdout);
}

/* Code */

static char *describe_omission(const json_t *file)
{
    const char *omitted = json_get_text(file, "omitted");
    const json_t *before = json_object_get(file, "a");
    const json_t *after = json_object_get(file, "b");
    const char *why = g_str_equal(omitted, "binary")      ? "binary"
                      : g_str_equal(omitted, "oversized") ? "too large to compare"
                                                          : "not shown, since the diff is too long";
    g_autofree char *first = size_describe(json_get_number(json_is_object(before) ? before : after, "size"));
    g_autofree char *second = size_describe(json_get_number(after, "size"));
    bool has_both = json_is_object(before) && json_is_object(after);
    return g_strconcat(why, ", ", first, has_both ? " -> " : NULL, second, NULL);
}

static char *describe_change(const json_t *file)
{
    const json_t *before = json_object_get(file, "a");
    const json_t *after = json_object_get(file, "b");
    const char *old_mode = json_get_text(before, "mode");
    const char *new_mode = json_get_text(after, "mode");
    int64_t added = json_get_number(file, "added_lines");
    int64_t removed = json_get_number(file, "removed_lines");
    g_autofree char *omission = json_get_text(file, "omitted") ? describe_omission(file) : NULL;
    GString *text = g_string_new(omission);
    if (g_strcmp0(json_get_text(old_mode ? before : after, "type"), "link") == 0)
        g_string_append(text, "link");
    else if (!omission && added + removed > 0)
        g_string_append_printf(text, "+%" PRId64 " -%" PRId64, added, removed);
    else if (!omission && !(old_mode && new_mode))
        g_string_append(text, "empty");
    if (old_mode && new_mode && !g_str_equal(old_mode, new_mode))
        g_string_append_printf(text, "%s%s -> %s", text->len ? ", mode " : "", old_mode, new_mode);
    return g_string_free(text, FALSE);
}

static void print_files(const json_t *code)
{
    const json_t *files = json_object_get(code, "files");
    print_line(STYLE_BOLD, json_array_size(files) ? "# Code" : "# The code is the same.");
    g_autoptr(Table) table = table_new();
    size_t index = 0;
    const json_t *file = NULL;
    json_array_foreach(files, index, file) {
        table_add(table, STYLE_PLAIN, "#   %s", json_get_text(file, "change"));
        table_take(table, STYLE_PLAIN, json_get_bytes(file, "path"));
        table_take(table, STYLE_PLAIN, describe_change(file));
        table_end_row(table);
    }
    table_print(table, stdout);
    if (json_get_number(code, "unlisted") > 0)
        print_result("#   and %" PRId64 " more", json_get_number(code, "unlisted"));
}

static Style style_of_line(const char *line, bool is_in_hunk)
{
    if (!is_in_hunk)
        return STYLE_BOLD;
    return *line == '+' ? STYLE_GOOD : *line == '-' ? STYLE_BAD : *line == '@' ? STYLE_ACTIVE : STYLE_PLAIN;
}

static void show_patch(char *patch)
{
    bool is_in_hunk = false;
    while (patch && *patch) {
        const char *line = strsep(&patch, "\n");
        is_in_hunk |= *line == '@';
        g_auto(GStrv) cells = g_strsplit(line, "\t", -1);
        for (char **cell = cells; *cell; cell++) {
            g_autofree char *shown = text_escape(*cell);
            print_styled(stdout, style_of_line(line, is_in_hunk), shown);
            putchar(cell[1] ? '\t' : '\n');
        }
    }
}

static void print_patches(const json_t *files)
{
    bool is_terminal = isatty(STDOUT_FILENO);
    size_t index = 0;
    const json_t *file = NULL;
    json_array_foreach(files, index, file) {
        g_autofree char *patch = json_get_bytes(file, "patch");
        if (patch && is_terminal)
            show_patch(patch);
        else if (patch)
            fputs(patch, stdout);
    }
}

static void print_job(const char *side, const json_t *job)
{
    g_autofree char *label = job_label(job);
    g_autofree char *line =
        g_strdup_printf("# %s: %s %s, %s", side, job_noun(job), label, json_get_text(job, "state"));
    print_line(STYLE_PLAIN, line);
}

static void print_lack_of_package(const json_t *job)
{
    if (!json_get_text(job, "package"))
        print_result("# The code cannot be compared: %s %" PRId64
                     " had no package. With `-u .` a job keeps its code.",
                     job_noun(job), job_id(job));
}

static void print_comparison(const json_t *first, const json_t *second, const json_t *settings,
                             const json_t *code)
{
    print_job("a", first);
    print_job("b", second);
    print_settings(settings);
    print_lack_of_package(first);
    if (job_id(second) != job_id(first))
        print_lack_of_package(second);
    if (code) {
        print_files(code);
        print_patches(json_object_get(code, "files"));
    }
}

static json_t *fetch_code(Call *call, const json_t *first, const json_t *second, GError **error)
{
    g_autofree char *rest = g_strdup_printf("/diff?to=%" PRId64, job_id(second));
    g_autofree char *target = job_target(first, rest);
    json_t *code = client_call(call->client, "GET", target, NULL, error);
    const json_t *files = arguments_have(&call->arguments, "--stat") ? json_object_get(code, "files") : NULL;
    for (size_t index = 0; index < json_array_size(files); index++)
        json_object_del(json_array_get(files, index), "patch");
    return code;
}

static json_t *describe_job(const json_t *job)
{
    return json_pack("{sO sO sO?}", "id", json_object_get(job, "id"), "name", json_object_get(job, "name"),
                     "package", json_object_get(job, "package"));
}

static bool diff(Call *call, GError **error)
{
    g_autoptr(json_t) first = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    g_autoptr(json_t) second =
        first ? job_fetch(call->client, arguments_word(&call->arguments, 1), error) : NULL;
    if (!second)
        return false;
    bool has_packages = json_get_text(first, "package") && json_get_text(second, "package");
    g_autoptr(json_t) code = has_packages ? fetch_code(call, first, second, error) : NULL;
    if (has_packages && !code)
        return false;
    g_autoptr(json_t) settings = compare_settings(first, second);
    if (!call->json) {
        print_comparison(first, second, settings, code);
        return true;
    }
    g_autoptr(json_t) answer = json_pack("{so so sO sO?}", "a", describe_job(first), "b",
                                         describe_job(second), "settings", settings, "code", code);
    print_json(answer);
    return true;
}

const Command diff_command = {
    .name = "diff",
    .usage = "A B [FLAGS]",
    .summary = "Show how two jobs differ in their settings and code",
    .details = "The code is that of their packages, as it was submitted. Piped, the output is a patch\n"
               "for `patch -p1`, from A's code to B's.",
    .examples = "diff 7 9\n"
                "diff baseline wider --stat",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 2,
    .most_words = 2,
    .run = diff,
};
