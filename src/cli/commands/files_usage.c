/* stoker files usage and quota */
#include "base/units.h"
#include "cli/command.h"
#include "cli/fields.h"
#include "cli/table.h"

static const Option usage_options[] = {
    {.names = "-a, --all", .help = "Every user, as last measured (administrators)"},
    {0},
};

static char *describe_quota(const json_t *disk)
{
    char *size = field_size(disk, "quota");
    return size ? size : g_strdup("none");
}

static void print_disks(const json_t *disks)
{
    g_autoptr(Table) table = table_new();
    table_add_header(table, "USER USED QUOTA MEASURED");
    size_t index = 0;
    const json_t *disk = NULL;
    json_array_foreach(disks, index, disk) {
        bool is_known = json_array_size(json_object_get(disk, "parts")) > 0;
        int64_t quota = json_get_number(disk, "quota");
        table_take(table, STYLE_PLAIN, json_get_bytes(disk, "user"));
        table_take(table, quota && json_get_number(disk, "used") >= quota ? STYLE_BAD : STYLE_PLAIN,
                   is_known ? field_size(disk, "used") : NULL);
        table_take(table, STYLE_PLAIN, describe_quota(disk));
        table_take(table, STYLE_PLAIN, field_time(disk, "measured_at"));
        table_end_row(table);
    }
    table_print(table, stdout);
}

static char *describe_place(const json_t *part)
{
    g_autofree char *cloud = json_get_bytes(part, "cloud");
    g_autofree char *host = json_get_bytes(part, "host");
    if (!cloud)
        return g_strdup("the server");
    return g_strcmp0(cloud, host) == 0 ? g_strdup(cloud) : g_strdup_printf("%s (%s)", cloud, host);
}

static void print_disk(const json_t *disk)
{
    g_autoptr(Table) table = table_new();
    table_add_header(table, "WHAT WHERE SIZE");
    size_t index = 0;
    const json_t *part = NULL;
    json_array_foreach(json_object_get(disk, "parts"), index, part) {
        g_autofree char *place = describe_place(part);
        g_autofree char *trouble = json_get_bytes(part, "trouble");
        if (trouble)
            print_note("The %s on %s could not be measured now: %s", json_get_text(part, "kind"), place,
                       trouble);
        if (json_get_number(part, "size") == 0)
            continue;
        table_take(table, STYLE_PLAIN, json_get_bytes(part, "kind"));
        table_add(table, STYLE_PLAIN, "%s", place);
        table_take(table, STYLE_PLAIN, field_size(part, "size"));
        table_end_row(table);
    }
    table_print(table, stdout);
    g_autofree char *used = field_size(disk, "used");
    g_autofree char *quota = field_size(disk, "quota");
    g_autofree char *time = field_time(disk, "measured_at");
    if (!time)
        print_note("The first measurement is still under way; ask again later.");
    else if (quota)
        print_result("%s used of a quota of %s, as of %s", used, quota, time);
    else
        print_result("%s used, with no quota, as of %s", used, time);
}

static char *user_target(const char *user, const char *rest)
{
    g_autofree char *escaped = g_uri_escape_string(user, NULL, FALSE);
    return g_strconcat("/disks/", escaped, rest, NULL);
}

static bool show_usage(Call *call, GError **error)
{
    const char *user = arguments_word(&call->arguments, 0);
    bool is_of_all = arguments_have(&call->arguments, "--all");
    if (user && is_of_all)
        return error_set(error, ERROR_USAGE, "give a user or --all, not both");
    g_autofree char *target =
        user ? user_target(user, "?measure=true") : g_strdup(is_of_all ? "/disks" : "/disk?measure=true");
    slow_note_set("Measuring...");
    g_autoptr(json_t) answer = client_call(call->client, "GET", target, NULL, error);
    slow_note_cancel();
    if (answer)
        (call->json ? print_json : is_of_all ? print_disks : print_disk)(answer);
    return answer != NULL;
}

static bool set_quota(Call *call, GError **error)
{
    if (call->arguments.words->len < 2)
        return error_set(error, ERROR_USAGE, "name a user and a size; `%s files usage` shows your own quota",
                         g_get_prgname());
    const char *size = arguments_word(&call->arguments, 1);
    int64_t bytes = 0;
    if (!g_str_equal(size, "none") && !g_str_equal(size, "default") && !size_parse(size, &bytes, error))
        return error_as_usage(error);
    g_autofree char *target = user_target(arguments_word(&call->arguments, 0), "");
    g_autoptr(json_t) body = json_pack("{so}", "quota", json_from_bytes(size));
    g_autoptr(json_t) disk = client_call(call->client, "PATCH", target, body, error);
    g_autofree char *quota = describe_quota(disk);
    if (disk && call->json)
        print_json(disk);
    else if (disk)
        print_result("the disk quota of %s is %s%s", json_get_text(disk, "user"), quota,
                     json_get_flag(disk, "is_default") ? ", the default" : "");
    return disk != NULL;
}

const Command files_usage_command = {
    .name = "files usage",
    .usage = "[USER] [FLAGS]",
    .summary = "Measure the disk space that you use, and show your quota",
    .details = "Only an administrator may name a user.",
    .examples = "files usage\n"
                "files usage --all",
    .options = OPTION_TABLES(usage_options, common_options),
    .most_words = 1,
    .run = show_usage,
};

const Command files_quota_command = {
    .name = "files quota",
    .usage = "USER SIZE [FLAGS]",
    .summary = "Set a user's disk quota (administrators)",
    .details = "SIZE may also be `none`, or `default` for the configuration's `disk.quota`.",
    .examples = "files quota alice 500G",
    .options = OPTION_TABLES(common_options),
    .most_words = 2,
    .run = set_quota,
};
