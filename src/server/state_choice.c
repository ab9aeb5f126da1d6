#include "server/state_choice.h"

#include "base/text.h"

bool call_choose_states(const Call *call, bool wanted[JOB_STATE_COUNT], GError **error)
{
    const HttpRequest *request = call->request;
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        wanted[state] = !http_request_query(request, "state", 0);
    for (size_t index = 0; http_request_query(request, "state", index); index++) {
        const char *name = http_request_query(request, "state", index);
        JobState state = JOB_QUEUED;
        if (!job_state_parse(name, &state)) {
            g_autofree char *shown = text_escape(name);
            return error_set(
                error, ERROR_INVALID,
                "%s is not a state; use queued, pending, preparing, running, stopping, succeeded, "
                "failed or stopped",
                shown);
        }
        wanted[state] = true;
    }
    return true;
}
