#include "stand_ins.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/client.h"
#include "cloud/kubernetes/exchange.h"
#include "image/errand.h"
#include "server/rehearsal.h"
#include "server/reservation.h"
#include "storage/libcurl.h"
#include "wire/descriptor.h"
#include "wire/record.h"

#define AMPLE_FACTS "10\"node\" 11\"boot\" 12=4000000 13=1000000000000000 19\"/home/ada\" 20\"/runner\""

enum {
    ROUND_LIMIT = 12,
    DATA_TAG = 0,
    RECORD_TAG = 999,
};

/* The node's end of a site's link. */
typedef struct NodeLine {
    int socket;
    Buffer received;
} NodeLine;

typedef struct Question {
    Lifetime *lifetime;
    ExchangeRequest request;
    void *data;
} Question;

static Bytes answers;
static GQueue questions;

void answer_with(Bytes parts)
{
    answers = parts;
}

char *text_of(Bytes bytes)
{
    return g_strndup(bytes.size ? (const char *)bytes.data : "", bytes.size);
}

bool keep_bytes(void *buffer, Bytes piece, GError **error G_GNUC_UNUSED)
{
    buffer_append(buffer, piece.data, piece.size);
    return true;
}

Config *config_of(const char *text)
{
    Config *config = config_load(fuzz_write("known.yaml", bytes_of_text(text)), NULL);
    ENSURE(config);
    return config;
}

JobSpec *spec_of(const char *text)
{
    g_autoptr(Document) document = document_from_text(text, strlen(text), "known", NULL);
    JobSpec *spec = job_spec_new();
    ENSURE(document && job_spec_read_document(spec, document, NULL) && job_spec_check(spec, NULL));
    return spec;
}

/* Files, pauses and workers */

GString *__real_file_read(const char *path, size_t limit, GError **error);
__typeof__(file_read) __wrap_file_read;
__typeof__(g_usleep) __wrap_g_usleep;
__typeof__(g_thread_pool_new) __wrap_g_thread_pool_new;
__typeof__(g_thread_pool_push) __wrap_g_thread_pool_push;

GString *__wrap_file_read(const char *path, size_t limit, GError **error)
{
    g_autofree char *whole = g_canonicalize_filename(path, fuzz_folder());
    return __real_file_read(path_is_within(whole, fuzz_folder()) ? whole : "absent", limit, error);
}

void __wrap_g_usleep(gulong microseconds G_GNUC_UNUSED)
{
}

static GFunc work;

GThreadPool *__wrap_g_thread_pool_new(GFunc function, void *data G_GNUC_UNUSED, int threads G_GNUC_UNUSED,
                                      gboolean is_exclusive G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    work = function;
    return NULL;
}

gboolean __wrap_g_thread_pool_push(GThreadPool *pool G_GNUC_UNUSED, void *task, GError **error G_GNUC_UNUSED)
{
    work(task, NULL);
    return TRUE;
}

/* The server, to a command */

__typeof__(client_exchange) __wrap_client_exchange;
__typeof__(client_get_stream) __wrap_client_get_stream;
__typeof__(errand_join) __wrap_errand_join;

bool __wrap_client_exchange(Client *client, Exchange exchange, void *data, GError **error)
{
    while (answers.size > 0) {
        if (!exchange(client, data, error))
            return false;
    }
    return true;
}

bool __wrap_client_get_stream(Client *client G_GNUC_UNUSED, const char *target, Receiver receive, void *data,
                              GError **error)
{
    ENSURE(!strpbrk(target, " \r\n"));
    for (Bytes rest = take_part(&answers); rest.size > 0;) {
        if (!receive(data, take_piece(&rest), error))
            return false;
    }
    return true;
}

int __wrap_errand_join(const char *where G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    static int peer = -1;
    descriptor_close(&peer);
    return fuzz_socket(answers, &peer);
}

/* libcurl */

static struct {
    curl_write_callback take_header;
    curl_write_callback take_body;
    void *data;
    long status;
} transfer;

static CURL *open_transfer(void)
{
    return &transfer;
}

static void leave_transfer(CURL *handle G_GNUC_UNUSED)
{
}

