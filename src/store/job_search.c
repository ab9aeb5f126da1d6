#include "store/job_search.h"

#include "store/job_counts.h"
#include "store/job_table.h"

#define MATCHES                                                                                       \
    " FROM jobs INDEXED BY jobs_listed WHERE words IS NOT NULL AND owner = :owner"                    \
    " AND (:text IS NULL OR id IS :id OR instr(words, :text)) AND (:cloud IS NULL OR cloud = :cloud)" \
    " AND (:queue IS NULL OR queue = :queue) AND (:framework IS NULL OR framework = :framework)"
#define IN_STATE(name) "SELECT id" MATCHES " AND :" name " AND state = '" name "'"

enum {
    COMMAND_LIMIT = 200, /* characters */
};

json_t *job_search_text(const char *text)
{
    g_autoptr(json_t) unicode = json_from_bytes(text);
    g_autofree char *folded = g_utf8_casefold(json_string_value(unicode), -1);
    return json_string(folded);
}

json_t *job_search_words(const json_t *job)
{
    if (json_get_text(job, "type") || json_get_number(job, "sweep"))
        return json_null();
    const char *command = json_get_text(job, "command");
    g_autofree char *start = command && g_utf8_strlen(command, -1) > COMMAND_LIMIT
                                 ? g_utf8_substring(command, 0, COMMAND_LIMIT)
                                 : g_strdup(command);
    g_autofree char *words = g_strconcat(json_get_text(job, "name"), "\n", start, NULL);
    return job_search_text(words);
}

/* The index has each state's jobs in order, so SQLite merges these and sorts nothing. */
static json_t *find_page(Database *database, const json_t *arguments, GError **error)
{
    // clang-format off
    static const char query[] =
        "SELECT json_group_array(id) AS ids_json FROM ("
        IN_STATE("queued") " UNION ALL " IN_STATE("pending") " UNION ALL "
        IN_STATE("preparing") " UNION ALL " IN_STATE("running") " UNION ALL "
        IN_STATE("stopping") " UNION ALL " IN_STATE("succeeded") " UNION ALL "
        IN_STATE("failed") " UNION ALL " IN_STATE("stopped")
        " ORDER BY id DESC LIMIT :limit OFFSET :offset)";
    // clang-format on
    g_autoptr(json_t) page = database_query_row(database, query, arguments, error);
    return page ? job_table_pick(database, page, error) : NULL;
}

static json_t *count_matches(Database *database, const json_t *arguments, GError **error)
{
    if (!json_get_text(arguments, "text") && !json_get_text(arguments, "cloud") &&
        !json_get_text(arguments, "queue") && !json_get_number(arguments, "framework"))
        return job_counts_of_listed(database, arguments, error);
    return database_query(database, "SELECT state, count(*) AS count" MATCHES " GROUP BY state", arguments,
                          error);
}

json_t *job_search(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) counts = count_matches(database, arguments, error);
    json_t *jobs = counts ? find_page(database, arguments, error) : NULL;
    return jobs ? json_pack("{so sO}", "jobs", jobs, "counts", counts) : NULL;
}
