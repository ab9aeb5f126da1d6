#include "server/queues/quota_view.h"

#include "server/view.h"

json_t *view_quota(const Quota *quota)
{
    static const struct {
        const char *key;
        int64_t unit;
    } measures[MEASURE_COUNT] = {
        [MEASURE_GPUS] = {"gpus", WHOLE_DEVICE},
        [MEASURE_NPUS] = {"npus", 1},
        [MEASURE_CORES] = {"cpus", 1000},
        [MEASURE_MEMORY] = {"memory", 1},
        [MEASURE_JOBS] = {"jobs", 1},
    };
    json_t *view = json_object();
    for (Measure measure = 0; quota && measure < MEASURE_COUNT; measure++) {
        int64_t unit = measures[measure].unit;
        if (quota->limit.of[measure] != QUOTA_UNLIMITED)
            json_object_set_new(view, measures[measure].key,
                                json_pack("{so so}", "limit", view_ratio(quota->limit.of[measure], unit),
                                          "used", view_ratio(quota->used.of[measure], unit)));
    }
    return view;
}
