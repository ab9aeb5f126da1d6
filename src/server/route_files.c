/* The files that a job made: in its output folder, and in its copy of its package. Each of its sites has
 * its own, and a request is about those where one task is. */
#include <inttypes.h>

#include "cloud/probe.h"
#include "loop/workers.h"
#include "package/libarchive.h"
#include "package/tar_stream.h"
#include "server/delivery.h"
#include "server/routes.h"
#include "server/task_choice.h"
#include "wire/manifest.h"
#include "wire/record.h"

#define OUTPUT_AREA "output"
#define COPY_AREA "copy"

typedef struct FileVisit {
    const Task *task;
    Site *site;

    /* For a listing or an archive */
    const struct Survey *survey;
    TarStream *tar;
    const char *area;
    Buffer records; /* received, and not yet whole */
    int64_t sent;
} FileVisit;

/* What is done with all the files: first those of the output, and then those of the copy. */
typedef struct Survey {
    LinkOperation operation;
    void (*take)(void *call, Bytes bytes);
    RouteHandler finish;
} Survey;

/* False, without an answer, if the site is not known to be unreachable. */
static bool refuse_if_unreachable(Call *call)
{
    const Site *site = ((FileVisit *)call->state)->site;
    const char *trouble = site_trouble(site);
    if (trouble)
        call_refuse(call, ERROR_CLOUD_UNREACHABLE, "%s is unreachable: %s", site->name, trouble);
    return trouble != NULL;
}

/* This machine's link comes back at once, so there the client does well to repeat its request. */
static void fail_call(Call *call, const GError *error)
{
    if (!cloud_is_remote(((FileVisit *)call->state)->site->cloud) || !refuse_if_unreachable(call))
        call_fail(call, error);
}

static void check_probe(void *call)
{
    (void)refuse_if_unreachable(call);
}

static void visit_clear(void *data)
{
    FileVisit *visit = data;
    buffer_clear(&visit->records);
    g_clear_pointer(&visit->tar, tar_stream_free);
}

/* NULL after answering with an error. The call also fails soon if the site does not answer. */
static FileVisit *begin_visit(Call *call)
{
    int64_t rank = 0;
    g_autoptr(GError) error = NULL;
    if (!call_choose_task(call, &rank, &error)) {
        call_fail(call, error);
        return NULL;
    }
    Site *site = call_site(call, &call->job->tasks[rank]);
    if (!site)
        return NULL;
    FileVisit *visit = lifetime_alloc(call->lifetime, sizeof(FileVisit));
    *visit = (FileVisit){.task = &call->job->tasks[rank], .site = site};
    lifetime_on_end(call->lifetime, visit_clear, visit);
    call->state = visit;
    if (cloud_is_remote(site->cloud))
        site_probe(site, PROBE_LIMIT, call->lifetime, check_probe, call);
    return visit;
}

static json_t *view_entry(const char *area, const ManifestEntry *entry)
{
    bool is_link = entry->kind == ENTRY_LINK;
    return json_pack("{ss so ss si sI sI sI so}", "area", area, "path", json_from_bytes(entry->path), "type",
                     is_link ? "link" : "file", "mode", entry->mode, "size", (json_int_t)entry->size,
                     "modified", (json_int_t)entry->modified, "inode", (json_int_t)entry->inode, "target",
                     json_from_bytes(is_link ? entry->content : NULL));
}

static void relay_entries(void *data, Bytes bytes)
{
    Call *call = data;
    FileVisit *visit = call->state;
    buffer_append(&visit->records, bytes.data, bytes.size);
    g_autoptr(GString) text = g_string_new(NULL);
    Bytes rest = buffer_bytes(&visit->records);
    for (Bytes record = {0}; record_take(&rest, &record);) {
        ManifestEntry entry = entry_decode(record);
        g_autoptr(json_t) view = view_entry(visit->area, &entry);
        g_autofree char *item = json_to_text(view);
        g_string_append_printf(text, "%s%s", visit->sent++ ? "," : "[", item);
    }
    buffer_discard(&visit->records, visit->records.size - rest.size);
    if (text->len > 0)
        call_begin_stream(call, "application/json");
    call_relay(call, bytes_of_text(text->str));
}

static void list_area(Call *call, const char *area, Buffer *request, LinkReplyCallback done)
{
    FileVisit *visit = call->state;
    visit->area = area;
    LinkHandlers handlers = {.data = visit->survey->take, .end = done};
    call->source = link_call(visit->site->link, call->lifetime, request, &handlers, call);
}

static void finish_survey(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Call *call = data;
    call->source = NULL;
    if (error)
        fail_call(call, error);
    else
        ((FileVisit *)call->state)->survey->finish(call);
}

