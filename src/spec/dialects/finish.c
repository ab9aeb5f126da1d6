#include "spec/dialects/finish.h"

#include "spec/roles.h"
#include "spec/scripts.h"

static json_t *command_with_finish(const JobSpec *spec, const char *finish)
{
    g_autofree char *command = command_text(spec);
    g_autofree char *code = g_strdup_printf("(%s\n)\nstatus=$?\n(%s\n)\nexit $status", command, finish);
    return json_pack("{so sn}", "run", json_from_bytes(code), "args");
}

bool job_spec_add_finish(JobSpec *spec, const char *finish, GError **error)
{
    if (!job_spec_check(spec, NULL))
        return true;
    /* Named by its path, the interpreter would not see what was installed for the job. */
    if (spec->module && spec->python)
        return error_set(error, ERROR_USAGE,
                         "-fc cannot go with both -m and --python; use -dc 'python -m ...'");
    if (!spec->name)
        spec->name = job_spec_default_name(spec);
    g_autoptr(RoleList) roles = role_list_new(spec);
    g_autoptr(json_t) commands = json_object();
    ROLE_FOREACH(role, roles)
        json_object_set_new(commands, role->name, command_with_finish(role->spec, finish));
    g_autoptr(json_t) keys = spec->roles
                                 ? json_pack("{sO sn sn sn}", "roles", commands, "run", "module", "args")
                                 : json_incref(json_object_get(commands, DEFAULT_ROLE));
    return job_spec_read_json(spec, keys, "finish_command", error);
}
