#include "server/backup/settlement.h"

#include "job/event.h"
#include "store/job_table.h"

static bool check_soundness(Database *database, GError **error)
{
    g_autoptr(json_t) row = database_query_row(database, "PRAGMA quick_check(1)", NULL, error);
    const char *verdict = json_get_text(row, "quick_check");
    return row && (g_strcmp0(verdict, "ok") == 0 ||
                   error_set(error, ERROR_INVALID, "it is damaged (%s); use another backup", verdict));
}

static bool settle_job(Database *database, const json_t *stored, Settlement *settlement, GError **error)
{
    g_autoptr(Job) job = job_from_json(stored);
    g_autoptr(json_t) nothing = json_object();
    JobEvent event = {EVENT_RESTORED, g_get_real_time(), nothing};
    g_autofree char *sentence = job_apply(job, &event);
    settlement->stopped += job_state_is_final(job->state);
    settlement->followed += !job_state_is_final(job->state);
    g_autoptr(json_t) arguments = json_pack("{so s[o]}", "job", job_to_json(job, NULL), "events",
                                            job_event_to_json(job, &event, sentence));
    g_autoptr(json_t) saved = job_table_save(database, arguments, error);
    return saved != NULL;
}

bool settlement_make(Database *database, Settlement *settlement, GError **error)
{
    if (!check_soundness(database, error) || !database_begin(database, true, error))
        return false;
    g_autoptr(json_t) unfinished = database_query(database,
                                                  "SELECT json_array(id) AS ids_json FROM jobs"
                                                  " WHERE " JOB_IS_UNFINISHED,
                                                  NULL, error);
    for (size_t index = 0; index < json_array_size(unfinished); index++) {
        g_autoptr(json_t) rows = job_table_pick(database, json_array_get(unfinished, index), error);
        if (!rows ||
            !settle_job(database, json_object_get(json_array_get(rows, 0), "job"), settlement, error))
            return false;
    }
    return unfinished && database_run(database, "COMMIT", NULL, error);
}
