#include "cloud/site_command.h"

typedef struct Caller {
    CommandCallback done;
    void *data;
} Caller;

static void add_texts(Buffer *request, RequestField field, const char *const *texts)
{
    for (; texts && *texts; texts++)
        message_add_text(request, field, *texts);
}

static void take_result(void *data, Bytes reply, const GError *error)
{
    const Caller *caller = data;
    g_autofree char *errors = g_strstrip(g_strdup(message_text(reply, REPLY_ERRORS)));
    CommandResult result = {(int)message_number(reply, REPLY_STATUS), message_text(reply, REPLY_OUTPUT),
                            errors};
    caller->done(caller->data, error ? NULL : &result, error);
}

void site_command_describe(const SiteCommand *command, Buffer *request)
{
    add_texts(request, REQUEST_ARGUMENT, command->arguments);
    add_texts(request, REQUEST_UNSET, command->unset);
    add_texts(request, REQUEST_KEEP, command->keep);
    add_texts(request, REQUEST_VARIABLE, command->variables);
}

void site_run(Site *site, Lifetime *lifetime, const SiteCommand *command, CommandCallback done, void *data)
{
    Caller *caller = lifetime_alloc(lifetime, sizeof(Caller));
    *caller = (Caller){done, data};
    Buffer request = link_request(LINK_RUN, NULL);
    site_command_describe(command, &request);
    if (command->input)
        message_add_bytes(&request, REQUEST_CONTENT, bytes_of_text(command->input));
    message_add_number(&request, REQUEST_TIME_LIMIT, command->time_limit);
    link_ask(site->link, lifetime, &request, take_result, caller);
}
