#include "cloud/container/apptainer.h"

#include "cloud/container/mounts.h"
#include "wire/plan.h"

/* The fields of --mount are those of a line of CSV. */
static void append_field(GString *option, const char *name, const char *path)
{
    g_autoptr(GString) value = g_string_new(path);
    g_string_replace(value, "\"", "\"\"", 0);
    g_string_append_printf(option, ",\"%s=%s\"", name, value->str);
}

static void add_mount(GStrvBuilder *arguments, const Mount *mount)
{
    g_autoptr(GString) option = g_string_new(mount->read_only ? "type=bind,ro" : "type=bind");
    append_field(option, "source", mount->source);
    append_field(option, "destination", mount->target);
    g_strv_builder_add_many(arguments, "--mount", option->str, NULL);
}

char **apptainer_command(const Placement *placement, const JobSpec *spec)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, ENGINE_APPTAINER, "--silent", "exec", "--cleanenv", "--no-eval",
                            "--writable-tmpfs", "--no-privs", "--no-home", "--pwd", "/", NULL);
    if (spec->gpu.milli > 0)
        g_strv_builder_add(arguments, "--nv");
    g_autoptr(GPtrArray) mounts = container_mounts(placement, spec);
    for (guint index = 0; index < mounts->len; index++)
        add_mount(arguments, mounts->pdata[index]);
    bool is_bare_name = !image_is_path(spec->image) && !strstr(spec->image, "://");
    g_autofree char *image = is_bare_name ? g_strconcat("docker://", spec->image, NULL)
                                          : task_user_path(placement->task, spec->image);
    g_strv_builder_add_many(arguments, image, CONTAINED_RUNNER, "run", placement->task_folder, NULL);
    return g_strv_builder_end(arguments);
}

void apptainer_add_to_launch(const Placement *placement, const JobSpec *spec, Buffer *request)
{
    g_auto(GStrv) arguments = apptainer_command(placement, spec);
    for (char **argument = arguments; *argument; argument++)
        message_add_text(request, REQUEST_ARGUMENT, *argument);
    /* So that a release finds one that is still fetching the image. */
    g_autofree char *token = g_strconcat(PLAN_TOKEN_VARIABLE "=", placement->task->token, NULL);
    message_add_text(request, REQUEST_VARIABLE, token);
}
