#include "store/job_table.h"

#include "base/hash.h"
#include "store/job_search.h"

#define IS_DELETING "ifnull(:deleting, 0)"
#define IS_OWING "coalesce(:deleting, :owes_report, instr(:notify_on, :state), 0) > 0"
#define DOCUMENT(name) "(SELECT id FROM documents WHERE owner = :owner AND hash = :" name ")"
#define ORIGIN_OF_SWEEP "(SELECT origin FROM jobs WHERE id = :sweep)"

/* Adds its hash to the columns, by the same name. RETURNING its id would cost SQLite a temporary table. */
static bool use_document(Database *database, const json_t *arguments, const char *name, json_t *columns,
                         GError **error)
{
    g_autofree char *body = json_to_text(json_object_get(arguments, name));
    Hash hash = hash_of(bytes_of_text(body));
    json_object_set_new(columns, name, json_string(hash.text));
    g_autoptr(json_t) values = json_pack("{sO ss so}", "owner", json_object_get(columns, "owner"), "hash",
                                         hash.text, "body", json_string_nocheck(body));
    return database_run(database,
                        "INSERT INTO documents (owner, uses, hash, body) VALUES (:owner, 1, :hash, :body)"
                        " ON CONFLICT (owner, hash) DO UPDATE SET uses = uses + 1",
                        values, error);
}

static bool use_origin(Database *database, const json_t *arguments, json_t *columns, GError **error)
{
    if (!json_get_number(columns, "sweep"))
        return use_document(database, arguments, "origin", columns, error);
    return database_run(database, "UPDATE documents SET uses = uses + 1 WHERE id = " ORIGIN_OF_SWEEP, columns,
                        error);
}

static bool insert_job(Database *database, const json_t *arguments, json_t *columns, GError **error)
{
    if (!database_require_room(database, error) ||
        !use_document(database, arguments, "spec", columns, error) ||
        !use_origin(database, arguments, columns, error))
        return false;
    json_object_set(columns, "request_key", json_object_get(arguments, "request_key"));
    json_object_set_new(columns, "words", job_search_words(columns));
    // clang-format off
    static const char statement[] =
        "INSERT INTO jobs (id, owner, name, state, resumes, framework, sweep, package, request_key, folded,"
        " cloud, queue, words, deleting, owing, spec, origin)"
        " VALUES (:id, :owner, :name, :state, nullif(:files_of, :id), iif(:type IS NULL, :framework, 0),"
        " :sweep, :package, :request_key, :folded, :cloud, :queue, :words, " IS_DELETING ", " IS_OWING ", "
        DOCUMENT("spec") ", ifnull(" DOCUMENT("origin") ", " ORIGIN_OF_SWEEP "))";
    // clang-format on
    return database_run(database, statement, columns, error);
}

/* All but the first have rows of their own, so that an event costs no more in a large gang. Returns the job
 * without them. */
static json_t *save_further_tasks(Database *database, json_t *job, GError **error)
{
    json_t *tasks = json_object_get(job, "tasks");
    if (json_array_size(tasks) <= 1)
        return json_incref(job);
    for (size_t index = 1; index < json_array_size(tasks); index++) {
        json_t *task = json_array_get(tasks, index);
        g_autoptr(json_t) values = json_pack("{sO sO sO}", "job", json_object_get(job, "id"), "rank",
                                             json_object_get(task, "rank"), "folded", task);
        if (!database_run(database, "INSERT OR REPLACE INTO tasks VALUES ((:job << 20) + :rank, :folded)",
                          values, error))
            return NULL;
    }
    json_t *rest = json_copy(job);
    json_object_set_new(rest, "tasks", json_pack("[O]", json_array_get(tasks, 0)));
    return rest;
}

static bool has_further_tasks(const json_t *job)
{
    const json_t *roles = json_object_get(job, "roles");
    return json_array_size(roles) > 1 || json_get_number(json_array_get(roles, 0), "replicas") > 1;
}