static CURLcode set_option(CURL *handle G_GNUC_UNUSED, CURLoption option, ...)
{
    va_list value;
    va_start(value, option);
    if (option == CURLOPT_HEADERFUNCTION)
        transfer.take_header = va_arg(value, curl_write_callback);
    else if (option == CURLOPT_WRITEFUNCTION)
        transfer.take_body = va_arg(value, curl_write_callback);
    else if (option == CURLOPT_WRITEDATA)
        transfer.data = va_arg(value, void *);
    va_end(value);
    return CURLE_OK;
}

static CURLcode give_status(CURL *handle G_GNUC_UNUSED, CURLINFO wanted, ...)
{
    va_list place;
    va_start(place, wanted);
    if (wanted == CURLINFO_RESPONSE_CODE)
        *va_arg(place, long *) = transfer.status;
    va_end(place);
    return CURLE_OK;
}

/* A status that ends in an exclamation mark is of an answer that breaks off. */
static CURLcode perform(CURL *handle G_GNUC_UNUSED)
{
    Bytes rest = take_part(&answers);
    g_autofree char *status = text_of(bytes_take_line(&rest));
    transfer.status = (long)(g_ascii_strtoull(status, NULL, 10) % 1000);
    if (transfer.status == 0)
        return CURLE_COULDNT_CONNECT;
    for (Bytes header; (header = bytes_take_line(&rest)).size > 0;)
        transfer.take_header((char *)header.data, 1, header.size, transfer.data);
    if (transfer.take_body((char *)rest.data, 1, rest.size, transfer.data) != rest.size)
        return CURLE_WRITE_ERROR;
    return g_str_has_suffix(status, "!") ? CURLE_PARTIAL_FILE : CURLE_OK;
}

static const char *describe_code(CURLcode code G_GNUC_UNUSED)
{
    return "it broke off";
}

static struct curl_slist *check_header(struct curl_slist *list, const char *line)
{
    ENSURE(!strpbrk(line, "\r\n"));
    return list;
}

static void free_headers(struct curl_slist *list G_GNUC_UNUSED)
{
}

__typeof__(libcurl_load) __wrap_libcurl_load;

bool __wrap_libcurl_load(GError **error G_GNUC_UNUSED)
{
    libcurl = (Libcurl){
        .easy_cleanup = leave_transfer,
        .easy_getinfo = give_status,
        .easy_init = open_transfer,
        .easy_perform = perform,
        .easy_reset = leave_transfer,
        .easy_setopt = set_option,
        .easy_strerror = describe_code,
        .slist_append = check_header,
        .slist_free_all = free_headers,
    };
    return true;
}

/* Kubernetes */

__typeof__(exchange_begin) __wrap_exchange_begin;

void __wrap_exchange_begin(KubeApi *api G_GNUC_UNUSED, Lifetime *lifetime, const ExchangeRequest *request,
                           void *data)
{
    ENSURE(!strpbrk(request->path, " \r\n"));
    g_queue_push_tail(&questions,
                      g_memdup2(&(Question){lifetime_ref(lifetime), *request, data}, sizeof(Question)));
}

static json_t *take_json(Bytes *rest)
{
    Bytes part = take_part(rest);
    return json_loadb((const char *)part.data, part.size, 0, NULL);
}

static void answer_question(const Question *question)
{
    Bytes rest = answers;
    g_autoptr(json_t) reply = take_json(&rest);
    g_autoptr(GError) error = NULL;
    if (!reply)
        error_set(&error, ERROR_FAILED, "its answer is not JSON");
    if (!question->request.line)
        question->request.done(question->data, 200, reply, error);
    while (question->request.line && rest.size > 0 && !lifetime_is_over(question->lifetime)) {
        g_autoptr(json_t) line = take_json(&rest);
        if (line)
            question->request.line(question->data, line);
    }
}

static bool answer_questions(void)
{
    guint count = questions.length;
    for (guint index = 0; index < count; index++) {
        g_autofree Question *question = g_queue_pop_head(&questions);
        if (!lifetime_is_over(question->lifetime))
            answer_question(question);
        lifetime_unref(question->lifetime);
    }
    return count > 0;
}

/* Nodes */

