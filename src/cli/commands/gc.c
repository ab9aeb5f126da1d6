/* stoker gc */
#include "cli/command.h"
#include "cli/fields.h"
#include "cli/output.h"

static bool collect(Call *call, GError **error)
{
    g_autoptr(json_t) removed = client_call(call->client, "POST", "/gc", NULL, error);
    if (!removed)
        return false;
    if (call->json) {
        print_json(removed);
        return true;
    }
    g_autofree char *packages = count_describe(json_get_number(removed, "packages"), "package");
    g_autofree char *environments =
        count_describe(json_get_number(removed, "environments"), "Python environment");
    g_autofree char *size = field_size(removed, "bytes");
    print_result("removed %s and %s, freeing %s", packages, environments, size);
    if (json_get_number(removed, "runners") > 0) {
        g_autofree char *runners = count_describe(json_get_number(removed, "runners"), "old runner");
        print_result("that includes %s", runners);
    }
    size_t index;
    json_t *skipped;
    json_array_foreach(json_object_get(removed, "skipped"), index, skipped) {
        g_autofree char *site = json_get_bytes(skipped, "site");
        g_autofree char *reason = json_get_bytes(skipped, "reason");
        print_error("skipped %s of cloud %s: %s", site, json_get_text(skipped, "cloud"), reason);
    }
    return true;
}

const Command gc_command = {
    .name = "gc",
    .usage = "[FLAGS]",
    .summary = "Remove cached packages and Python environments that no job uses",
    .details = "Jobs, their logs and their files are never touched; `delete` removes those.",
    .examples = "gc",
    .options = OPTION_TABLES(common_options),
    .run = collect,
};
