/* What a task leaves for the server to read: records, logs, event files and stacks. */
#include <math.h>

#include "base/text.h"
#include "cli/log_reader.h"
#include "job/diagnosis.h"
#include "metrics/job_curves.h"
#include "metrics/tensorboard.h"
#include "server/log_copy.h"
#include "server/post_mortem.h"
#include "server/retrieval.h"
#include "stand_ins.h"
#include "why/examination.h"
#include "why/transcript.h"
#include "wire/odd_one.h"

static void ensure_it_is_stored_whole(const Job *job)
{
    g_autoptr(json_t) stored = job_to_json(job, NULL);
    g_autoptr(Job) loaded = job_from_json(stored);
    g_autoptr(json_t) stored_again = job_to_json(loaded, NULL);
    ENSURE(json_equal(stored, stored_again));
}

static bool fold_record(Job *job, Bytes record)
{
    Task *task = &job->tasks[(uint64_t)message_number(record, 0) % (uint64_t)job->size];
    JobEvent event;
    if (!job_is_active(job) || job_state_is_final(task->state) || !job_event_from_record(record, &event))
        return false;
    json_object_update_new(event.data,
                           json_pack("{sI si}", "task", (json_int_t)task->rank, "record_offset", 1));
    g_autofree char *sentence = job_apply(job, &event);
    json_decref(event.data);
    ENSURE(text_is_printable(sentence));
    return true;
}

static bool fold_records(Stage *stage, const char *keys, Bytes input)
{
    g_autoptr(JobSpec) spec = spec_of(keys);
    g_autoptr(Cast) cast = cast_new(stage, spec);
    Job *job = cast->job;
    bool is_folded = false;
    for (AUTO_BUFFER record = {0}; take_message(&input, &record);)
        is_folded |= fold_record(job, buffer_bytes(&record));
    ENSURE(job->state != JOB_FAILED || (job->outcome.cause && job->outcome.category));
    ENSURE(job->culprit >= JOB_NO_RANK && job->culprit < job->size);
    g_free(job_state_is_final(job->state) ? job_summarize(job) : NULL);
    ensure_it_is_stored_whole(job);
    return is_folded;
}

/* A record on each line, with its task's rank as tag 0. A team's users can write any. */
bool fuzz_task_records(Bytes input)
{
    static Stage *stage;
    stage = stage ? stage : stage_new(config_of(""), "local", (Bytes){0});
    fold_records(stage, "{run: train, timeout: 1h, retries: 1, resources: {memory: 1G}}", input);
    return fold_records(
        stage, "{run: train, roles: {ps: {service: true}, worker: {replicas: 2, processes: 2}}}", input);
}

static void note_success(void *has_worked, const GError *error)
{
    *(bool *)has_worked = !error;
}

/* The link's answers as the server fetches an ended task's files, examines its log and copies that. */
bool fuzz_task_remains(Bytes input)
{
    static Config *config;
    config = config ? config : config_of("");
    g_autoptr(JobSpec) spec = spec_of("{run: train, processes: 2}");
    g_autoptr(json_t) ending = json_pack("{si si}", "exit_code", 1, "lost_log_bytes", 1);
    job_ending_overrule(ending, ENDING_EXITED, NULL);
    g_autoptr(Stage) stage = stage_new(config, "local", (Bytes){0});
    g_autoptr(Cast) cast = cast_new(stage, spec);
    const Placement *placement = cast->placements->pdata[0];
    cast->job->tasks[0].started_at = 1;
    bool has_worked[3] = {false};
    stage->answers = input;
    retrieval_begin(placement, ending, stage->lifetime, note_success, &has_worked[0]);
    stage_run(stage);
    post_mortem_begin(&(Server){.config = config}, placement, ending, stage->lifetime, note_success,
                      &has_worked[1]);
    stage_run(stage);
    log_copy_complete(placement, stage->lifetime, note_success, &has_worked[2]);
    stage_run(stage);
    fuzz_remove("jobs/7");
    return has_worked[0] && has_worked[1] && has_worked[2];
}

static bool take_log(void *has_any, LogSource *source, Bytes bytes, GError **error G_GNUC_UNUSED)
{
    ENSURE(bytes.size > 0);
    *(bool *)has_any = true;
    while (bytes.size > 0) {
        if (log_source_fill_line(source, &bytes))
            buffer_clear(&source->line);
    }
    return true;
}

