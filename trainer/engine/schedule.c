#include "engine/schedule.h"

#include <math.h>

typedef struct ScheduleKind {
    const char *name;
    double (*rate)(const Schedule *schedule, double count);
    bool counts_passes;
} ScheduleKind;

static double constant(const Schedule *schedule, double count G_GNUC_UNUSED)
{
    return schedule->rate;
}

static double polynomial(const Schedule *schedule, double count)
{
    return schedule->rate * pow(1 + schedule->a * count, -schedule->b);
}

static double caffe_polynomial(const Schedule *schedule, double count)
{
    return count > schedule->a ? 0 : schedule->rate * pow(1 - count / schedule->a, schedule->b);
}

static double exponential(const Schedule *schedule, double count)
{
    return schedule->rate * pow(schedule->a, count / schedule->b);
}

static double discrete_exponential(const Schedule *schedule, double count)
{
    return schedule->rate * pow(schedule->a, floor(count / schedule->b));
}

static double linear(const Schedule *schedule, double count)
{
    return MAX(schedule->rate - schedule->a * count, schedule->b);
}

static double manual(const Schedule *schedule, double count)
{
    const json_t *segment = NULL;
    for (size_t index = 0; index < json_array_size(schedule->segments); index++) {
        segment = json_array_get(schedule->segments, index);
        if (count <= json_number_value(json_array_get(segment, 0)))
            break;
    }
    return schedule->rate * json_number_value(json_array_get(segment, 1));
}

static const ScheduleKind kinds[] = {
    {"constant", constant, false},
    {"poly", polynomial, false},
    {"caffe_poly", caffe_polynomial, false},
    {"exp", exponential, false},
    {"discexp", discrete_exponential, false},
    {"linear", linear, false},
    {"manual", manual, false},
    {"pass_manual", manual, true},
};

bool schedule_read(const json_t *optimizer, Schedule *ret_schedule, GError **error)
{
    for (size_t index = 0; index < G_N_ELEMENTS(kinds); index++) {
        if (g_strcmp0(json_get_text(optimizer, "schedule"), kinds[index].name) != 0)
            continue;
        *ret_schedule = (Schedule){
            .kind = &kinds[index],
            .rate = description_number(optimizer, "learning_rate"),
            .a = description_number(optimizer, "decay_a"),
            .b = description_number(optimizer, "decay_b"),
            .segments = json_object_get(optimizer, "segments"),
        };
        return true;
    }
    return error_set(error, ERROR_INVALID, "the optimizer's description has no known schedule");
}

double schedule_rate(const Schedule *schedule, int64_t samples, int64_t pass)
{
    return schedule->kind->rate(schedule, (double)(schedule->kind->counts_passes ? pass : samples));
}
