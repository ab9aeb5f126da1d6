#include "cli/metric_report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/fields.h"
#include "cli/jobs.h"
#include "cli/metric_text.h"
#include "cli/plot.h"
#include "cli/table.h"

enum {
    UNCHOSEN_PLOT_LIMIT = 4,
};

typedef struct Entry {
    const json_t *job;
    const json_t *curve;
    const char *name;
} Entry;

typedef struct Report {
    GArray *entries; /* by name, and then as the jobs were given */
    bool has_jobs;   /* several */
    bool has_ranks;  /* other than the first */
    bool has_processes;
} Report;

static const Entry *entry_at(const Report *report, size_t index)
{
    return &g_array_index(report->entries, Entry, index);
}

/* Losses are what people look for first. */
static int compare_entries(const void *first, const void *second)
{
    const char *one = ((const Entry *)first)->name;
    const char *other = ((const Entry *)second)->name;
    int order = (strcasestr(other, "loss") != NULL) - (strcasestr(one, "loss") != NULL);
    return order ? order : strcmp(one, other);
}

static Report report_of(const json_t *answers, const char *list)
{
    Report report = {.entries = g_array_new(false, false, sizeof(Entry)),
                     .has_jobs = json_array_size(answers) > 1};
    size_t index = 0;
    const json_t *job = NULL;
    json_array_foreach(answers, index, job) {
        size_t place = 0;
        const json_t *curve = NULL;
        json_array_foreach(json_object_get(job, list), place, curve) {
            g_array_append_vals(report.entries, &(Entry){job, curve, json_get_text(curve, "name")}, 1);
            report.has_ranks |= json_get_number(curve, "task") > 0;
            report.has_processes |= json_get_number(curve, "process") > 0;
        }
    }
    g_array_sort(report.entries, compare_entries);
    return report;
}