static void end_line(void *data G_GNUC_UNUSED, LogSource *source)
{
    buffer_clear(&source->line);
}

/* As `stoker logs` gets it from the server. */
bool fuzz_log_stream(Bytes input)
{
    g_autoptr(json_t) job = json_pack("{si si s[{ss si}{ss si}]}", "id", 7, "size", 2, "tasks", "role",
                                      "main", "index", 0, "role", "main", "index", 1);
    answer_with(input);
    bool has_any = false;
    LogQuery query = {.lines = LOG_ALL_LINES, .process = LOG_NONE};
    return log_read(NULL, job, &query, &(LogSink){take_log, end_line, NULL}, &has_any, NULL) && has_any;
}

static void note_point(void *points, const Series *series, Point point)
{
    ENSURE(isfinite(point.step));
    g_string_append_printf(points, "%zu %s %a %a\n", series->stream, series->name, point.step, point.value);
}

static void show_curves(const Curves *curves)
{
    g_autoptr(GPtrArray) chosen = curves_select(curves, &(Selection){0});
    for (guint index = 0; index < chosen->len; index++) {
        const Series *series = chosen->pdata[index];
        g_autoptr(GArray) points = curve_thin(series->curve, CURVE_BUCKET_POINTS);
        ENSURE(points->len > 0 && points->len <= CURVE_BUCKET_POINTS && curves_find(curves, series->name));
    }
    (void)curves_find_loss(curves, 0, 1);
}

/* Each part is one attempt's. */
static GString *read_points(Source source, Bytes input, Bytes (*take)(Bytes *rest))
{
    g_autoptr(Curves) curves = curves_new(&(Origin){.source = source}, 1);
    GString *points = g_string_new(NULL);
    curves_observe(curves, note_point, points, NULL);
    while (input.size > 0) {
        for (Bytes rest = take_part(&input); rest.size > 0;)
            curves_feed(curves, 0, take(&rest));
        curves_end_attempt(curves);
    }
    show_curves(curves);
    return points;
}

static bool has_points(Source source, Bytes input)
{
    g_autoptr(GString) at_once = read_points(source, input, take_all);
    g_autoptr(GString) in_pieces = read_points(source, input, take_piece);
    ENSURE(g_string_equal(at_once, in_pieces));
    return at_once->len > 0;
}

bool fuzz_log_metrics(Bytes input)
{
    return has_points(SOURCE_STDOUT, input) + has_points(SOURCE_METRICS, input) +
           has_points(SOURCE_USAGE, input);
}

/* Also as one event, since a frame's length has a checksum. */
bool fuzz_event_file(Bytes input)
{
    static Observation observation;
    observation_reset(&observation);
    tensorboard_read_event(&(EventContext){"val"}, input, &observation);
    return has_points(SOURCE_TENSORBOARD, input) || observation.count > 0;
}

/* The parts go to the streams in turn. It counts if a cause is found. */
bool fuzz_log_diagnosis(Bytes input)
{
    static const int64_t exit_codes[] = {1, 134, 139};
    int64_t exit_code = exit_codes[input.size % G_N_ELEMENTS(exit_codes)];
    g_autoptr(Transcript) transcript = transcript_new();
    for (size_t part = 0; input.size > 0; part++)
        transcript_add(transcript, part % TRANSCRIPT_STREAM_COUNT, take_part(&input));
    g_autoptr(GPtrArray) lines = transcript_lines(transcript);
    g_autoptr(json_t) diagnosis = examine_log(lines, NULL, exit_code);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(diagnosis, key, value) {
        g_autofree char *text = json_to_bytes(value);
        ENSURE(!text || text_is_printable(g_strdelimit(text, "\n", ' ')));
    }
    g_free(lines_quote_last(lines, -1, 3));
    return json_get_text(diagnosis, "category");
}

/* Each part is a task's capture. */
bool fuzz_stacks(Bytes input)
{
    AUTO_STACKS stacks = {0};
    int64_t task = 0;
    for (; input.size > 0; task++)
        stacks_add(&stacks, task, task / 4, take_part(&input));
    AUTO_COMPARISON comparison = stacks_compare(&stacks, task > 1);
    ENSURE(!strchr(buffer_text(&comparison.text), '\n'));
    ENSURE(!comparison.odd || (comparison.odd->task < task && comparison.typical));
    return stacks.count > 0;
}
