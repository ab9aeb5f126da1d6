/* The table of dialects, with Stoker's own last. */
#include "spec/dialects/dialect.h"

static bool is_stoker_document(const Node *root)
{
    return node_member(root, "run") || node_member(root, "module") || node_member(root, "roles") ||
           node_member(root, "type");
}

static bool read_stoker_document(Translation *translation, GError **error)
{
    return job_spec_read_document(translation->spec, translation->document, error);
}

const Dialect stoker_dialect = {.is_document = is_stoker_document, .translate = read_stoker_document};

static const Dialect *const dialects[] = {
    &sbatch_dialect,      &task_roles_dialect, &cloudml_dialect, &opus_framework_dialect,
    &opus_rayjob_dialect, &opus_job_dialect,   &stoker_dialect,
};

static const Dialect *find_by_path(const char *path, const char *text)
{
    for (size_t index = 0; index < G_N_ELEMENTS(dialects); index++) {
        if (dialects[index]->is_script && dialects[index]->is_script(path, text))
            return dialects[index];
    }
    return NULL;
}

static const Dialect *find_by_content(const Node *root)
{
    for (size_t index = 0; index < G_N_ELEMENTS(dialects); index++) {
        if (dialects[index]->is_document && dialects[index]->is_document(root))
            return dialects[index];
    }
    return NULL;
}

bool is_job_script(const char *path)
{
    return find_by_path(path, NULL) != NULL;
}

bool is_job_document(const Node *root)
{
    return find_by_content(root) != NULL;
}

bool translation_run(Translation *translation, GError **error)
{
    translation->warnings = g_ptr_array_new_with_free_func(g_free);
    const Dialect *dialect = find_by_path(translation->path, translation->text);
    if (!dialect) {
        const char *text = translation->text;
        translation->document = text ? document_from_text(text, strlen(text), translation->path, error)
                                     : document_read_file(translation->path, error);
        if (!translation->document)
            return false;
        const Node *root = translation->document->root;
        bool is_opus =
            translation->means_opus && could_be_opus_job(root) && translation->means_opus(translation->data);
        dialect = is_opus ? &opus_job_dialect : find_by_content(root);
    }
    translation->dialect = dialect ? dialect : &stoker_dialect;
    return translation->dialect->translate(translation, error);
}

void translation_clear(Translation *translation)
{
    g_clear_pointer(&translation->document, document_free);
    g_clear_pointer(&translation->warnings, g_ptr_array_unref);
    g_clear_pointer(&translation->finish, g_free);
}
