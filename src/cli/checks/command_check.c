#include "cli/checks/command_check.h"

#include "cli/checks/doubts.h"
#include "cli/output.h"
#include "spec/roles.h"
#include "spec/scripts.h"

enum {
    WARNING_LIMIT = 5,
};

typedef struct Findings {
    GPtrArray *warnings;
    char *refusal;
} Findings;

static void findings_clear(Findings *findings)
{
    g_ptr_array_unref(findings->warnings);
    g_free(findings->refusal);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Findings, findings_clear)

static void read_role(CommandReader *reader, const JobSpec *spec, const char *cloud_setup)
{
    command_reader_take_setup(reader, cloud_setup);
    command_reader_take_setup(reader, spec->setup);
    g_auto(GStrv) arguments = command_arguments(spec);
    /* `python` names an interpreter on the cloud, under any name. */
    if (spec->module) {
        g_free(arguments[0]);
        arguments[0] = g_strdup("python");
    }
    if (arguments)
        command_reader_take_arguments(reader, arguments);
    else
        command_reader_take_code(reader, spec->run);
}

static void add_doubt(Findings *findings, Doubt doubt, const char *role)
{
    g_autofree char *text = doubt.text;
    if (doubt.is_certain && !findings->refusal)
        findings->refusal = role ? g_strdup_printf("role %s: %s", role, text) : g_steal_pointer(&text);
    else if (!doubt.is_certain && findings->warnings->len < WARNING_LIMIT &&
             !g_ptr_array_find_with_equal_func(findings->warnings, text, g_str_equal, NULL))
        g_ptr_array_add(findings->warnings, g_steal_pointer(&text));
}

static void examine_role(Findings *findings, Scene scene, const char *cloud_setup, const char *role)
{
    const JobSpec *spec = scene.spec;
    scene.has_image |= spec->image != NULL;
    scene.files.sees_this_machine &= !scene.has_image;
    scene.may_extend_path = scene.has_image || cloud_setup || spec->setup ||
                            g_environ_getenv(spec->env, "PATH") || (spec->run && strstr(spec->run, "PATH"));
    if (!scene.files.package && !scene.files.sees_this_machine)
        return;
    g_auto(CommandReader) reader;
    command_reader_init(&reader);
    read_role(&reader, spec, cloud_setup);
    for (guint index = 0; index < reader.mentions->len; index++) {
        const Mention *mention = &g_array_index(reader.mentions, Mention, index);
        /* The shell may look for a folder in several places. */
        if (mention->kind == MENTION_FOLDER && (g_getenv("CDPATH") || g_environ_getenv(spec->env, "CDPATH")))
            return;
        Doubt doubt = doubt_of(&scene, mention);
        if (doubt.text)
            add_doubt(findings, doubt, role);
        /* What follows was read as if the job had got into it. */
        if (doubt.text && mention->kind == MENTION_FOLDER)
            return;
    }
}

static void examine(Findings *findings, const RoleList *roles, Scene scene, const char *cloud_setup)
{
    ROLE_FOREACH(role, roles) {
        scene.spec = role->spec;
        examine_role(findings, scene, cloud_setup, roles->job->roles ? role->name : NULL);
    }
}

/* On this machine, or in an image elsewhere: between them, those two raise every doubt that any cloud does.
 */
static bool has_doubts(const RoleList *roles, JobFiles files)
{
    g_auto(Findings) findings = {.warnings = g_ptr_array_new_with_free_func(g_free)};
    files.sees_this_machine = true;
    examine(&findings, roles, (Scene){.files = files}, NULL);
    if (files.package)
        examine(&findings, roles, (Scene){.files = files, .has_image = true}, NULL);
    return findings.refusal || findings.warnings->len > 0;
}

bool command_check(const JobSpec *spec, const Package *package, const char *folder, SurroundingsSource ask,
                   void *data, GError **error)
{
    /* Uploads are put in their places only on the node. */
    if (spec->check == 0 || spec->upload || spec->type || spec->notebook == 1)
        return true;
    g_autoptr(RoleList) roles = role_list_new(spec);
    JobFiles files = {.package = package, .folder = folder};
    g_autoptr(json_t) surroundings = has_doubts(roles, files) ? ask(data) : NULL;
    if (!surroundings)
        return true;
    /* An earlier job may yet make files here. */
    files.sees_this_machine = json_get_flag(surroundings, "local") && !spec->after;
    Scene scene = {
        .files = files,
        .cloud = json_get_text(surroundings, "cloud"),
        .is_remote = json_get_flag(surroundings, "remote"),
        .has_image = json_get_flag(surroundings, "image"),
    };
    g_autofree char *cloud_setup = json_get_bytes(surroundings, "setup");
    g_auto(Findings) findings = {.warnings = g_ptr_array_new_with_free_func(g_free)};
    examine(&findings, roles, scene, cloud_setup);
    for (guint index = 0; index < findings.warnings->len; index++)
        print_error("%s", (const char *)findings.warnings->pdata[index]);
    return !findings.refusal || error_set(error, ERROR_INVALID, "%s%s " CHECK_OVERRIDE, findings.refusal,
                                          g_str_has_suffix(findings.refusal, "?") ? "" : ".");
}
