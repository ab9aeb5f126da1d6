/* The unfinished jobs, with what they use and their latest values. */
#include "server/activity.h"
#include "server/routes.h"

static void reply(Call *call, json_t *activity)
{
    call_reply(call, 200, json_incref(activity));
}

void route_activity(Call *call)
{
    activity_gather(call, reply);
}
