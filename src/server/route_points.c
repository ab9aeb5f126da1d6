/* A job's points as rows of CSV or JSON. No curve holds them all, so the logs are parsed once more, at the
 * pace of the client, after the kept curves have settled which are meant. */
#include <inttypes.h>
#include <math.h>

#include "metrics/numbers.h"
#include "server/curves_feed.h"
#include "server/curves_query.h"
#include "server/routes.h"

#define CSV_HEADER "job,task,process,source,name,step,value\n"
#define EVERY_POINT INT64_MAX

/* A worker may still have it when the call has ended, so the feed's curves own it. */
typedef struct Rows {
    bool is_csv;
    GHashTable *starts; /* what each chosen series' rows begin with, by its key */
    GHashTable *known;  /* the same or NULL, by the Series of the second reading */
    GString *text;
} Rows;

typedef struct Export {
    Call *call;
    const CurvesQuery *query;
    CurvesFeed *feed;
    Rows *rows;
} Export;

static char *series_key(const Series *series)
{
    return g_strdup_printf("%zu %d %s", series->stream, series->origin.source, series->name);
}

static char *quote_for_csv(const char *text)
{
    if (!strpbrk(text, ",\"\r\n"))
        return g_strdup(text);
    GString *quoted = g_string_new(text);
    g_string_replace(quoted, "\"", "\"\"", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(quoted, '"'), '"'), FALSE);
}

static char *row_start(const Rows *rows, int64_t job, const Series *series)
{
    const Origin *origin = &series->origin;
    g_autoptr(json_t) string = json_from_bytes(series->name);
    g_autofree char *name = rows->is_csv ? quote_for_csv(series->name) : json_to_text(string);
    return g_strdup_printf(rows->is_csv ? "%" PRId64 ",%" PRId64 ",%" PRId64 ",%s,%s,"
                                        : "{\"job\":%" PRId64 ",\"task\":%" PRId64 ",\"process\":%" PRId64
                                          ",\"source\":\"%s\",\"name\":%s,\"step\":",
                           job, origin->rank, origin->process, source_name(origin->source), name);
}

static void add_row(Rows *rows, const char *start, Point point)
{
    const char *quote = rows->is_csv || isfinite(point.value) ? "" : "\"";
    g_string_append(rows->text, start);
    number_append(rows->text, point.step);
    g_string_append(rows->text, rows->is_csv ? "," : ",\"value\":");
    g_string_append(rows->text, quote);
    number_append(rows->text, point.value);
    g_string_append(rows->text, quote);
    g_string_append(rows->text, rows->is_csv ? "\n" : "}\n");
}

static void take_point(void *data, const Series *series, Point point)
{
    Rows *rows = data;
    void *start = NULL;
    if (!g_hash_table_lookup_extended(rows->known, series, NULL, &start)) {
        g_autofree char *key = series_key(series);
        start = g_hash_table_lookup(rows->starts, key);
        g_hash_table_insert(rows->known, (void *)series, start);
    }
    if (start)
        add_row(rows, start, point);
}

static Rows *rows_new(bool is_csv)
{
    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){
        .is_csv = is_csv,
        .starts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .known = g_hash_table_new(NULL, NULL),
        .text = g_string_new(is_csv ? CSV_HEADER : ""),
    };
    return rows;
}

static void rows_free(void *data)
{
    Rows *rows = data;
    g_hash_table_unref(rows->starts);
    g_hash_table_unref(rows->known);
    g_string_free(rows->text, TRUE);
    g_free(rows);
}

static void resume(void *data)
{
    curves_feed_resume(((Export *)data)->feed);
}

static void send_rows(void *data)
{
    Export *export = data;
    bool keeps_up = call_write(export->call, export->rows->text->str);
    g_string_truncate(export->rows->text, 0);
    if (keeps_up)
        return;
    curves_feed_pause(export->feed);
    http_respond_when_drained(export->call->request, resume, export);
}

static void finish(void *data, const GError *error)
{
    Export *export = data;
    if (error) {
        call_fail(export->call, error);
        return;
    }
    (void)call_write(export->call, export->rows->text->str);
    http_respond_end(export->call->request);
}

static void add_thinned_rows(const Export *export, const Series *series, size_t limit)
{
    g_autofree char *start = row_start(export->rows, export->call->job->id, series);
    g_autoptr(GArray) points = curve_thin(series->curve, limit);
    for (guint index = 0; limit > 0 && index < points->len; index++)
        add_row(export->rows, start, g_array_index(points, Point, index));
}

static void begin(void *data, const Curves *curves, const GError *error)
{
    Export *export = data;
    Call *call = export->call;
    if (error) {
        call_fail(call, error);
        return;
    }
    g_autoptr(GPtrArray) chosen = curves_query_curves(export->query, curves);
    if (*export->query->selection.names)
        g_ptr_array_extend_and_steal(chosen, curves_query_usage(export->query, curves));
    g_autofree char *name =
        g_strdup_printf("job-%" PRId64 ".%s", call->job->id, export->rows->is_csv ? "csv" : "jsonl");
    call_begin_download(call, export->rows->is_csv ? "text/csv; charset=utf-8" : "application/x-ndjson",
                        name);
    bool is_thinned = export->query->points != EVERY_POINT;
    for (guint index = 0; index < chosen->len; index++) {
        const Series *series = chosen->pdata[index];
        if (is_thinned)
            add_thinned_rows(export, series, curves_query_share(export->query, chosen->len));
        else
            g_hash_table_insert(export->rows->starts, series_key(series),
                                row_start(export->rows, call->job->id, series));
    }
    if (is_thinned || chosen->len == 0)
        finish(export, NULL);
    else
        curves_feed_run(export->feed, call->lifetime, &(FeedHandlers){send_rows, finish}, export);
}

static void export_clear(void *data)
{
    curves_feed_free(((Export *)data)->feed);
}

void route_points(Call *call)
{
    const char *format = http_request_query(call->request, "format", 0);
    if (format && !g_str_equal(format, "csv") && !g_str_equal(format, "json")) {
        call_refuse(call, ERROR_INVALID, "format must be csv or json");
        return;
    }
    const CurvesQuery *query = curves_query_new(call, EVERY_POINT);
    if (!query)
        return;
    Export *export = lifetime_alloc(call->lifetime, sizeof(Export));
    *export = (Export){call, query, curves_feed_new(call->server, call->job),
                       rows_new(g_strcmp0(format, "csv") == 0)};
    curves_observe(curves_feed_curves(export->feed), take_point, export->rows, rows_free);
    lifetime_on_end(call->lifetime, export_clear, export);
    curves_read(call->server, call->job, call->lifetime, begin, export);
}
