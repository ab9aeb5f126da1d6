#include "cloud/container/engine.h"

#include "base/text.h"

enum {
    MESSAGE_LIMIT = 1500, /* characters */
};

void engine_finish(void *data, const GError *error)
{
    EngineCall *call = data;
    EngineCall maker = *call;
    call->done = NULL;
    call->gone = NULL;
    if (maker.done)
        maker.done(maker.data, error);
    else if (maker.gone)
        maker.gone(maker.data, NULL, error);
}

void engine_fail(EngineCall *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *shown = text_shorten(g_strdelimit(g_strstrip(message), "\n", ' '), MESSAGE_LIMIT);
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_FAILED, "%s", shown);
    engine_finish(call, error);
}

void engine_finish_by(EngineCall *call, LinkOperation operation)
{
    Buffer request = link_request(operation, call->placement->task_folder);
    link_do(call->placement->site->link, call->lifetime, &request, engine_finish, call);
}

static void take_claim(void *call, Bytes records G_GNUC_UNUSED)
{
    engine_finish(call, NULL);
}

static void take_end_of_records(void *call, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    engine_finish(call, error);
}

void engine_follow_records(EngineCall *call, const LinkHandlers *handlers)
{
    Buffer request = link_request(LINK_RECORDS, call->placement->task_folder);
    message_add_number(&request, REQUEST_FOLLOW, 1);
    link_call(call->placement->site->link, call->lifetime, &request, handlers, call);
}

void engine_finish_when_claimed(EngineCall *call)
{
    engine_follow_records(call, &(LinkHandlers){.data = take_claim, .end = take_end_of_records});
}

const char *engine_keep(EngineCall *call, char *text)
{
    lifetime_on_end(call->lifetime, g_free, text);
    return text;
}
