#include "store/job_listing.h"

#include "job/job.h"
#include "store/job_counts.h"
#include "store/job_table.h"
#include "wire/compare.h"

#define IDS_OF(query) "SELECT json_group_array(id) AS ids_json FROM (" query ")"
#define LISTED "SELECT id FROM jobs INDEXED BY jobs_listed WHERE words IS NOT NULL"
#define IN_STATE " AND state = :state AND owner = :owner"
#define NEWEST " AND id < :before ORDER BY id DESC LIMIT :limit"
#define MEMBER(name) ", json_extract(folded, '$." name "') AS " name

typedef struct Candidate {
    int64_t id;
    bool has_ended;
} Candidate;

typedef struct Search {
    Database *database;
    const json_t *arguments;
    json_t *values;
    GArray *candidates;
    json_t *omitted;
} Search;

/* One query for each state walks its index in order; a single one would sort every job that ever ran. */
static bool add_candidates(const Search *search, const char *query, JobState state, int64_t limit,
                           GError **error)
{
    json_object_set_new(search->values, "state", json_string(job_state_name(state)));
    json_object_set_new(search->values, "limit", json_integer(limit));
    g_autoptr(json_t) row = database_query_row(search->database, query, search->values, error);
    const json_t *ids = json_object_get(row, "ids");
    for (size_t index = 0; index < json_array_size(ids); index++) {
        Candidate candidate = {json_integer_value(json_array_get(ids, index)), job_state_is_final(state)};
        g_array_append_val(search->candidates, candidate);
    }
    return row != NULL;
}

/* One more than a page can take, to learn whether there are more. */
static int64_t limit_for(const Search *search, JobState state)
{
    int64_t wanted = job_state_is_final(state) ? json_get_number(search->arguments, "ended") : INT64_MAX;
    return MIN(wanted, JOB_TABLE_PAGE) + 1;
}

static bool is_wanted(const Search *search, JobState state)
{
    const json_t *states = json_object_get(search->arguments, "states");
    for (size_t index = 0; index < json_array_size(states); index++) {
        if (g_str_equal(json_string_value(json_array_get(states, index)), job_state_name(state)))
            return true;
    }
    return false;
}

static bool search_state(const Search *search, JobState state, int64_t count, GError **error)
{
    // clang-format off
    static const char ends[] = IDS_OF(
        "SELECT id FROM (SELECT id FROM (" LISTED IN_STATE " ORDER BY id LIMIT :limit) UNION ALL"
        " SELECT id FROM (" LISTED IN_STATE " ORDER BY id DESC LIMIT :limit)) WHERE id < :before");
    // clang-format on
    if (!json_get_flag(search->arguments, "abridged") || job_state_is_final(state) ||
        count <= JOB_LISTING_CROWD)
        return add_candidates(search, IDS_OF(LISTED IN_STATE NEWEST), state, limit_for(search, state), error);
    json_object_set_new(search->omitted, job_state_name(state),
                        json_integer(count - 2 * (int64_t)JOB_LISTING_ENDS));
    return add_candidates(search, ends, state, JOB_LISTING_ENDS, error);
}

static bool search_listed(const Search *search, GError **error)
{
    g_autoptr(json_t) counts = job_counts_of_listed(search->database, search->arguments, error);
    for (size_t index = 0; index < json_array_size(counts); index++) {
        const json_t *row = json_array_get(counts, index);
        JobState state = JOB_QUEUED;
        if (job_state_parse(json_get_text(row, "state"), &state) && is_wanted(search, state) &&
            !search_state(search, state, json_get_number(row, "count"), error))
            return false;
    }
    return counts != NULL;
}

static bool search_frameworks(const Search *search, const json_t *frameworks, GError **error)
{
    static const char query[] = IDS_OF(
        "SELECT id FROM jobs INDEXED BY jobs_by_framework WHERE framework = :framework" IN_STATE NEWEST);
    for (size_t index = 0; index < json_array_size(frameworks); index++) {
        json_object_set(search->values, "framework", json_array_get(frameworks, index));
        for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
            if (is_wanted(search, state) &&
                !add_candidates(search, query, state, limit_for(search, state), error))
                return false;
        }
    }
    return true;
}

static int compare_newest_first(const void *first, const void *second)
{
    int64_t first_id = ((const Candidate *)first)->id;
    int64_t second_id = ((const Candidate *)second)->id;
    return COMPARE(second_id, first_id);
}

/* Returns {ids, next, has_older}. */
static json_t *choose_page(GArray *candidates, int64_t ended_left)
{
    g_array_sort(candidates, compare_newest_first);
    json_t *ids = json_array();
    json_t *page = json_pack("{so}", "ids", ids);
    for (guint index = 0; index < candidates->len; index++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, index);
        if (json_array_size(ids) == JOB_TABLE_PAGE) {
            json_object_set(page, "next", json_array_get(ids, JOB_TABLE_PAGE - 1));
            break;
        }
        if (candidate->has_ended && ended_left-- <= 0)
            json_object_set_new(page, "has_older", json_true());
        else
            json_array_append_new(ids, json_integer(candidate->id));
    }
    return page;
}

/* SQLite finds these members in a fraction of the time that reading the whole job takes. */
static json_t *pick_briefly(Database *database, const json_t *page, GError **error)
{
    // clang-format off
    static const char query[] =
        "SELECT jobs.id, name, state, iif(json_type(folded, '$.roles[1]') IS NULL,"
        " json_extract(folded, '$.roles[0].replicas'),"
        " (SELECT sum(json_extract(value, '$.replicas')) FROM json_each(folded, '$.roles'))) AS size,"
        " json_extract(folded, '$.trial_count') AS trials" MEMBER("command") MEMBER("message")
        MEMBER("category") MEMBER("finding") MEMBER("submitted_at") MEMBER("started_at") MEMBER("ended_at")
        ", iif(deleting OR json_type(folded, '$.outputs') IS NOT NULL, folded, NULL) AS job_json"
        " FROM json_each(:ids) AS picked CROSS JOIN jobs ON jobs.id = picked.value";
    // clang-format on
    return database_query(database, query, page, error);
}

json_t *job_listing_page(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) values = json_copy((json_t *)arguments);
    g_autoptr(json_t) omitted = json_object();
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    Search search = {database, arguments, values, candidates, omitted};
    const json_t *frameworks = json_object_get(arguments, "frameworks");
    if (!(json_array_size(frameworks) > 0 ? search_frameworks(&search, frameworks, error)
                                          : search_listed(&search, error)))
        return NULL;
    g_autoptr(json_t) page = choose_page(candidates, json_get_number(arguments, "ended"));
    json_t *jobs = (json_get_flag(arguments, "brief") ? pick_briefly : job_table_pick)(database, page, error);
    if (!jobs)
        return NULL;
    json_object_set_new(page, "jobs", jobs);
    json_object_set(page, "omitted", omitted);
    return g_steal_pointer(&page);
}
