/* What a job is called in lists: its command in brief, and names made from that. */
#include <inttypes.h>

#include "base/text.h"
#include "spec/notebook/notebook.h"
#include "spec/roles.h"
#include "spec/scripts.h"
#include "spec/values.h"

enum {
    DESCRIPTION_LENGTH_LIMIT = 200,
};

/* The first that is no service. */
static const JobSpec *leading_role(const RoleList *roles)
{
    ROLE_FOREACH(role, roles) {
        if (!role->service)
            return role->spec;
    }
    return roles->roles[0].spec;
}

char *job_spec_describe_command(const JobSpec *job)
{
    if (job->type)
        return g_strconcat(job->type, " framework", NULL);
    if (job->notebook == 1)
        return g_strdup("JupyterLab");
    g_autoptr(RoleList) roles = role_list_new(job);
    g_autofree char *command = command_text(leading_role(roles));
    return text_shorten(g_strstrip(command), DESCRIPTION_LENGTH_LIMIT);
}

static bool is_script(const char *word)
{
    static const char *const extensions[] = {".py", ".sh", ".bash", ".R", ".jl", ".pl", ".lua"};
    for (size_t index = 0; index < G_N_ELEMENTS(extensions); index++) {
        if (g_str_has_suffix(word, extensions[index]))
            return true;
    }
    return false;
}

/* The word that says most about a command: its first script or Python module, else its program. */
static char *telling_word(char *const *words)
{
    const char *program = NULL;
    bool after_python = false;
    for (; words && *words; words++) {
        if (strchr(*words, '='))
            continue;
        g_autofree char *base = g_path_get_basename(*words);
        if (is_script(base) && !strchr(base, ' '))
            return g_strndup(base, (size_t)(strrchr(base, '.') - base));
        if (after_python && g_str_equal(*words, "-m") && words[1])
            return g_strdup(words[1]);
        after_python = after_python || g_str_has_prefix(base, "python");
        program = program ? program : *words;
    }
    return g_path_get_basename(program ? program : "");
}

/* Cuts the text before the first character that would need quotes on a command line. */
static void keep_plain_start(char *text)
{
    char *end = text;
    for (size_t count = 0; *end && count < NAME_LENGTH_LIMIT; count++) {
        gunichar character = g_utf8_get_char_validated(end, -1);
        bool plain = g_unichar_validate(character) &&
                     (g_unichar_isalnum(character) || (count > 0 && g_unichar_ismark(character)));
        if (!plain && *end != '_' && (count == 0 || !strchr("-.+", *end)))
            break;
        end = g_utf8_next_char(end);
    }
    *end = '\0';
}

char *job_spec_default_name(const JobSpec *job)
{
    if (job->type)
        return g_strdup(job->type);
    if (job->notebook == 1)
        return g_strdup(NOTEBOOK_NAME);
    g_autoptr(RoleList) roles = role_list_new(job);
    const JobSpec *spec = leading_role(roles);
    g_auto(GStrv) words = spec->run ? text_split_arguments(spec->run) : NULL;
    g_autofree char *name = spec->module ? g_strdup(spec->module) : telling_word(words ? words : spec->argv);
    keep_plain_start(name);
    return name[strspn(name, G_CSET_DIGITS)] ? g_steal_pointer(&name) : g_strdup("job");
}

char *job_name_with_suffix(const char *name, int64_t number)
{
    g_autofree char *suffix = g_strdup_printf("-%" PRId64, number);
    glong length = MIN(g_utf8_strlen(name, -1), NAME_LENGTH_LIMIT - (glong)strlen(suffix));
    g_autofree char *start = g_utf8_substring(name, 0, length);
    return g_strconcat(start, suffix, NULL);
}
