/* Runners that are processes of the site, with or without Apptainer around them. The link watches them. */
#include "cloud/container/apptainer.h"
#include "cloud/container/engine.h"

/* Its end matters only if it comes before the claim. */
static void note_apptainer_ended(void *data, const GError *error)
{
    EngineCall *call = data;
    if (error_is(error, ERROR_UNREACHABLE))
        engine_finish(call, error);
    else
        engine_fail(call, "Apptainer could not run %s: %s", call->spec->image,
                    error ? error->message : "it ended without a word");
}

static void start_in_apptainer(EngineCall *call)
{
    const Placement *placement = call->placement;
    Buffer request = link_request(LINK_LAUNCH, placement->task_folder);
    apptainer_add_to_launch(placement, call->spec, &request);
    link_do(placement->site->link, call->lifetime, &request, note_apptainer_ended, call);
    engine_finish_when_claimed(call);
    g_autofree char *status = g_strdup_printf("Apptainer is preparing %s", call->spec->image);
    placement->report_wait(placement->data, status);
}

static void start_process(EngineCall *call)
{
    if (call->spec->image)
        start_in_apptainer(call);
    else
        engine_finish_by(call, LINK_LAUNCH);
}

static void take_evidence(void *data, Bytes reply, const GError *error)
{
    const EngineCall *call = data;
    call->gone(call->data, message_optional_text(reply, REPLY_TEXT), error);
}

static void observe_process(EngineCall *call)
{
    Buffer request = link_request(LINK_OBSERVE, call->placement->task_folder);
    link_ask(call->placement->site->link, call->lifetime, &request, take_evidence, call);
}

static void signal_process(EngineCall *call)
{
    engine_finish_by(call, LINK_WAKE);
}

static void release_process(EngineCall *call)
{
    engine_finish_by(call, LINK_RELEASE);
}

const Engine process_engine = {start_process, observe_process, signal_process, release_process};
