/* Uploads into the home. The server holds one piece of the body at a time, and asks for the next once the
 * link has taken it. */
#include "server/files/quota.h"
#include "server/files/visit.h"
#include "server/routes.h"
#include "spec/values.h"

typedef struct Upload {
    Visit visit;
    const char *version; /* may be NULL */
    int64_t size;
    int64_t offset;
    LinkCall *sink;
    Buffer piece;
    Bytes unsent; /* of a piece for which there is room */
    bool is_last;
} Upload;

/* Of Call: those under way. */
static GQueue uploads = G_QUEUE_INIT;

static void take_piece(void *data, Bytes piece, bool last);

static void reply_with_progress(void *data, Bytes reply, const GError *error)
{
    Call *call = data;
    if (error)
        visit_fail(call, reply, error);
    else
        call_reply(call, 200,
                   json_pack("{so sI}", "path", visit_show_path(call), "received",
                             (json_int_t)message_number(reply, REPLY_SIZE)));
}

static void finish_upload(void *data, Bytes reply, const GError *error)
{
    Call *call = data;
    const Upload *upload = call->state;
    if (!error && !upload->version && message_number(reply, REPLY_SIZE) < upload->size)
        call_refuse(call, ERROR_INVALID,
                    "the body is shorter than `size`; to send a file in parts, give `version`");
    else
        reply_with_progress(call, reply, error);
}

static void send_piece(Call *call)
{
    Upload *upload = call->state;
    while (upload->unsent.size > 0) {
        if (!link_call_has_credit(upload->sink))
            return;
        Bytes chunk = {upload->unsent.data, MIN(upload->unsent.size, LINK_CHUNK)};
        link_call_send(upload->sink, chunk);
        upload->unsent = bytes_after(upload->unsent, chunk.size);
    }
    if (upload->is_last)
        link_call_send(upload->sink, (Bytes){0});
    else
        http_request_read_piece(call->request, take_piece, call);
}

static void use_credit(void *data)
{
    Call *call = data;
    if (((Upload *)call->state)->unsent.size > 0)
        send_piece(call);
}

static void admit_piece(void *data, const GError *error)
{
    Call *call = data;
    Upload *upload = call->state;
    if (error) {
        call_fail(call, error);
        return;
    }
    upload->unsent = buffer_bytes(&upload->piece);
    quota_charge(call->server, call->owner, (int64_t)upload->unsent.size);
    send_piece(call);
}

static void take_piece(void *data, Bytes piece, bool last)
{
    Call *call = data;
    Upload *upload = call->state;
    buffer_discard(&upload->piece, upload->piece.size);
    buffer_append(&upload->piece, piece.data, piece.size);
    upload->is_last = last;
    quota_admit(call->server, call->owner, (int64_t)piece.size, call->lifetime, admit_piece, call);
}

static void forget_upload(void *call)
{
    g_queue_remove(&uploads, call);
}

static int compare_uploads(const void *first, const void *second)
{
    const Upload *one = ((const Call *)first)->state;
    const Upload *other = ((const Call *)second)->state;
    return one->visit.site != other->visit.site || !g_str_equal(one->visit.name, other->visit.name);
}

/* A client that lost its network may be back long before the server misses its old connection. */
static void end_earlier_upload(Call *call)
{
    const GList *earlier = g_queue_find_custom(&uploads, call, compare_uploads);
    if (earlier)
        call_refuse(earlier->data, ERROR_CONFLICT, "another request has taken over the upload of this file");
}

static void begin_writing(void *data, const GError *failure)
{
    Call *call = data;
    Upload *upload = call->state;
    int64_t mode = -1;
    int64_t modified = 0;
    g_autoptr(GError) error = NULL;
    if (failure || !call_number(call, "mode", &mode, &error) ||
        !call_number(call, "modified", &modified, &error)) {
        call_fail(call, failure ? failure : error);
        return;
    }
    end_earlier_upload(call);
    g_queue_push_tail(&uploads, call);
    lifetime_on_end(call->lifetime, forget_upload, call);
    Buffer request = visit_request(call, LINK_HOME_WRITE);
    message_add_text(&request, HOME_VERSION, upload->version);
    message_add_number(&request, REQUEST_OFFSET, upload->offset);
    message_add_number(&request, HOME_LIMIT, upload->size);
    message_add_number(&request, HOME_MODIFIED, modified);
    if (mode >= 0)
        message_add_number(&request, HOME_MODE, mode & 0777);
    visit_own_buffer(call, &upload->piece);
    LinkHandlers handlers = {.writable = use_credit, .end = finish_upload};
    upload->sink = link_call(upload->visit.site->link, call->lifetime, &request, &handlers, call);
    http_request_read_piece(call->request, take_piece, call);
}

static bool read_version(const Call *call, bool is_needed, GError **error)
{
    Upload *upload = call->state;
    upload->version = http_request_query(call->request, "version", 0);
    if (upload->version ? *upload->version && strlen(upload->version) <= WORD_LIMIT : !is_needed)
        return true;
    return error_set(error, ERROR_INVALID,
                     "give `version`: up to %d bytes of text that changes whenever the file does",
                     WORD_LIMIT);
}

static bool read_extent(const Call *call, GError **error)
{
    Upload *upload = call->state;
    upload->size = http_request_head(call->request)->body_size;
    if (!call_number(call, "offset", &upload->offset, error) ||
        !call_number(call, "size", &upload->size, error))
        return false;
    bool is_known = upload->offset == 0 || http_request_query(call->request, "size", 0);
    if (!is_known || upload->size < upload->offset)
        return error_set(error, ERROR_INVALID,
                         "give `size`, that of the whole file, and no `offset` beyond it");
    return read_version(call, upload->offset > 0, error);
}

static void admit_file(Call *call)
{
    const Upload *upload = call->state;
    g_autoptr(GError) error = NULL;
    if (read_extent(call, &error))
        quota_admit(call->server, call->owner, upload->size - upload->offset, call->lifetime, begin_writing,
                    call);
    else
        call_fail(call, error);
}

void route_home_upload(Call *call)
{
    visit_begin(call, TO_CHANGE, sizeof(Upload), admit_file);
}

static void ask_for_progress(Call *call)
{
    const Upload *upload = call->state;
    g_autoptr(GError) error = NULL;
    if (!read_version(call, true, &error)) {
        call_fail(call, error);
        return;
    }
    Buffer request = visit_request(call, LINK_HOME_PARTIAL);
    message_add_text(&request, HOME_VERSION, upload->version);
    link_ask(upload->visit.site->link, call->lifetime, &request, reply_with_progress, call);
}

void route_home_partial(Call *call)
{
    visit_begin(call, TO_CHANGE, sizeof(Upload), ask_for_progress);
}