static void list_copy(void *data, const GError *error)
{
    Call *call = data;
    if (error) {
        fail_call(call, error);
        return;
    }
    const FileVisit *visit = call->state;
    Buffer request = made_files_request(visit->survey->operation, visit->site, call->job, visit->task);
    list_area(call, COPY_AREA, &request, finish_survey);
}

static void finish_output(void *data, Bytes reply, const GError *error)
{
    Call *call = data;
    const FileVisit *visit = call->state;
    call->source = NULL;
    if (error || !call->job->package)
        finish_survey(call, reply, error);
    else
        deliver_manifest(visit->site, call->job, visit->task, call->lifetime, list_copy, call);
}

static void begin_survey(Call *call, const Survey *survey)
{
    FileVisit *visit = call->state;
    visit->survey = survey;
    g_autofree char *output = task_path(visit->task, job_output_folder(call->job));
    Buffer request = link_request(survey->operation, output);
    list_area(call, OUTPUT_AREA, &request, finish_output);
}

static void finish_listing(Call *call)
{
    if (((FileVisit *)call->state)->sent == 0) {
        call_reply(call, 200, json_array());
    } else {
        (void)call_write(call, "]");
        http_respond_end(call->request);
    }
}

void route_files(Call *call)
{
    static const Survey listing = {LINK_LIST, relay_entries, finish_listing};
    if (!call->job->tasks[0].pool && !job_is_sweep(call->job))
        call_reply(call, 200, json_array());
    else if (begin_visit(call))
        begin_survey(call, &listing);
}

static void send_tar(Call *call, const Buffer *piece)
{
    g_autofree char *name = g_strdup_printf("job-%" PRId64 ".tar", call->job->id);
    call_begin_download(call, "application/x-tar", name);
    call_relay(call, buffer_bytes(piece));
}

static void relay_packed(void *data, Bytes bytes)
{
    Call *call = data;
    const FileVisit *visit = call->state;
    g_autofree char *top = g_strdup_printf("job-%" PRId64 "/%s", call->job->id, visit->area);
    AUTO_BUFFER piece = {0};
    g_autoptr(GError) error = NULL;
    if (tar_stream_add(visit->tar, top, bytes, &piece, &error))
        send_tar(call, &piece);
    else
        call_fail(call, error);
}

static void finish_archive(Call *call)
{
    AUTO_BUFFER piece = {0};
    g_autoptr(GError) error = NULL;
    if (!tar_stream_finish(((FileVisit *)call->state)->tar, &piece, &error)) {
        call_fail(call, error);
        return;
    }
    send_tar(call, &piece);
    http_respond_end(call->request);
}

static bool load_library(void *task G_GNUC_UNUSED, GError **error)
{
    return libarchive_load(error);
}

static void begin_archive(void *call, const GError *error)
{
    static const Survey packing = {LINK_PACK, relay_packed, finish_archive};
    if (error) {
        call_fail(call, error);
        return;
    }
    FileVisit *visit = begin_visit(call);
    if (!visit)
        return;
    visit->tar = tar_stream_new();
    begin_survey(call, &packing);
}

void route_archive(Call *call)
{
    workers_run(call->lifetime, load_library, NULL, NULL, begin_archive, call);
}

static void begin_content(Call *call)
{
    call_begin_download(call, "application/octet-stream", http_request_query(call->request, "path", 0));
}

static void relay_content(void *call, Bytes bytes)
{
    begin_content(call);
    call_relay(call, bytes);
}

static void finish_content(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Call *call = data;
    if (error) {
        fail_call(call, error);
        return;
    }
    begin_content(call);
    http_respond_end(call->request);
}

void route_file(Call *call)
{
    const char *area = http_request_query(call->request, "area", 0);
    const char *path = http_request_query(call->request, "path", 0);
    bool in_output = g_strcmp0(area, OUTPUT_AREA) == 0;
    if ((!in_output && g_strcmp0(area, COPY_AREA) != 0) || !path || !entry_path_is_valid(path)) {
        call_refuse(call, ERROR_INVALID, "give area=output or area=copy, and a relative path with no \"..\"");
        return;
    }
    const FileVisit *visit = begin_visit(call);
    if (!visit)
        return;
    g_autofree char *folder =
        task_path(visit->task, in_output ? job_output_folder(call->job) : job_copy_folder(call->job));
    Buffer request = link_request(LINK_READ, folder);
    message_add_text(&request, REQUEST_NAME, path);
    LinkHandlers handlers = {.data = relay_content, .end = finish_content};
    call->source = link_call(visit->site->link, call->lifetime, &request, &handlers, call);
}
