#include "metrics/job_curves.h"

#include <math.h>
#include <string.h>

#include "metrics/curve_streams.h"

enum {
    SERIES_OVERHEAD = 512, /* bytes, with its name and its first bucket */
};

static void series_free(void *data)
{
    Series *series = data;
    g_free(series->name);
    curve_free(series->curve);
    g_free(series);
}

static bool has_room(const Stream *stream, const char *name)
{
    if (stream->origin.source == SOURCE_USAGE)
        return true;
    bool is_first = stream->origin.rank == 0 && stream->origin.process == 0;
    if (!is_first && stream->curves->series->len >= JOB_CURVE_LIMIT)
        return false;
    return stream->series_count < STREAM_CURVE_LIMIT ||
           (stream->series_count < STREAM_CURVE_LIMIT + STREAM_CURVE_RESERVE &&
            name_kind(name, strlen(name)) == NAME_QUALITY);
}

static Series *find_or_add_series(Stream *stream, const char *name, bool is_bar)
{
    Curves *curves = stream->curves;
    GHashTable **table = is_bar ? &stream->bars : &stream->series;
    Series *series = *table ? g_hash_table_lookup(*table, name) : NULL;
    if (series)
        return series;
    if (!has_room(stream, name)) {
        curves->is_crowded = true;
        return NULL;
    }
    series = g_new(Series, 1);
    *series = (Series){.name = g_strdup(name),
                       .origin = stream->origin,
                       .stream = (size_t)(stream - curves->streams),
                       .curve = curve_new(),
                       .attempt = curves->attempt};
    if (is_bar)
        series->origin.source = SOURCE_PROGRESS;
    if (!*table)
        *table = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, series_free);
    g_hash_table_insert(*table, series->name, series);
    if (stream->origin.source != SOURCE_USAGE)
        g_ptr_array_add(curves->series, series);
    stream->series_count++;
    curves->curve_size += SERIES_OVERHEAD;
    return series;
}

static Series *find_series_at(Stream *stream, size_t place, const char *name, bool is_bar)
{
    Series **recent = &stream->recent[place % RECENT_SERIES_COUNT];
    if (!*recent || ((*recent)->origin.source == SOURCE_PROGRESS) != is_bar ||
        strcmp((*recent)->name, name) != 0)
        *recent = find_or_add_series(stream, name, is_bar);
    return *recent;
}

static bool repeats_last(const Curve *curve, Point point)
{
    double last = curve_last(curve);
    return curve_count(curve) > 0 && point.step == curve_last_step(curve) &&
           (point.value == last || (isnan(point.value) && isnan(last)));
}

static void add_point(Curves *curves, Series *series, const Position *position, double value)
{
    Point point = {axis_advance(&series->axis, position, series->attempt != curves->attempt), value};
    series->attempt = curves->attempt;
    if (position->is_bar && repeats_last(series->curve, point))
        return;
    curves->curve_size += curve_add(series->curve, point, curves->curve_size < JOB_CURVE_BUDGET);
    if (curves->observer)
        curves->observer(curves->observer_data, series, point);
}

static void take_observation(void *data, const Observation *observation)
{
    Stream *stream = data;
    const Position *position = &observation->position;
    for (size_t index = 0; index < observation->count; index++) {
        const Scalar *scalar = &observation->scalars[index];
        Series *series = find_series_at(stream, index, scalar->name, position->is_bar);
        if (series)
            add_point(stream->curves, series, position, scalar->value);
    }
}

static StreamFormat format_of(Source source)
{
    switch (source) {
    case SOURCE_METRICS:
        return FORMAT_JSON_LINES;
    case SOURCE_TENSORBOARD:
        return FORMAT_TENSORBOARD;
    case SOURCE_USAGE:
        return FORMAT_USAGE;
    default:
        return FORMAT_LOG;
    }
}

Curves *curves_new(const Origin *streams, size_t count)
{
    Curves *curves = g_rc_box_new0(Curves);
    curves->streams = g_new0(Stream, count);
    curves->stream_count = count;
    curves->series = g_ptr_array_new();
    curves->usage_streams = g_ptr_array_new();
    curves->attempt = 1;
    for (size_t index = 0; index < count; index++) {
        Stream *stream = &curves->streams[index];
        stream->curves = curves;
        stream->origin = streams[index];
        stream->parser = (StreamParser){
            .format = format_of(stream->origin.source), .observed = take_observation, .data = stream};
        if (stream->origin.source == SOURCE_USAGE)
            g_ptr_array_add(curves->usage_streams, stream);
    }
    return curves;
}

Curves *curves_ref(Curves *curves)
{
    return g_rc_box_acquire(curves);
}

static void curves_clear(void *data)
{
    Curves *curves = data;
    for (Stream *stream = curves->streams; stream < curves->streams + curves->stream_count; stream++) {
        stream_parser_clear(&stream->parser);
        g_clear_pointer(&stream->series, g_hash_table_unref);
        g_clear_pointer(&stream->bars, g_hash_table_unref);
    }
    g_free(curves->streams);
    g_ptr_array_unref(curves->series);
    g_ptr_array_unref(curves->usage_streams);
    if (curves->release_observer)
        curves->release_observer(curves->observer_data);
}

void curves_unref(Curves *curves)
{
    g_rc_box_release_full(curves, curves_clear);
}

void curves_observe(Curves *curves, PointCallback callback, void *data, GDestroyNotify release)
{
    curves->observer = callback;
    curves->observer_data = data;
    curves->release_observer = release;
}

void curves_feed(Curves *curves, size_t stream, Bytes bytes)
{
    stream_parser_feed(&curves->streams[stream].parser, bytes);
}

void curves_end_attempt(Curves *curves)
{
    for (size_t index = 0; index < curves->stream_count; index++)
        stream_parser_finish(&curves->streams[index].parser);
    curves->attempt++;
}

const char *source_name(Source source)
{
    static const char *const names[] = {
        [SOURCE_METRICS] = "metrics", [SOURCE_TENSORBOARD] = "tensorboard", [SOURCE_STDOUT] = "stdout",
        [SOURCE_STDERR] = "stderr",   [SOURCE_PROGRESS] = "progress",       [SOURCE_USAGE] = "usage",
    };
    return names[source];
}

size_t curves_size(const Curves *curves)
{
    size_t size = curves->curve_size + curves->stream_count * sizeof(Stream);
    for (size_t index = 0; index < curves->stream_count; index++)
        size += curves->streams[index].parser.unfinished.capacity;
    return size;
}

bool curves_are_crowded(const Curves *curves)
{
    return curves->is_crowded;
}
