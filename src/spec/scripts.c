/* Writes the installer's script and the job's. */
#include "spec/scripts.h"

#include "base/text.h"
#include "spec/frameworks/framework_type.h"
#include "spec/launchers/launcher.h"
#include "spec/values.h"
#include "wire/plan.h"
#include "wire/task.h"

PythonWork python_work(const PlanInput *input)
{
    const FrameworkType *framework = framework_type_find(input->framework_type);
    if (!input->package || input->spec->install == 0 || (framework && framework->keeps_environment))
        return PYTHON_NOTHING;
    if (input->spec->install == 1)
        return PYTHON_INSTALL;
    return input->spec->setup ? PYTHON_LAYER_ONLY : PYTHON_NOTHING;
}

static const char *interpreter(const JobSpec *spec)
{
    return spec->python ? spec->python : "python3";
}

char **command_arguments(const JobSpec *spec)
{
    if (!spec->module)
        return g_strdupv(spec->argv);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, interpreter(spec), "-m", spec->module, NULL);
    if (spec->args)
        g_strv_builder_addv(arguments, (const char **)spec->args);
    return g_strv_builder_end(arguments);
}

char *command_text(const JobSpec *spec)
{
    if (spec->run)
        return g_strdup(spec->run);
    g_auto(GStrv) arguments = command_arguments(spec);
    return text_join_arguments((const char *const *)arguments);
}

static void append_word(GString *script, const char *before, const char *word, const char *after)
{
    g_autofree char *quoted = text_quote(word);
    g_string_append_printf(script, "%s%s%s", before, quoted, after);
}

/* With eval, a stray quote or a closing comment in the code stays inside it. `set -e` comes before each
 * piece, because an earlier one may have turned it off. */
static void append_setup(GString *script, const char *code)
{
    if (code)
        append_word(script, "set -e; eval ", code, "; ");
}

char *installer_script(const PlanInput *input, const char *folder)
{
    const char *python = interpreter(input->spec);
    bool layer_only = python_work(input) == PYTHON_LAYER_ONLY;
    GString *script = g_string_new(NULL);
    append_setup(script, input->cloud->setup);
    if (input->cloud->setup)
        append_word(script, "cd ", input->workdir, "; ");

    append_word(script, "command -v ", python, " >/dev/null || ");
    if (layer_only) {
        g_string_append(script, "exit 0; ");
    } else {
        g_autofree char *complaint = g_strdup_printf(
            "%s was not found; in the job file, set `python` to an interpreter, or `install: false`", python);
        append_word(script, "{ printf '%s\\n' ", complaint, " >&2; exit 127; }; ");
    }

    g_autofree char *program = g_build_filename(folder, "install.py", NULL);
    /* One task installs for a gang, and may be the first to end. */
    g_autofree char *user = input->meeting_file ? g_path_get_dirname(input->meeting_file)
                                                : g_build_filename(input->task_folder, TASK_PLAN_FILE, NULL);
    g_autofree char *command = text_join_arguments(
        (const char *[]){python, "-B", program, "--layer", input->python_layer, "--cache",
                         input->python_cache, "--user", user, layer_only ? "--layer-only" : NULL, NULL});
    g_string_append_printf(script, "exec %s", command);
    return g_string_free(script, FALSE);
}

/* As rsync would, it leaves what is there already. A resumed job has nothing left to move. */
char *upload_script(const PlanInput *input)
{
    GString *script =
        g_string_new("set -e; [ -d " UPLOAD_FOLDER " ] || exit 0; "
                     "put() { if [ -d \"$1\" ]; then mkdir -p -- \"$2\"; cp -Rpf -- \"$1/.\" \"$2\"; "
                     "else mkdir -p -- \"$(dirname -- \"${2}x\")\"; cp -pf -- \"$1\" \"$2\"; fi; }; ");
    char **upload = input->spec->upload;
    for (size_t index = 0; upload[2 * index]; index++) {
        const char *destination = upload[2 * index];
        g_autofree char *source = upload_path_in_package(upload, index);
        bool is_from_home = path_is_from_home(destination);
        append_word(script, "put ", source, is_from_home ? " \"$HOME\"" : " ");
        append_word(script, "", destination + is_from_home, "; ");
    }
    g_string_append(script, "chmod -R u+w " UPLOAD_FOLDER "; rm -rf " UPLOAD_FOLDER);
    return g_string_free(script, FALSE);
}

static char *activation_path(const PlanInput *input)
{
    return g_build_filename(input->python_layer, "activate", NULL);
}

/* A module runs under the layer's interpreter wherever there is a layer, or it would not see what was
 * installed. */
static char *exec_script(const PlanInput *input)
{
    GString *script = g_string_new(NULL);
    g_auto(GStrv) arguments = command_arguments(input->spec);
    PythonWork work = input->spec->module ? python_work(input) : PYTHON_NOTHING;
    if (work == PYTHON_INSTALL) {
        g_string_append(script, "exec python");
    } else if (work == PYTHON_LAYER_ONLY) {
        g_autofree char *activate = activation_path(input);
        append_word(script, "if [ -f ", activate, " ]; then set -- python; ");
        append_word(script, "else set -- ", arguments[0], "; fi; exec \"$1\"");
    } else {
        append_word(script, "exec ", arguments[0], "");
    }
    for (size_t index = 1; arguments[index]; index++)
        append_word(script, " ", arguments[index], "");
    return g_string_free(script, FALSE);
}

char *command_script(const PlanInput *input)
{
    return input->spec->run ? g_strdup(input->spec->run) : exec_script(input);
}

char *process_script(const PlanInput *input)
{
    enum {
        RUNNER = PROCESS_RUNNER_DESCRIPTOR,
        OUTPUT = PROCESS_SETUP_OUTPUT_DESCRIPTOR,
        GATE = PROCESS_GATE_DESCRIPTOR,
    };
    GString *script = g_string_new("{ ");
    append_setup(script, input->cloud->setup);
    if (python_work(input) != PYTHON_NOTHING) {
        g_autofree char *activate = activation_path(input);
        append_word(script, "set -e; if [ -f ", activate, " ]; ");
        append_word(script, "then . ", activate, "; fi; ");
    }
    append_setup(script, input->spec->setup);
    append_setup(script, input->roles->launcher->setup);
    g_string_append_printf(script, "} >&%d 2>&%d %d>&- %d>&- %d>&-; set +e; ", OUTPUT, OUTPUT, RUNNER, OUTPUT,
                           GATE);
    g_string_append_printf(script, "/proc/self/fd/%d snapshot >&%d 2>/dev/null || :; ", RUNNER, GATE);
    /* If the runner dies at the gate, the command must not start without its limits. */
    g_string_append_printf(script, "echo >&%d; read -r _ <&%d || exit; exec %d>&- %d>&- %d>&-\n", GATE, GATE,
                           RUNNER, OUTPUT, GATE);

    /* On a line of its own, so that the shell parses it after the set-up, with its aliases and options. */
    g_autofree char *command = command_script(input);
    g_string_append(script, command);
    return g_string_free(script, FALSE);
}
