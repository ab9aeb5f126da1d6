/* A file's bytes, or one range of them. The file is looked at first, and then read as it was at that moment.
 */
#include <inttypes.h>

#include "server/files/visit.h"
#include "server/routes.h"
#include "wire/manifest.h"
#include "wire/partial.h"
#include "wire/record.h"

#define RANGE_PREFIX "bytes="

typedef struct Download {
    Visit visit;
    Buffer record;
    FileVersion version;
    int64_t size;
    int64_t offset;
    int64_t left;
    bool is_range;
} Download;

static bool parse_position(const char *text, int64_t *ret_position)
{
    return g_ascii_isdigit(*text) && g_ascii_string_to_signed(text, 10, 0, INT64_MAX - 1, ret_position, NULL);
}

/* As HTTP allows, what is not one well-formed range is ignored. */
static void take_range(Download *download, const char *header)
{
    if (!g_str_has_prefix(header, RANGE_PREFIX))
        return;
    g_auto(GStrv) ends = g_strsplit(header + strlen(RANGE_PREFIX), "-", 3);
    int64_t first = 0;
    int64_t last = INT64_MAX - 1;
    if (g_strv_length(ends) != 2 || (*ends[1] && !parse_position(ends[1], &last)))
        return;
    if (!*ends[0] && *ends[1]) {
        first = last > 0 ? MAX(download->size - last, 0) : download->size;
        last = INT64_MAX - 1;
    } else if (!parse_position(ends[0], &first) || last < first) {
        return;
    }
    download->is_range = true;
    download->offset = first;
    download->left = MIN(last + 1, download->size) - first;
}

static char *entity_tag(const Download *download)
{
    return g_strdup_printf("\"%s\"", download->version.text);
}

/* Whatever a file holds, a browser must not run it as a page of this server's. */
static void begin_answer(Call *call)
{
    const Download *download = call->state;
    if (call->streaming)
        return;
    g_autofree char *tag = entity_tag(download);
    g_autofree char *range = g_strdup_printf("bytes %" PRId64 "-%" PRId64 "/%" PRId64, download->offset,
                                             download->offset + download->left - 1, download->size);
    call_name_download(call, download->visit.name);
    http_add_header(call->request, "Content-Security-Policy", "sandbox");
    http_add_header(call->request, "Accept-Ranges", "bytes");
    http_add_header(call->request, "ETag", tag);
    if (download->is_range)
        http_add_header(call->request, "Content-Range", range);
    http_respond_begin_sized(call->request, download->is_range ? 206 : 200, "application/octet-stream",
                             download->left);
    call->streaming = true;
}

static void relay_content(void *data, Bytes bytes)
{
    Call *call = data;
    Download *download = call->state;
    if ((int64_t)bytes.size > download->left) {
        call_refuse(call, ERROR_FAILED, "the file came damaged");
        return;
    }
    begin_answer(call);
    download->left -= (int64_t)bytes.size;
    call_relay(call, bytes);
}

static void finish_content(void *data, Bytes reply, const GError *error)
{
    Call *call = data;
    if (error) {
        visit_fail(call, reply, error);
    } else if (((Download *)call->state)->left > 0) {
        call_refuse(call, ERROR_FAILED, "the file came cut short");
    } else {
        begin_answer(call);
        http_respond_end(call->request);
    }
}

static void refuse_range(Call *call)
{
    g_autofree char *range = g_strdup_printf("bytes */%" PRId64, ((Download *)call->state)->size);
    http_add_header(call->request, "Content-Range", range);
    call_reply(call, 416,
               json_pack("{s{ss ss}}", "error", "code", error_code_name(ERROR_INVALID), "message",
                         "the range begins after the file's end"));
}

/* False after answering with an error. */
static bool choose_bytes(Call *call)
{
    Download *download = call->state;
    const char *range = http_request_header(call->request, "Range");
    const char *condition = http_request_header(call->request, "If-Range");
    const char *version = http_request_query(call->request, "version", 0);
    g_autofree char *tag = entity_tag(download);
    g_autofree char *path = home_show_path(download->visit.folder, download->visit.name);
    if (version && !g_str_equal(version, download->version.text)) {
        call_refuse(call, ERROR_CONFLICT, "%s changed while it was being read", path);
        return false;
    }
    if (!call_number(call, "offset", &download->offset, NULL) || download->offset > download->size) {
        call_refuse(call, ERROR_INVALID, "offset must be from 0 to %" PRId64, download->size);
        return false;
    }
    download->left = download->size - download->offset;
    if (range && download->offset == 0 && (!condition || g_str_equal(condition, tag)))
        take_range(download, range);
    if (!download->is_range || download->left > 0)
        return true;
    refuse_range(call);
    return false;
}

static void read_file(void *data, Bytes reply, const GError *error)
{
    Call *call = data;
    Download *download = call->state;
    if (error) {
        visit_fail(call, reply, error);
        return;
    }
    Bytes rest = buffer_bytes(&download->record);
    Bytes record = {0};
    (void)record_take(&rest, &record);
    ManifestEntry entry = entry_decode(record);
    if (entry.kind != ENTRY_FILE || entry.size < 0) {
        g_autofree char *path = home_show_path(download->visit.folder, download->visit.name);
        call_refuse(call, ERROR_CONFLICT, "%s is not a regular file", path);
        return;
    }
    download->size = entry.size;
    g_strlcpy(download->version.text, message_text(record, HOME_VERSION), sizeof download->version.text);
    g_strcanon(download->version.text, "0123456789abcdef", '-');
    if (!choose_bytes(call))
        return;
    Buffer request = visit_request(call, LINK_HOME_READ);
    message_add_text(&request, HOME_VERSION, download->version.text);
    message_add_number(&request, REQUEST_OFFSET, download->offset);
    message_add_number(&request, HOME_LIMIT, download->left);
    LinkHandlers handlers = {.data = relay_content, .end = finish_content};
    call->source = link_call(download->visit.site->link, call->lifetime, &request, &handlers, call);
}

static void take_record(void *data, Bytes bytes)
{
    Download *download = ((Call *)data)->state;
    if (download->record.size < RECORD_SIZE_LIMIT)
        buffer_append(&download->record, bytes.data, bytes.size);
}

static void look_at_file(Call *call)
{
    Download *download = call->state;
    visit_own_buffer(call, &download->record);
    Buffer request = visit_request(call, LINK_HOME_LIST);
    LinkHandlers handlers = {.data = take_record, .end = read_file};
    link_call(download->visit.site->link, call->lifetime, &request, &handlers, call);
}

void route_home_download(Call *call)
{
    visit_begin(call, TO_READ, sizeof(Download), look_at_file);
}