/* Makes the `job` of a row whole. */
static bool load_further_tasks(Database *database, const json_t *row, GError **error)
{
    const json_t *job = json_object_get(row, "job");
    if (!has_further_tasks(job))
        return true;
    g_autoptr(json_t) rows = database_query(
        database, "SELECT folded AS task_json FROM tasks WHERE id > :id << 20 AND id < (:id + 1) << 20", job,
        error);
    size_t index = 0;
    const json_t *found = NULL;
    json_array_foreach(rows, index, found)
        json_array_append(json_object_get(job, "tasks"), json_object_get(found, "task"));
    return rows != NULL;
}

/* Takes over the rows, which may be NULL, and returns them with their jobs made whole. */
static json_t *with_further_tasks(Database *database, json_t *rows, GError **error)
{
    for (size_t index = 0; index < json_array_size(rows); index++) {
        if (!load_further_tasks(database, json_array_get(rows, index), error)) {
            json_decref(rows);
            return NULL;
        }
    }
    return rows;
}

static bool save_upload(Database *database, const json_t *job, json_t *upload, GError **error)
{
    if (!upload)
        return true;
    g_autoptr(json_t) values = json_pack("{sO sO}", "id", json_object_get(job, "id"), "body", upload);
    return database_run(database,
                        json_is_null(upload) ? "DELETE FROM uploads WHERE id = :id"
                                             : "INSERT OR REPLACE INTO uploads VALUES (:id, :body)",
                        values, error);
}

static bool insert_events(Database *database, const json_t *job, const json_t *events, GError **error)
{
    for (size_t index = 0; index < json_array_size(events); index++) {
        /* These arguments are the store's own by now. */
        json_t *event = json_array_get(events, index);
        json_object_set_nocheck(event, "job", json_object_get(job, "id"));
        if (!database_run(
                database,
                "INSERT INTO events VALUES ((:job << 20) + :sequence, :time, :type, :state, :message,"
                " :data)",
                event, error))
            return false;
    }
    return true;
}

json_t *job_table_save(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) job = save_further_tasks(database, json_object_get(arguments, "job"), error);
    if (!job)
        return NULL;
    g_autoptr(json_t) columns = json_copy(job);
    json_object_set(columns, "folded", job);
    const json_t *events = json_object_get(arguments, "events");
    bool saved = json_object_get(arguments, "spec")
                     ? insert_job(database, arguments, columns, error)
                     : database_run(database,
                                    "UPDATE jobs SET state = :state, deleting = " IS_DELETING
                                    ", owing = " IS_OWING ", folded = :folded WHERE id = :id",
                                    columns, error);
    saved = saved && save_upload(database, job, json_object_get(arguments, "upload"), error) &&
            insert_events(database, job, events, error);
    return saved ? json_integer((json_int_t)json_array_size(events)) : NULL;
}

json_t *job_table_delete(Database *database, const json_t *arguments, GError **error)
{
    static const char *const statements[] = {
        "UPDATE documents SET uses = uses - 1 WHERE id IN"
        " (SELECT spec FROM jobs WHERE id = :id UNION ALL SELECT origin FROM jobs WHERE id = :id)",
        "DELETE FROM documents WHERE uses <= 0 AND id IN"
        " (SELECT spec FROM jobs WHERE id = :id UNION ALL SELECT origin FROM jobs WHERE id = :id)",
        "DELETE FROM events WHERE id >= :id << 20 AND id < (:id + 1) << 20",
        "DELETE FROM tasks WHERE id >= :id << 20 AND id < (:id + 1) << 20",
        "DELETE FROM jobs WHERE id = :id",
        "UPDATE counters SET value = max(value, :id) WHERE name = 'deleted_job'",
    };
    for (size_t index = 0; index < G_N_ELEMENTS(statements); index++) {
        if (!database_run(database, statements[index], arguments, error))
            return NULL;
    }
    return json_true();
}

json_t *job_table_find(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) row =
        database_query_row(database,
                           "SELECT folded AS job_json, body AS spec_json FROM jobs"
                           " JOIN documents ON documents.id = spec WHERE jobs.owner = :owner AND jobs.id ="
                           " ifnull(:id, (SELECT max(id) FROM jobs WHERE owner = :owner AND name = :name))",
                           arguments, error);
    return load_further_tasks(database, row, error) ? g_steal_pointer(&row) : NULL;
}

