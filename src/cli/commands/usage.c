/* stoker usage */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/fields.h"
#include "cli/shares.h"
#include "cli/table.h"

static const Option options[] = {
    {.names = "--since",
     .value = "WHEN",
     .help = "A date such as 2026-03-01, or an age such as 7d (default: 30d)"},
    {.names = "--until", .value = "WHEN", .help = "The same, for the period's end (default: now)"},
    {.names = "-q, --queue", .value = "QUEUE", .help = "Only the jobs of this queue"},
    {0},
};

/* Seconds since 1970, or -1. A date means its beginning, in the local time zone. */
static int64_t parse_moment(const char *text)
{
    int64_t age = 0;
    if (duration_parse(text, &age, NULL))
        return MAX(g_get_real_time() / 1000 - age, 0) / 1000;
    g_autofree char *whole = g_strconcat(text, strchr(text, ':') ? NULL : "T00:00:00", NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(whole, zone);
    return moment ? MAX(g_date_time_to_unix(moment), 0) : -1;
}

static bool add_moment(GString *target, const Arguments *arguments, const char *flag, GError **error)
{
    const char *text = arguments_value(arguments, flag);
    int64_t moment = text ? parse_moment(text) : 0;
    if (moment < 0) {
        g_autofree char *shown = text_excerpt(text);
        return error_set(error, ERROR_USAGE,
                         "%s: '%s' is no time; write 2026-03-01, 2026-03-01T12:00:00 or 7d", flag, shown);
    }
    if (text)
        g_string_append_printf(target, "%s=%" PRId64 "&", flag + strlen("--"), moment);
    return true;
}

static void add_hours(Table *table, const json_t *user, const char *key)
{
    table_add(table, STYLE_PLAIN, "%.2f", json_number_value(json_object_get(user, key)));
}

static void print_usage(const json_t *answer)
{
    bool with_npus = false;
    size_t index = 0;
    const json_t *user = NULL;
    json_array_foreach(json_object_get(answer, "users"), index, user)
        with_npus |= json_number_value(json_object_get(user, "npu_hours")) > 0;
    g_autoptr(Table) table = table_new();
    g_autofree char *header = g_strconcat("USER GPU-HOURS ", with_npus ? "NPU-HOURS " : "",
                                          "CPU-HOURS GPUS-NOW RECENT-USE WEIGHT QUOTA", NULL);
    table_add_header(table, header);
    json_array_foreach(json_object_get(answer, "users"), index, user) {
        table_take(table, STYLE_PLAIN, json_get_bytes(user, "user"));
        add_hours(table, user, "gpu_hours");
        if (with_npus)
            add_hours(table, user, "npu_hours");
        add_hours(table, user, "cpu_hours");
        table_take(table, STYLE_PLAIN, field_number(user, "gpus_now"));
        add_hours(table, user, "recent_use");
        table_take(table, STYLE_PLAIN, field_number(user, "weight"));
        table_take(table, STYLE_PLAIN, field_quota(user, "quota"));
        table_end_row(table);
    }
    g_autofree char *since = field_time(answer, "since");
    g_autofree char *until = field_time(answer, "until");
    print_result("From %s to %s", since, until);
    table_print(table, stdout);
}

static bool show_usage(Call *call, GError **error)
{
    g_autoptr(GString) target = g_string_new("/usage?");
    if (!add_moment(target, &call->arguments, "--since", error) ||
        !add_moment(target, &call->arguments, "--until", error))
        return false;
    const char *queue = arguments_value(&call->arguments, "--queue");
    if (queue)
        g_string_append_uri_escaped(g_string_append(target, "queue="), queue, NULL, FALSE);
    g_autoptr(json_t) answer = client_call(call->client, "GET", target->str, NULL, error);
    if (answer)
        (call->json ? print_json : print_usage)(answer);
    return answer != NULL;
}

const Command usage_command = {
    .name = "usage",
    .usage = "[FLAGS]",
    .summary = "Show GPU-hours by user",
    .details = "An administrator sees all users. RECENT-USE is what fair share goes by: the lowest for its\n"
               "weight starts first.",
    .examples = "usage\n"
                "usage --since 2026-03-01 --until 2026-04-01 -q dgx",
    .options = OPTION_TABLES(options, common_options),
    .run = show_usage,
};
