#include "server/upload.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/home.h"
#include "base/spawn.h"
#include "storage/settings.h"
#include "store/job_table.h"

enum {
    PROCESS_LIMIT = 4,
    TRY_LIMIT = 20,
    FIRST_PAUSE = 1000, /* milliseconds */
    PAUSE_LIMIT = 5 * 60 * 1000,
    VALUE_LIMIT = 16 * 1024,
};

struct Upload {
    Server *server;
    const Job *job;
    Lifetime *lifetime;
    UploadCallback post;
    void *data;

    int tries;
    int64_t pause;
    bool has_turn;
    struct bufferevent *process;
    json_t *report;
};

static void take_variables(void *data, json_t *stored, const GError *error);

static void give_turns(Server *server)
{
    while (server->running_uploads < PROCESS_LIMIT && !g_queue_is_empty(&server->waiting_uploads)) {
        Upload *upload = g_queue_pop_head(&server->waiting_uploads);
        upload->has_turn = true;
        server->running_uploads++;
        store_read(server->store, upload->lifetime, job_table_upload,
                   json_pack("{sI}", "id", (json_int_t)upload->job->id), take_variables, upload);
    }
}

static void await_turn(void *data)
{
    Upload *upload = data;
    g_queue_push_tail(&upload->server->waiting_uploads, upload);
    give_turns(upload->server);
}

static void end_try(void *data)
{
    Upload *upload = data;
    g_clear_pointer(&upload->process, bufferevent_free);
    g_clear_pointer(&upload->report, json_decref);
    g_queue_remove(&upload->server->waiting_uploads, upload);
    upload->server->running_uploads -= upload->has_turn;
    upload->has_turn = false;
    give_turns(upload->server);
}

/* Takes over the report, which is a last line. */
static void conclude_try(Upload *upload, json_t *last_report)
{
    g_autoptr(json_t) report = last_report;
    end_try(upload);
    bool goes_on = g_strcmp0(json_get_text(report, "result"), "delayed") == 0 && ++upload->tries < TRY_LIMIT;
    if (goes_on) {
        lifetime_after(upload->lifetime, upload->pause, await_turn, upload);
        upload->pause = MIN(upload->pause * 2, PAUSE_LIMIT);
    }
    upload->post(upload->data,
                 &(JobEvent){goes_on ? EVENT_UPLOAD_DELAYED : EVENT_UPLOAD_ENDED, g_get_real_time(), report});
}

static void delay(Upload *upload, const char *reason)
{
    conclude_try(upload, json_pack("{ss so}", "result", "delayed", "message", json_from_bytes(reason)));
}

static void read_reports(struct bufferevent *process, void *data)
{
    Upload *upload = data;
    for (;;) {
        g_autofree char *line = evbuffer_readln(bufferevent_get_input(process), NULL, EVBUFFER_EOL_LF);
        if (!line)
            return;
        json_decref(upload->report);
        upload->report = json_loads(line, 0, NULL);
    }
}

static void note_exit(struct bufferevent *process G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *data)
{
    Upload *upload = data;
    if (json_get_text(upload->report, "result"))
        conclude_try(upload, g_steal_pointer(&upload->report));
    else
        delay(upload, "the process that uploads was killed");
}

/* With no variables of a request's, the server's own apply. */
static char **make_environment(const json_t *variables)
{
    char **environment = g_get_environ();
    for (const char *const *name = storage_variables; variables && *name; name++) {
        g_autofree char *value = json_get_bytes(variables, *name);
        environment = value ? g_environ_setenv(environment, *name, value, TRUE)
                            : g_environ_unsetenv(environment, *name);
    }
    return environment;
}

static void take_variables(void *data, json_t *stored, const GError *error)
{
    Upload *upload = data;
    if (error) {
        delay(upload, error->message);
        return;
    }
    g_auto(GStrv) environment =
        make_environment(json_object_get(json_object_get(stored, "upload"), "variables"));
    g_autofree char *id = g_strdup_printf("%" PRId64, upload->job->id);
    const char *arguments[] = {
        program_path(), "server", "upload", id, upload->job->upload_was_begun ? "--again" : NULL, NULL};
    pid_t child = 0;
    int descriptor = spawn_on_socket((char *const *)arguments, environment, STDERR_FILENO, &child);
    if (descriptor < 0) {
        g_autofree char *reason = g_strdup_printf("start %s: %s", program_path(), g_strerror(errno));
        delay(upload, reason);
        return;
    }
    evutil_make_socket_nonblocking(descriptor);
    upload->process = bufferevent_socket_new(loop_base(), descriptor, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(upload->process, read_reports, NULL, note_exit, upload);
    bufferevent_enable(upload->process, EV_READ);
    g_autoptr(json_t) nothing = json_object();
    upload->post(upload->data, &(JobEvent){EVENT_UPLOADING, g_get_real_time(), nothing});
}

Upload *upload_begin(Server *server, const Job *job, Lifetime *lifetime, UploadCallback post, void *data)
{
    Upload *upload = lifetime_alloc(lifetime, sizeof(Upload));
    *upload = (Upload){server, job, lifetime, post, data, .pause = FIRST_PAUSE};
    lifetime_on_end(lifetime, end_try, upload);
    await_turn(upload);
    return upload;
}

const json_t *upload_progress(const Upload *upload)
{
    return upload->report;
}

bool upload_check_variables(const json_t *variables, GError **error)
{
    size_t sound = 0;
    for (const char *const *name = storage_variables; *name; name++) {
        const char *value = json_get_text(variables, *name);
        sound += value && strlen(value) <= VALUE_LIMIT;
    }
    return !variables || (json_is_object(variables) && sound == json_object_size(variables)) ||
           error_set(
               error, ERROR_INVALID,
               "storage_variables must be an object of the variables that Stoker reads for a store, each a text of at most %d KiB",
               VALUE_LIMIT / 1024);
}
