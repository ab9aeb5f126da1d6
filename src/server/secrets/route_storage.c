/* Visiting an object store for a request, with the caller's key, or taking a package from its body. A process
 * does either, `stoker server visit`, which ends with the request. Its one line is the answer, or has
 * `error`. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <unistd.h>

#include "base/home.h"
#include "base/text.h"
#include "server/child.h"
#include "server/files/quota.h"
#include "server/routes.h"
#include "server/secrets/storage_keys.h"
#include "server/turns.h"
#include "spec/values.h"

enum {
    NAME_LIMIT = 255,
    TIME_LIMIT = 60 * 60 * 1000,
};

typedef struct Visit {
    Call *call;
    const char *purpose; /* the process's word for it */
    char *address;
    char *command;
    char **environment;
    bool wants_body; /* until the last of it has come */
    struct bufferevent *process;
} Visit;

static Turns turns = {.owner_limit = 2, .limit = 8};

static void reply_with_line(struct bufferevent *process, void *data)
{
    const Visit *visit = data;
    g_autofree char *line = evbuffer_readln(bufferevent_get_input(process), NULL, EVBUFFER_EOL_LF);
    if (!line)
        return;
    g_autoptr(json_t) answer = json_loads(line, 0, NULL);
    g_autofree char *message = json_get_bytes(answer, "message");
    if (answer && !json_get_text(answer, "error"))
        call_reply(visit->call, 200, g_steal_pointer(&answer));
    else
        call_refuse(visit->call,
                    message ? error_code_from_name(json_get_text(answer, "error")) : ERROR_FAILED, "%s",
                    message ? message : line);
}

/* One that takes no more input may have said why. */
static void report_death(struct bufferevent *process G_GNUC_UNUSED, short events, void *data)
{
    const Visit *visit = data;
    if (!(events & BEV_EVENT_WRITING))
        call_refuse(visit->call, ERROR_FAILED, "the process that visits %s was killed", visit->address);
}

static void pass_piece(void *data, Bytes piece, bool last)
{
    Visit *visit = data;
    AUTO_BUFFER framed = {0};
    if (piece.size > 0)
        buffer_append_number(&framed, sizeof(uint32_t), piece.size);
    buffer_append(&framed, piece.data, piece.size);
    if (last)
        buffer_append_number(&framed, sizeof(uint32_t), 0);
    visit->wants_body = !last;
    (void)bufferevent_write(visit->process, framed.data, framed.size);
}

static void ask_for_piece(struct bufferevent *process G_GNUC_UNUSED, void *data)
{
    Visit *visit = data;
    if (visit->wants_body)
        http_request_read_piece(visit->call->request, pass_piece, visit);
}

static void give_up(void *data)
{
    const Visit *visit = data;
    call_refuse(visit->call, ERROR_FAILED, "%s took longer than the limit of an hour", visit->address);
}

static void start_process(void *data)
{
    Visit *visit = data;
    Call *call = visit->call;
    const char *words[] = {"visit", visit->purpose, visit->address, "--as", call->user->identity.name, NULL};
    g_autoptr(GError) error = NULL;
    visit->process = child_start_buffered(words, visit->environment, &error);
    if (!visit->process) {
        call_fail(call, error);
        return;
    }
    bufferevent_setcb(visit->process, reply_with_line, ask_for_piece, report_death, visit);
    bufferevent_enable(visit->process, EV_READ);
    (void)bufferevent_write(visit->process, visit->command, strlen(visit->command) + 1);
    lifetime_after(call->lifetime, TIME_LIMIT, give_up, visit);
}

static void end_visit(void *data)
{
    Visit *visit = data;
    g_clear_pointer(&visit->process, bufferevent_free);
    g_free(visit->address);
    g_free(visit->command);
    g_strfreev(visit->environment);
}

static bool read_request(Visit *visit, GError **error)
{
    const Call *call = visit->call;
    const char *address = NULL;
    const char *command = "";
    json_error_t fault;
    if (json_unpack_ex(call->body, &fault, JSON_STRICT, "{ss s?s}", "address", &address, "command",
                       &command) < 0)
        return error_set(error, ERROR_INVALID, "the request: %s", fault.text);
    if (strlen(command) > COMMAND_LIMIT)
        return error_set(error, ERROR_INVALID, "command is longer than the limit of %d KiB",
                         COMMAND_LIMIT / 1024);
    visit->address = json_get_bytes(call->body, "address");
    visit->command = *command ? json_get_bytes(call->body, "command") : g_strdup("");
    visit->environment = storage_key_environment(call->server, call->owner, visit->address, NULL, error);
    return visit->environment != NULL;
}

static bool read_upload(Visit *visit, GError **error)
{
    const HttpRequest *request = visit->call->request;
    const char *name = http_request_query(request, "name", 0);
    const char *command = http_request_query(request, "command", 0);
    if (name && (strlen(name) > NAME_LIMIT || !text_is_printable(name)))
        return error_set(error, ERROR_INVALID, "name must be printable text of at most %d bytes", NAME_LIMIT);
    visit->address = g_strconcat("./", name && *name ? name : "package", NULL);
    visit->command = g_strdup(command ? command : "");
    visit->environment = g_get_environ();
    visit->wants_body = true;
    return true;
}

static void begin_visit(Call *call, const char *purpose, bool (*read)(Visit *visit, GError **error))
{
    Visit *visit = lifetime_alloc(call->lifetime, sizeof(Visit));
    *visit = (Visit){.call = call, .purpose = purpose};
    lifetime_on_end(call->lifetime, end_visit, visit);
    g_autoptr(GError) error = NULL;
    if (!read(visit, &error)) {
        call_fail(call, error);
        return;
    }
    /* Packing looks for a repository above its folder, and anyone can make one in /tmp. */
    g_autofree char *folder = home_path("fetching");
    visit->environment = g_environ_setenv(visit->environment, "TMPDIR", folder, TRUE);
    turns_await(&turns, call->owner, call->lifetime, start_process, visit);
}

static void fetch_package(Call *call)
{
    begin_visit(call, "fetch", read_request);
}

void route_fetch_package(Call *call)
{
    quota_guard(call, fetch_package);
}

void route_check_storage(Call *call)
{
    begin_visit(call, "check", read_request);
}

static void add_archive(Call *call)
{
    begin_visit(call, call_flag(call, "folder") ? "folder" : "archive", read_upload);
}

void route_add_archive(Call *call)
{
    quota_guard(call, add_archive);
}