json_t *job_table_reference(int64_t owner, const char *reference)
{
    bool is_id = *reference && strspn(reference, G_CSET_DIGITS) == strlen(reference);
    return json_pack("{sI so}", "owner", (json_int_t)owner, is_id ? "id" : "name",
                     is_id ? json_integer(g_ascii_strtoll(reference, NULL, 10)) : json_from_bytes(reference));
}

json_t *job_table_documents(Database *database, const json_t *arguments, GError **error)
{
    return database_query_row(database,
                              "SELECT (SELECT body FROM documents WHERE id = spec) AS spec_json,"
                              " (SELECT body FROM documents WHERE id = origin) AS origin_json"
                              " FROM jobs WHERE id = :id",
                              arguments, error);
}

json_t *job_table_upload(Database *database, const json_t *arguments, GError **error)
{
    return database_query_row(database, "SELECT body AS upload_json FROM uploads WHERE id = :id", arguments,
                              error);
}

json_t *job_table_sweep(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) documents = job_table_documents(database, arguments, error);
    g_autoptr(json_t) upload = documents ? job_table_upload(database, arguments, error) : NULL;
    if (!upload)
        return NULL;
    json_object_update(documents, upload);
    json_t *marks = database_query(database,
                                   "SELECT json_extract(folded, '$.marks') AS marks_json FROM jobs"
                                   " WHERE sweep = :id AND marks_json IS NOT NULL",
                                   arguments, error);
    return marks ? json_pack("{sO so}", "documents", documents, "marks", marks) : NULL;
}

/* The score of one that ended early says little beside that of one that finished. */
json_t *job_table_ranking(Database *database, const json_t *arguments, GError **error)
{
    return database_query_row(
        database,
        "SELECT json_group_array(id) AS ids_json FROM (SELECT id FROM jobs"
        " WHERE state IN (SELECT value FROM json_each(:states)) AND sweep = :id"
        " ORDER BY CASE state WHEN 'succeeded' THEN 0 WHEN 'stopped' THEN 2 WHEN 'failed' THEN 3 ELSE 1 END,"
        " json_extract(folded, '$.score') * :sign NULLS LAST, id LIMIT :limit OFFSET :offset)",
        arguments, error);
}

json_t *job_table_pick(Database *database, const json_t *arguments, GError **error)
{
    json_t *rows = database_query(database,
                                  "SELECT folded AS job_json FROM json_each(:ids) AS picked"
                                  " CROSS JOIN jobs ON jobs.id = picked.value ORDER BY picked.key",
                                  arguments, error);
    return with_further_tasks(database, rows, error);
}

json_t *job_table_trials(Database *database, const json_t *arguments, GError **error)
{
    json_t *rows = database_query(
        database, "SELECT folded AS job_json FROM jobs WHERE sweep = :id LIMIT :limit", arguments, error);
    return with_further_tasks(database, rows, error);
}

json_t *job_table_events(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) job =
        database_query_row(database, "SELECT state FROM jobs WHERE id = :id", arguments, error);
    if (!job)
        return NULL;
    g_autoptr(json_t) values = json_copy((json_t *)arguments);
    json_object_set_new(values, "limit", json_integer(JOB_TABLE_PAGE));
    json_t *events = database_query(database,
                                    "SELECT id - (:id << 20) AS sequence, time, type, state, message,"
                                    " data AS data_json FROM events"
                                    " WHERE id > (:id << 20) + :after AND id < (:id + 1) << 20"
                                    " ORDER BY id LIMIT :limit",
                                    values, error);
    return events ? json_pack("{sO* so}", "state", json_object_get(job, "state"), "events", events) : NULL;
}

json_t *job_table_sharers(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database,
                          "SELECT id, state FROM jobs WHERE (id = :files_of OR resumes = :files_of)"
                          " AND (NOT deleting OR state = 'stopping')",
                          arguments, error);
}

json_t *job_table_packages(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database,
                          "SELECT DISTINCT package FROM jobs WHERE owner = :owner AND package IS NOT NULL",
                          arguments, error);
}