static void open_line(Site *site, Lifetime *lifetime G_GNUC_UNUSED, SiteOpened opened)
{
    const Stage *stage = site->cloud->data;
    int ends[2];
    ENSURE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0);
    ENSURE(write_all(ends[1], bytes_of_text(LINK_GREETING "\n")));
    g_array_append_vals(stage->lines, &(NodeLine){.socket = ends[1]}, 1);
    opened(site, ends[0], NULL);
}

static void clear_line(void *data)
{
    NodeLine *line = data;
    descriptor_close(&line->socket);
    buffer_clear(&line->received);
}

static void add_frame(Buffer *frames, uint32_t channel, FrameType type, Bytes payload)
{
    uint8_t header[FRAME_HEADER_SIZE];
    frame_header_encode(header, (FrameHeader){payload.size, channel, type});
    buffer_append(frames, header, sizeof header);
    buffer_append(frames, payload.data, payload.size);
}

static void answer_request(Stage *stage, uint32_t channel, Bytes request, Buffer *frames)
{
    Bytes facts = stage->facts;
    if (stage->unused.size == 0)
        stage->unused = stage->answers;
    AUTO_BUFFER reply = {0};
    take_message(message_number(request, REQUEST_OPERATION) == LINK_INSPECT ? &facts : &stage->unused,
                 &reply);
    MESSAGE_FOREACH(data, buffer_bytes(&reply), DATA_TAG)
        add_frame(frames, channel, FRAME_DATA, data);
    MESSAGE_FOREACH(message, buffer_bytes(&reply), RECORD_TAG) {
        AUTO_BUFFER record = {0};
        record_append(&record, message);
        add_frame(frames, channel, FRAME_DATA, buffer_bytes(&record));
    }
    add_frame(frames, channel, FRAME_END, buffer_bytes(&reply));
}

static bool answer_line(Stage *stage, NodeLine *line)
{
    ssize_t count = read(line->socket, buffer_reserve(&line->received, LINK_CHUNK), LINK_CHUNK);
    buffer_commit(&line->received, (size_t)MAX(count, 0));
    AUTO_BUFFER frames = {0};
    while (line->received.size >= FRAME_HEADER_SIZE) {
        FrameHeader header = frame_header_decode(line->received.data);
        if (line->received.size < FRAME_HEADER_SIZE + header.size)
            break;
        if (header.type == FRAME_REQUEST)
            answer_request(stage, header.channel,
                           (Bytes){line->received.data + FRAME_HEADER_SIZE, header.size}, &frames);
        buffer_discard(&line->received, FRAME_HEADER_SIZE + header.size);
    }
    (void)write_all(line->socket, buffer_bytes(&frames));
    return count > 0;
}

void stage_run(Stage *stage)
{
    bool is_busy = true;
    for (int round = 0; is_busy && round < ROUND_LIMIT; round++) {
        event_base_loop(loop_base(), EVLOOP_NONBLOCK);
        is_busy = answer_questions();
        for (guint index = 0; index < stage->lines->len; index++)
            is_busy |= answer_line(stage, &g_array_index(stage->lines, NodeLine, index));
    }
}

static void ignore_room(void *stage G_GNUC_UNUSED)
{
}

Stage *stage_new(Config *config, const char *cloud, Bytes facts)
{
    Stage *stage = g_new(Stage, 1);
    *stage = (Stage){
        .config = config,
        .cloud = cloud_new(config_find_cloud(config, cloud), ignore_room, stage, NULL),
        .lifetime = lifetime_new(),
        .lines = g_array_new(FALSE, FALSE, sizeof(NodeLine)),
        .facts = facts.size ? facts : bytes_of_text(AMPLE_FACTS),
    };
    ENSURE(stage->cloud);
    g_array_set_clear_func(stage->lines, clear_line);
    stage->type = *stage->cloud->type;
    stage->type.open_link = open_line;
    stage->cloud->type = &stage->type;
    for (guint index = 0; index < stage->cloud->sites->len; index++)
        site_prepare(stage->cloud->sites->pdata[index], stage->lifetime, NULL, NULL);
    stage_run(stage);
    return stage;
}

void stage_free(Stage *stage)
{
    lifetime_end(stage->lifetime);
    cloud_free(stage->cloud);
    answer_questions();
    event_base_loop(loop_base(), EVLOOP_NONBLOCK);
    g_array_unref(stage->lines);
    g_free(stage);
}

