/* Prometheus's text format, 0.0.4. Only unfinished jobs have series, so their number is bounded as
 * server/activity.h is. The label `job` is Prometheus's own. */
#include <inttypes.h>
#include <math.h>

#include "metrics/numbers.h"
#include "server/activity.h"
#include "server/routes.h"
#include "store/job_counts.h"

#define CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

typedef struct Gauge {
    const char *name; /* after "stoker_" */
    const char *help;
} Gauge;

/* A gauge for one member of each of a job's tasks or curves. */
typedef struct JobGauge {
    Gauge gauge;
    const char *list;
    const char *label; /* which has the entry's name */
    const char *member;
    double unit;
} JobGauge;

typedef struct CloudGauge {
    Gauge capacity;
    Gauge reserved;
    size_t member; /* of Resources */
    double unit;
} CloudGauge;

static const Gauge jobs_gauge = {"jobs", "Jobs in each state."};

static const CloudGauge cloud_gauges[] = {
    {{"cloud_cpu_capacity_cores", "Cores that Stoker may hand out."},
     {"cloud_cpu_reserved_cores", "Cores that jobs hold."},
     offsetof(Resources, millicores),
     1000},
    {{"cloud_memory_capacity_bytes", "Memory that Stoker may hand out."},
     {"cloud_memory_reserved_bytes", "Memory that jobs hold."},
     offsetof(Resources, memory),
     1},
    {{"cloud_gpu_capacity", "GPUs that Stoker may hand out."},
     {"cloud_gpu_reserved", "GPUs that jobs hold."},
     offsetof(Resources, milligpus),
     WHOLE_DEVICE},
    {{"cloud_npu_capacity", "NPUs that Stoker may hand out."},
     {"cloud_npu_reserved", "NPUs that jobs hold."},
     offsetof(Resources, npus),
     1},
};

static const JobGauge job_gauges[] = {
    {{"task_cpu_cores", "Cores that a task keeps busy."}, "tasks", "task", "cpu", 1},
    {{"task_memory_bytes", "Memory that a task uses."}, "tasks", "task", "memory", 1},
    {{"task_gpu_utilization_ratio", "Mean use of a task's GPUs, from 0 to 1."}, "tasks", "task", "gpu", 100},
    {{"task_gpu_memory_bytes", "Memory in use on a task's GPUs."}, "tasks", "task", "gpu_memory", 1},
    {{"curve_value", "The latest value of a training curve."}, "curves", "name", "value", 1},
    {{"curve_step", "The step of that value."}, "curves", "name", "step", 1},
};

static void add_heading(GString *page, const Gauge *gauge)
{
    g_string_append_printf(page, "# HELP stoker_%s %s\n# TYPE stoker_%s gauge\n", gauge->name, gauge->help,
                           gauge->name);
}

/* `value` is valid UTF-8, as JSON's strings are. */
static void add_label(GString *labels, const char *name, const char *value)
{
    g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "", name);
    for (; *value; value++) {
        if (*value == '\\' || *value == '"' || *value == '\n')
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(labels, '"');
}

/* `labels` are those before the last, or NULL. */
static void add_sample(GString *page, const Gauge *gauge, const char *labels, const char *label,
                       const char *label_value, double value)
{
    g_autoptr(GString) all = g_string_new(labels);
    add_label(all, label, label_value);
    g_string_append_printf(page, "stoker_%s{%s} ", gauge->name, all->str);
    if (isinf(value))
        g_string_append(page, value > 0 ? "+Inf" : "-Inf");
    else
        number_append(page, value);
    g_string_append_c(page, '\n');
}

static void add_job_counts(GString *page, const json_t *rows)
{
    add_heading(page, &jobs_gauge);
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        int64_t count = 0;
        for (size_t index = 0; index < json_array_size(rows); index++) {
            const json_t *row = json_array_get(rows, index);
            if (g_strcmp0(json_get_text(row, "state"), job_state_name(state)) == 0)
                count = json_get_number(row, "count");
        }
        add_sample(page, &jobs_gauge, NULL, "state", job_state_name(state), (double)count);
    }
}

/* A cloud with a scheduler of its own has no capacity that Stoker knows. */
static void add_clouds(GString *page, const GPtrArray *clouds, const CloudGauge *entry, bool is_capacity)
{
    const Gauge *gauge = is_capacity ? &entry->capacity : &entry->reserved;
    add_heading(page, gauge);
    for (guint index = 0; index < clouds->len; index++) {
        const Cloud *cloud = clouds->pdata[index];
        if (is_capacity && !cloud->type->runs_on_sites)
            continue;
        Resources amounts = is_capacity ? queue_capacity(cloud->queue) : queue_used(cloud->queue);
        add_sample(page, gauge, NULL, "cloud", cloud->config->name,
                   (double)G_STRUCT_MEMBER(int64_t, &amounts, entry->member) / entry->unit);
    }
}

static void add_job(GString *page, const JobGauge *entry, const json_t *job)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    g_string_printf(labels, "job_id=\"%" PRId64 "\"", json_get_number(job, "id"));
    add_label(labels, "job_name", json_get_text(job, "name"));
    add_label(labels, "cloud", json_get_text(job, "cloud"));
    size_t index = 0;
    const json_t *item = NULL;
    json_array_foreach(json_object_get(job, entry->list), index, item) {
        const json_t *member = json_object_get(item, entry->member);
        double value = json_number_value(member);
        if (json_is_string(member))
            (void)number_scan(json_string_value(member), &value);
        if (!json_is_null(member))
            add_sample(page, &entry->gauge, labels->str, entry->label, json_get_text(item, "name"),
                       value / entry->unit);
    }
}

static void reply(Call *call, json_t *activity)
{
    GString *page = call->state;
    for (const CloudGauge *entry = cloud_gauges; entry < cloud_gauges + G_N_ELEMENTS(cloud_gauges); entry++) {
        add_clouds(page, call->server->clouds, entry, true);
        add_clouds(page, call->server->clouds, entry, false);
    }
    const json_t *jobs = json_object_get(activity, "jobs");
    for (const JobGauge *entry = job_gauges; entry < job_gauges + G_N_ELEMENTS(job_gauges); entry++) {
        add_heading(page, &entry->gauge);
        for (size_t index = 0; index < json_array_size(jobs); index++)
            add_job(page, entry, json_array_get(jobs, index));
    }
    http_respond(call->request, 200, CONTENT_TYPE, bytes_of_text(page->str));
}

static void take_counts(void *data, json_t *rows, const GError *error)
{
    Call *call = data;
    if (error) {
        call_fail(call, error);
        return;
    }
    add_job_counts(call->state, rows);
    activity_gather(call, reply);
}

static void page_free(void *page)
{
    g_string_free(page, TRUE);
}

void route_prometheus(Call *call)
{
    call->state = g_string_new(NULL);
    lifetime_on_end(call->lifetime, page_free, call->state);
    json_t *scope =
        call->user->is_admin ? json_object() : json_pack("{sI}", "owner", (json_int_t)call->owner);
    store_read(call->server->store, call->lifetime, job_counts_by_state, scope, take_counts, call);
}