static void report_clear(Report *report)
{
    g_array_unref(report->entries);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

/* "stdout", or "worker-1 process 2 stdout". */
static char *describe_origin(const Report *report, const json_t *curve)
{
    GString *text = g_string_new(NULL);
    if (report->has_ranks)
        g_string_append_printf(text, "%s ", json_get_text(curve, "task_name"));
    if (report->has_processes)
        g_string_append_printf(text, "process %" PRId64 " ", json_get_number(curve, "process"));
    return g_string_free(g_string_append(text, json_get_text(curve, "source")), FALSE);
}

static char *describe_line(const Report *report, const Entry *entry)
{
    g_autofree char *job = job_label(entry->job);
    g_autofree char *origin = describe_origin(report, entry->curve);
    return g_strconcat(job, ", ", origin, NULL);
}

static Describer describer_of(const Entry *entry)
{
    for (size_t index = 0; index < RESOURCE_COUNT; index++) {
        if (g_str_equal(json_get_text(entry->curve, "source"), "usage") &&
            g_str_equal(entry->name, resources[index].name))
            return resources[index].describe;
    }
    return metric_describe;
}

static void print_plot(const Report *report, size_t first, size_t end)
{
    g_autofree char *title = json_get_bytes(entry_at(report, first)->curve, "name");
    Describer describe = describer_of(entry_at(report, first));
    bool is_usage = describe != metric_describe;
    Plot plot = {
        .title = title, .step_unit = is_usage ? "s" : "", .describe = describe, .starts_at_zero = is_usage};
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (; first + plot.count < end && plot.count < PLOT_LINE_LIMIT; plot.count++) {
        const Entry *entry = entry_at(report, first + plot.count);
        g_ptr_array_add(labels, describe_line(report, entry));
        plot.lines[plot.count] =
            (PlotLine){labels->pdata[plot.count], json_object_get(entry->curve, "points")};
    }
    plot_print(&plot);
    if (first + plot.count < end)
        print_note("Only the first %d curves of %s are drawn.", PLOT_LINE_LIMIT, title);
}

/* A name whose curves have one point each gets no plot. Returns how many more there could have been. */
static size_t print_plots(const Report *report, size_t limit)
{
    size_t count = 0;
    for (size_t first = 0, end = 0; first < report->entries->len; first = end) {
        bool has_line = false;
        for (; end < report->entries->len &&
               g_str_equal(entry_at(report, end)->name, entry_at(report, first)->name);
             end++)
            has_line |= json_array_size(json_object_get(entry_at(report, end)->curve, "points")) > 1;
        if (has_line && ++count <= limit)
            print_plot(report, first, end);
    }
    return count - MIN(count, limit);
}

static void add_curve_row(Table *table, const Report *report, const Entry *entry)
{
    const json_t *curve = entry->curve;
    bool has_diverged = !isfinite(metric_value(json_object_get(curve, "last")));
    table_take(table, STYLE_PLAIN, json_get_bytes(curve, "name"));
    if (report->has_jobs)
        table_take(table, STYLE_PLAIN, job_label(entry->job));
    table_take(table, has_diverged ? STYLE_BAD : STYLE_PLAIN, metric_field(curve, "last", metric_describe));
    table_take(table, STYLE_PLAIN, metric_field(curve, "min", metric_describe));
    table_take(table, STYLE_PLAIN, metric_field(curve, "max", metric_describe));
    table_take(table, STYLE_PLAIN, metric_field(curve, "last_step", metric_describe));
    table_take(table, STYLE_PLAIN, field_number(curve, "count"));
    table_take(table, STYLE_FAINT, describe_origin(report, curve));
    if (json_get_number(curve, "not_finite") > 0)
        table_add(table, STYLE_BAD, "%" PRId64 " NaN or infinite", json_get_number(curve, "not_finite"));
    table_end_row(table);
}

static void print_comparison(const Report *report)
{
    g_autoptr(Table) table = table_new();
    table_add_header(table, report->has_jobs ? "NAME JOB LAST MIN MAX STEP POINTS FROM"
                                             : "NAME LAST MIN MAX STEP POINTS FROM");
    for (size_t index = 0; index < report->entries->len; index++)
        add_curve_row(table, report, entry_at(report, index));
    table_print(table, stdout);
}

static char *describe_usage(const json_t *curve, Describer describe)
{
    g_autofree char *last = metric_field(curve, "last", describe);
    g_autofree char *peak = metric_field(curve, "max", describe);
    return g_strdup_printf("%s (peak %s)", last, peak);
}

/* The list goes by rank, and then as `resources` does. */
static void add_usage_rows(Table *table, const json_t *job)
{
    const json_t *usage = json_object_get(job, "usage");
    for (size_t next = 0; next < json_array_size(usage);) {
        const json_t *first = json_array_get(usage, next);
        table_take(table, STYLE_PLAIN, job_label(job));
        table_take(table, STYLE_PLAIN, json_get_bytes(first, "task_name"));
        for (const Resource *resource = resources; resource < resources + RESOURCE_COUNT; resource++) {
            const json_t *curve = json_array_get(usage, next);
            bool fits = g_strcmp0(json_get_text(curve, "name"), resource->name) == 0 &&
                        json_get_number(curve, "task") == json_get_number(first, "task");
            table_take(table, STYLE_PLAIN, fits ? describe_usage(curve, resource->describe) : NULL);
            next += fits;
        }
        table_end_row(table);
        /* A newer server may know more kinds. */
        while (next < json_array_size(usage) &&
               json_get_number(json_array_get(usage, next), "task") == json_get_number(first, "task"))
            next++;
    }
}

static void print_usage(const json_t *answers)
{
    g_autoptr(Table) table = table_new();
    table_add_header(table, "JOB TASK CPU MEMORY GPU GPU-MEMORY");
    for (size_t index = 0; index < json_array_size(answers); index++)
        add_usage_rows(table, json_array_get(answers, index));
    table_print(table, stdout);
}

void metric_report_print(const json_t *answers, bool is_chosen)
{
    g_auto(Report) curves = report_of(answers, "curves");
    g_auto(Report) usage = report_of(answers, "usage");
    size_t unplotted = print_plots(&curves, is_chosen ? SIZE_MAX : UNCHOSEN_PLOT_LIMIT);
    (void)print_plots(&usage, is_chosen ? SIZE_MAX : 0);
    if (curves.entries->len > 0)
        print_comparison(&curves);
    if (curves.entries->len > 0 && usage.entries->len > 0)
        putchar('\n');
    if (usage.entries->len > 0)
        print_usage(answers);
    if (unplotted > 0)
        print_note("%zu more can be plotted with --name.", unplotted);
}
