/* Uploads. Their hashing and writing is done by workers, a piece at a time. */
#include "base/hash.h"
#include "loop/workers.h"
#include "server/blob_use.h"
#include "server/files/quota.h"
#include "server/routes.h"
#include "store/intake.h"

/* Counted, because a worker may still be using it when the client goes away. */
typedef struct Upload {
    BlobUse *use;
    char *folder;
    PackageLimits limits;
    Buffer piece;
    bool last;

    Hash id;
    GPtrArray *missing;

    Intake *intake;
    int64_t stored;
} Upload;

static void upload_clear(void *data)
{
    Upload *upload = data;
    blob_use_release(upload->use);
    g_free(upload->folder);
    buffer_clear(&upload->piece);
    g_clear_pointer(&upload->missing, g_ptr_array_unref);
    g_clear_pointer(&upload->intake, intake_free);
}

static void upload_unref(void *upload)
{
    g_rc_box_release_full(upload, upload_clear);
}

/* NULL after answering with an error. */
static Upload *upload_begin(Call *call)
{
    g_autoptr(GError) error = NULL;
    BlobUse *use = blob_use_hold(call->server, call->owner, &error);
    if (!use) {
        call_fail(call, error);
        return NULL;
    }
    Upload *upload = g_rc_box_new(Upload);
    *upload = (Upload){
        .use = use,
        .folder = server_blob_folder(call->owner),
        .limits = {call->server->config->package_size, call->server->config->package_files},
    };
    lifetime_on_end(call->lifetime, upload_unref, upload);
    call->state = upload;
    return upload;
}

static void hand_to_worker(Call *call, Bytes piece, bool last, WorkFunction work, DoneCallback done)
{
    Upload *upload = call->state;
    buffer_discard(&upload->piece, upload->piece.size);
    buffer_append(&upload->piece, piece.data, piece.size);
    upload->last = last;
    workers_run(call->lifetime, work, g_rc_box_acquire(upload), upload_unref, done, call);
}

static bool add_package(void *task, GError **error)
{
    Upload *upload = task;
    upload->id = hash_of(buffer_bytes(&upload->piece));
    upload->missing = blobs_add_package(upload->folder, upload->id.text, buffer_bytes(&upload->piece),
                                        upload->limits, error);
    return upload->missing != NULL;
}

static void reply_with_missing(void *data, const GError *error)
{
    Call *call = data;
    const Upload *upload = call->state;
    if (error) {
        call_fail(call, error);
        return;
    }
    json_t *missing = json_array();
    for (guint index = 0; index < upload->missing->len; index++)
        json_array_append_new(missing, json_string(upload->missing->pdata[index]));
    call_reply(call, 200, json_pack("{ss so}", "id", upload->id.text, "missing", missing));
}

static void take_manifest(void *call, Bytes body, bool last)
{
    hand_to_worker(call, body, last, add_package, reply_with_missing);
}

void route_add_package(Call *call)
{
    if (upload_begin(call))
        http_request_read_body(call->request, MANIFEST_SIZE_LIMIT, take_manifest, call);
}

static bool store_piece(void *task, GError **error)
{
    Upload *upload = task;
    if (intake_feed(upload->intake, buffer_bytes(&upload->piece), error) &&
        (!upload->last || intake_finish(upload->intake, &upload->stored, error)))
        return true;
    intake_discard(upload->intake);
    return false;
}

static void take_piece(void *call, Bytes piece, bool last);

static void finish_piece(void *data, const GError *error)
{
    Call *call = data;
    const Upload *upload = call->state;
    if (error)
        call_fail(call, error);
    else if (upload->last)
        call_reply(call, 200, json_pack("{sI}", "stored", (json_int_t)upload->stored));
    else
        http_request_read_piece(call->request, take_piece, call);
}

static void take_piece(void *call, Bytes piece, bool last)
{
    quota_charge(((Call *)call)->server, ((Call *)call)->owner, (int64_t)piece.size);
    hand_to_worker(call, piece, last, store_piece, finish_piece);
}

static void add_blobs(Call *call)
{
    Upload *upload = upload_begin(call);
    if (!upload)
        return;
    upload->intake = intake_new(upload->folder, upload->limits);
    http_request_read_piece(call->request, take_piece, call);
}

void route_add_blobs(Call *call)
{
    quota_guard(call, add_blobs);
}
