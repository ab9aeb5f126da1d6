/* opus's job file, and its `rayjob` file, which holds one of those and a framework's. */

#include "base/json.h"
#include "base/text.h"
#include "spec/dialects/opus.h"
#include "spec/values.h"

static bool ends_with_any(const char *line, const char *const *ends)
{
    while (*ends && !g_str_has_suffix(line, *ends))
        ends++;
    return *ends != NULL;
}

/* A line that opens a block, or that an && could not follow. opus cannot run such a text at all. */
static bool needs_its_own_line(const char *line)
{
    static const char *const openings[] = {" do", ";do", " then", ";then", " in", "{", "(", ";", " &", NULL};
    g_autofree char *spaced = g_strconcat(" ", line, NULL);
    g_auto(GStrv) words = text_split_arguments(line);
    bool has_open_quote = !words && !g_str_has_suffix(line, "\\");
    return has_open_quote || ends_with_any(spaced, openings) || strstr(line, "<<") || strstr(line, " #");
}

char *opus_join_lines(const char *text)
{
    static const char *const continuations[] = {"\\", "&&", "|", NULL};
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) joined = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        if (!*g_strstrip(*line) || **line == '#')
            continue;
        if (needs_its_own_line(*line))
            return lines[1] ? g_strconcat("set -e\n", text, NULL) : g_strdup(text);
        if (joined->len > 0)
            g_string_append(joined, ends_with_any(joined->str, continuations) ? "\n" : " && ");
        g_string_append(joined, *line);
    }
    return g_strdup(joined->str);
}

static bool apply_run(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_TEXT, "shell code", error))
        return false;
    g_autofree char *code = opus_join_lines(value->node->text);
    return foreign_set(value, "run", json_from_bytes(code), error);
}

static bool apply_folder(const ForeignValue *value, GError **error)
{
    if (!foreign_expect(value, NODE_TEXT, "a folder", error))
        return false;
    g_autofree char *folder = foreign_find_path(value, value->node->text);
    if (!value->translation->text && !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return foreign_fail(value, error,
                            "%s is no folder here; name the one to send, or use `--workdir` for one "
                            "on the cloud",
                            folder);
    return foreign_set(value, "package", json_from_bytes(folder), error);
}

static bool apply_upload(const ForeignValue *value, GError **error)
{
    for (guint index = 0; value->node->kind == NODE_MAP && index < value->node->values->len; index++) {
        Node *source = value->node->values->pdata[index];
        g_autofree char *typed = node_is_empty(source) ? NULL : g_steal_pointer(&source->text);
        if (typed)
            source->text = foreign_find_path(value, typed);
    }
    return opus_apply_texts(value, error);
}

static const ForeignKey job_keys[] = {
    {"jobname", .target = "name"},
    {"run", .apply = apply_run},
    {"workdir", .apply = apply_folder},
    {"upload", "upload", .apply = apply_upload},
    {0},
};

bool could_be_opus_job(const Node *root)
{
    guint known = 0;
    for (const ForeignKey *key = job_keys; key->name; key++)
        known += node_member(root, key->name) != NULL;
    return member_text(root, "run") && known == root->keys->len;
}

static bool is_job_file(const Node *root)
{
    return node_member(root, "jobname") || (node_member(root, "upload") && could_be_opus_job(root));
}

/* Nothing is sent but what the file names. */
static bool apply_job(Translation *translation, const Node *map, GError **error)
{
    g_autoptr(json_t) nothing = json_pack("{ss}", "package", "none");
    return job_spec_read_json(translation->spec, nothing, "the job", error) &&
           foreign_keys_apply(translation, job_keys, map, NULL, error);
}

static bool translate_job(Translation *translation, GError **error)
{
    return apply_job(translation, translation->document->root, error);
}

const Dialect opus_job_dialect = {.is_document = is_job_file, .translate = translate_job, .is_strict = true};

static bool apply_framework_part(const ForeignValue *value, GError **error)
{
    g_autoptr(JobSpec) framework = job_spec_new();
    Translation part = *value->translation;
    part.spec = framework;
    return foreign_expect(value, NODE_MAP, "the keys of a framework file", error) &&
           opus_apply_framework(&part, value->node, error) &&
           foreign_set(value, "framework", job_spec_to_json(framework), error);
}

static bool apply_job_part(const ForeignValue *value, GError **error)
{
    return foreign_expect(value, NODE_MAP, "the keys of a job file", error) &&
           apply_job(value->translation, value->node, error);
}

static const ForeignKey rayjob_keys[] = {
    {"frameworkSpec", .apply = apply_framework_part, .is_required = true},
    {"jobSpec", .apply = apply_job_part},
    {"name", .target = "name"},
    {0},
};

static bool is_rayjob_file(const Node *root)
{
    return node_member(root, "frameworkSpec") || node_member(root, "jobSpec");
}

static bool translate_rayjob(Translation *translation, GError **error)
{
    return foreign_keys_apply(translation, rayjob_keys, translation->document->root, NULL, error);
}

const Dialect opus_rayjob_dialect = {
    .is_document = is_rayjob_file, .translate = translate_rayjob, .is_foreign = true, .is_strict = true};
