/* stoker audit */
#include <inttypes.h>

#include "cli/command.h"
#include "cli/fields.h"
#include "cli/table.h"

enum {
    DEFAULT_COUNT = 50,
    PAGE_SIZE = 1000,
    FIRST_REFUSAL = 400,
};

static const Option options[] = {
    {.names = "-n, --limit", .value = "COUNT", .help = "The newest so many entries (default: 50)"},
    {.names = "--user", .value = "NAME", .help = "Only what this user did, or what was done for this user"},
    {0},
};

/* Oldest first. */
static json_t *fetch_entries(const Call *call, int64_t count, GError **error)
{
    const char *user = arguments_value(&call->arguments, "--user");
    g_autofree char *encoded = g_uri_escape_string(user ? user : "", NULL, FALSE);
    g_autoptr(json_t) newest_first = json_array();
    for (int64_t before = INT64_MAX; count > 0; count -= PAGE_SIZE) {
        g_autofree char *target =
            g_strdup_printf("/audit?limit=%" PRId64 "&before=%" PRId64 "%s%s", MIN(count, PAGE_SIZE), before,
                            user ? "&user=" : "", encoded);
        g_autoptr(json_t) page = client_call(call->client, "GET", target, NULL, error);
        if (!page)
            return NULL;
        json_array_extend(newest_first, page);
        if (json_array_size(page) < PAGE_SIZE)
            break;
        before = json_get_number(json_array_get(page, PAGE_SIZE - 1), "id");
    }
    json_t *entries = json_array();
    for (size_t left = json_array_size(newest_first); left > 0; left--)
        json_array_append(entries, json_array_get(newest_first, left - 1));
    return entries;
}

static void add_row(Table *table, const json_t *entry)
{
    const char *other = json_get_text(entry, "for");
    table_take(table, STYLE_FAINT, field_time(entry, "time"));
    table_take(table, STYLE_PLAIN,
               other ? g_strdup_printf("%s for %s", json_get_text(entry, "user"), other)
                     : json_get_bytes(entry, "user"));
    table_take(table, STYLE_PLAIN, json_get_bytes(entry, "address"));
    table_take(table, STYLE_PLAIN, json_get_bytes(entry, "action"));
    table_take(table, json_get_number(entry, "status") >= FIRST_REFUSAL ? STYLE_BAD : STYLE_PLAIN,
               field_number(entry, "status"));
    table_take(table, STYLE_PLAIN, field_number(entry, "job"));
    table_take(table, STYLE_PLAIN, json_get_bytes(entry, "detail"));
    table_end_row(table);
}

static bool audit(Call *call, GError **error)
{
    int64_t count = DEFAULT_COUNT;
    g_autoptr(json_t) entries = arguments_number(&call->arguments, "--limit", &count, error)
                                    ? fetch_entries(call, count, error)
                                    : NULL;
    if (entries && call->json)
        print_json(entries);
    if (!entries || call->json)
        return entries != NULL;
    if (json_array_size(entries) == 0) {
        print_note("There are no entries.");
        return true;
    }
    g_autoptr(Table) table = table_new();
    table_add_header(table, "TIME USER FROM ACTION STATUS JOB DETAIL");
    for (size_t index = 0; index < json_array_size(entries); index++)
        add_row(table, json_array_get(entries, index));
    table_fit_terminal(table);
    table_print(table, stdout);
    return true;
}

const Command audit_command = {
    .name = "audit",
    .usage = "[FLAGS]",
    .summary = "Show who did what on a team's server",
    .details = "An administrator sees everybody's entries, and others their own.",
    .examples = "audit --user bob -n 200",
    .options = OPTION_TABLES(options, common_options),
    .run = audit,
};
