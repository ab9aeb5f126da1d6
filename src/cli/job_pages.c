#include "cli/job_pages.h"

#include <inttypes.h>

#include "cli/jobs.h"

bool job_pages_visit(Client *client, const char *query, int64_t ended, PageVisitor visit, void *data,
                     GError **error)
{
    for (int64_t before = INT64_MAX; before > 0;) {
        g_autofree char *target =
            g_strdup_printf("/list/jobs?before=%" PRId64 "&limit=%" PRId64 "%s", before, ended, query);
        g_autoptr(json_t) page = client_call(client, "GET", target, NULL, error);
        if (!page)
            return false;
        const json_t *jobs = json_object_get(page, "jobs");
        for (size_t index = 0; index < json_array_size(jobs); index++)
            ended -= job_has_ended(json_array_get(jobs, index));
        before = json_get_number(page, "next");
        visit(data, page);
    }
    return true;
}

static void print_items(void *data, json_t *page)
{
    bool *has_begun = data;
    const json_t *jobs = json_object_get(page, "jobs");
    if (json_array_size(jobs) == 0)
        return;
    g_autofree char *text = json_dumps(jobs, PRINTED_JSON_FLAGS);
    text[0] = *has_begun ? ',' : '[';
    (void)fwrite(text, 1, strlen(text) - strlen("\n]"), stdout);
    *has_begun = true;
}

bool job_pages_print_json(Client *client, const char *query, int64_t ended, GError **error)
{
    bool has_begun = false;
    if (!job_pages_visit(client, query, ended, print_items, &has_begun, error))
        return false;
    puts(has_begun ? "\n]" : "[]");
    return true;
}