/* Jobs */

static void apply(Job *job, JobEventType type, json_t *data)
{
    ENSURE(data);
    g_free(job_apply(job, &(JobEvent){type, 1, data}));
}

static void take_report(void *data, const JobEvent *event)
{
    Cast *cast = data;
    cast->has_news = true;
    ENSURE(json_object_set_new(event->data, "task", json_integer(0)) == 0);
    if (event->type != EVENT_ENDED)
        apply(cast->job, event->type, event->data);
}

static void take_wait(void *cast, const char *text)
{
    ((Cast *)cast)->has_news = true;
    ENSURE(text);
}

static void dispatch(Job *job, const Stage *stage)
{
    json_t *tasks = json_array();
    JOB_FOREACH_TASK(task, job) {
        json_t *place = cloud_place_task(stage->cloud, &(Seat){.pool = cloud_ready_site(stage->cloud)->name});
        json_object_update_new(place, json_pack("{sI ss}", "rank", (json_int_t)task->rank, "token", "token"));
        json_array_append_new(tasks, place);
    }
    g_autoptr(json_t) data = json_pack("{si ss so}", "attempt", 1, "secret", "secret", "tasks", tasks);
    apply(job, EVENT_DISPATCHED, data);
}

static void free_placement(void *placement)
{
    g_free((char *)((Placement *)placement)->task_folder);
    g_free(placement);
}

Cast *cast_new(Stage *stage, const JobSpec *spec)
{
    g_autoptr(Cast) cast = g_new(Cast, 1);
    *cast = (Cast){job_new(7, 1), role_list_new(spec), g_ptr_array_new_with_free_func(free_placement),
                   g_ptr_array_new(), false};
    g_autoptr(json_t) fields =
        json_pack("{ss ss ss ss ss si sI sI sI so so}", "name", "job", "command", "train", "cloud",
                  stage->cloud->config->name, "folder", "jobs/7", "files", "jobs/7", "files_of", 7, "timeout",
                  (json_int_t)MAX(spec->timeout, 0), "grace", (json_int_t)job_spec_grace(spec), "retries",
                  (json_int_t)MAX(spec->retries, 0), "type", json_from_bytes(spec->type),
                  job_spec_ships_files(spec) ? "package" : "workdir",
                  json_from_bytes(spec->workdir ? spec->workdir : "/work"));
    if (!cloud_check_job(stage->cloud, cast->roles, NULL, NULL) ||
        !reservation_add_roles(stage->cloud, NULL, cast->roles, fields, NULL))
        return NULL;
    apply(cast->job, EVENT_SUBMITTED, fields);
    dispatch(cast->job, stage);
    JOB_FOREACH_TASK(task, cast->job) {
        char *folder = task_path(task, job_task_folder(cast->job, 1, task->rank));
        Placement placement = {cloud_ready_site(stage->cloud),
                               cast->job,
                               task,
                               folder,
                               .report_wait = take_wait,
                               .report = take_report,
                               .data = cast,
                               .cloud = stage->cloud};
        g_ptr_array_add(cast->placements, g_memdup2(&placement, sizeof placement));
        g_ptr_array_add(cast->specs, (void *)role_list_at_rank(cast->roles, task->rank)->spec);
    }
    return g_steal_pointer(&cast);
}

void cast_rehearse(const Cast *cast, const Stage *stage)
{
    g_clear_pointer(&cast->job->secret, g_free);
    for (int64_t rank = 0; rank < cast->job->size; rank++)
        g_clear_pointer(&cast->job->tasks[rank].token, g_free);
    g_autoptr(json_t) answer = json_object();
    rehearsal_describe(&(Server){.config = stage->config}, stage->cloud, cast->job, cast->roles->job, answer);
    ENSURE(json_object_get(answer, "plan"));
    ENSURE(json_array_size(json_object_get(answer, "other_plans")) == cast->roles->count - 1);
    ENSURE(!stage->type.describe_gang || json_object_get(answer, "request"));
}

void cast_free(Cast *cast)
{
    g_ptr_array_unref(cast->placements);
    g_ptr_array_unref(cast->specs);
    role_list_free(cast->roles);
    job_free(cast->job);
    g_free(cast);
}
