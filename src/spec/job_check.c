/* The rules that span several keys of a finished job. */
#include "base/text.h"
#include "spec/container_values.h"
#include "spec/frameworks/framework_type.h"
#include "spec/launchers/launcher.h"
#include "spec/notebook/notebook.h"
#include "spec/roles.h"
#include "spec/values.h"

static size_t command_size(const JobSpec *spec)
{
    g_autofree char *arguments =
        text_join_arguments((const char *const *)(spec->argv ? spec->argv : spec->args));
    return quoted_size(spec->setup) + quoted_size(spec->run) + strlen(arguments);
}

static bool check_command_is_given(const JobSpec *spec, GError **error)
{
    if (spec->run || spec->argv || spec->module || spec->type || spec->notebook == 1 ||
        launcher_find(spec->launcher)->role_command)
        return true;
    return error_set(error, ERROR_INVALID, "the job has no command; %s",
                     json_is_string(spec->framework) ? "-f names a framework, and a job file needs no flag"
                                                     : "set `run` or `module`, or put a command after `--`");
}

static bool check_module(const JobSpec *spec, GError **error)
{
    if (spec->args && !spec->module)
        return error_set(error, ERROR_INVALID,
                         "`args` goes with `module`; put the arguments into the command");
    if (spec->module && (strpbrk(spec->module, " /") || spec->module[0] == '-'))
        return error_set(error, ERROR_INVALID,
                         "module: '%s' is not a Python module's name; write it as in trainer.task, with its "
                         "arguments in `args`",
                         spec->module);
    return true;
}

static bool check_cloud_path(const char *key, const char *path, GError **error)
{
    return !path || g_path_is_absolute(path) || path_is_from_home(path) ||
           error_set(error, ERROR_INVALID, "%s: give an absolute path, or one that begins with ~/", key);
}

bool job_spec_check_task(const JobSpec *spec, GError **error)
{
    if (!variables_check_size(spec->env, error) || !framework_keys_check(spec, error) ||
        !check_command_is_given(spec, error))
        return false;
    if (spec->ports && g_strcmp0(spec->launcher, "taskroles") != 0)
        return error_set(error, ERROR_INVALID,
                         "`ports` goes with `launcher: taskroles`; add that, or remove it");
    const char *image_path = spec->image && image_is_path(spec->image) ? spec->image : NULL;
    if (!check_module(spec, error) || !check_cloud_path("workdir", spec->workdir, error) ||
        !check_cloud_path("image", image_path, error))
        return false;
    if (spec->gpu.milli > 0 && spec->npu.milli > 0)
        return error_set(error, ERROR_INVALID, "a task has GPUs or NPUs, not both; remove `gpu` or `npu`");
    if (command_size(spec) > COMMAND_LIMIT)
        return error_set(
            error, ERROR_INVALID,
            "`setup` and the command are together longer than the limit of %d KiB; move them into "
            "a script",
            COMMAND_LIMIT / 1024);
    return true;
}

/* Keys that would do nothing, or that would keep a framework's nodes idle. */
static bool check_course(const JobSpec *spec, GError **error)
{
    if (spec->retry_on && spec->retries == SPEC_UNSET)
        return error_set(error, ERROR_INVALID, "`retry_on` goes with `retries`; say how many");
    if (spec->warn_before != SPEC_UNSET && spec->warn_signal == SPEC_UNSET && spec->notebook != 1)
        return error_set(error, ERROR_INVALID,
                         "`warn_before` goes with `warn_signal`; name one, such as USR1");
    if (spec->notify.on && !spec->notify.webhook && !spec->notify.command)
        return error_set(error, ERROR_INVALID, "notify: give a `webhook` or a `command`");
    if ((spec->type || spec->interactive == 1) && (spec->retries > 0 || spec->sweep.parameters))
        return error_set(error, ERROR_INVALID,
                         "a framework or a shell runs once; remove `retries` and `sweep`");
    if (json_is_object(spec->framework) && (spec->after || spec->sweep.parameters))
        return error_set(
            error, ERROR_INVALID,
            "`after` and `sweep` cannot go with a framework of the job's own; launch that first, "
            "and name it with -f");
    return sweep_check(spec, error);
}

bool job_spec_check(const JobSpec *spec, GError **error)
{
    g_autoptr(RoleList) roles = role_list_new(spec);
    if (!notebook_check(spec, error) || !role_list_check(roles, error) || !check_course(spec, error))
        return false;
    g_autoptr(JobSpec) own = job_spec_own_framework(spec);
    if (!own || (own_framework_check(own, error) && job_spec_check(own, error)))
        return true;
    g_prefix_error(error, "framework: ");
    return false;
}
