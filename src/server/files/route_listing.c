/* What a path is, and a page of what is in it. The answer is written as the entries arrive. */
#include "server/files/visit.h"
#include "server/routes.h"
#include "wire/manifest.h"
#include "wire/record.h"

enum {
    DEFAULT_PAGE = 1000,
    UNREAD_LIMIT = 2 * RECORD_SIZE_LIMIT,
};

typedef struct Listing {
    Visit visit;
    Buffer records; /* received, and not yet whole */
    int64_t count;  /* with the path's own */
} Listing;

static json_t *view_entry(Bytes record)
{
    ManifestEntry entry = entry_decode(record);
    const char *type = entry.kind == ENTRY_FILE     ? "file"
                       : entry.kind == ENTRY_FOLDER ? "folder"
                       : entry.kind == ENTRY_LINK   ? "link"
                                                    : "other";
    return json_pack("{so ss si sI sI so so}", "name", json_from_bytes(entry.path), "type", type, "mode",
                     entry.mode, "size", (json_int_t)entry.size, "modified", (json_int_t)entry.modified,
                     "target", json_from_bytes(entry.kind == ENTRY_LINK ? entry.content : NULL), "version",
                     json_from_bytes(message_text(record, HOME_VERSION)));
}

/* Takes over the value. */
static void append_json(GString *text, const char *before, json_t *value)
{
    g_autofree char *written = json_to_text(value);
    g_string_append_printf(text, "%s%s", before, written);
    json_decref(value);
}

static void append_record(const Call *call, GString *text, Bytes record)
{
    Listing *listing = call->state;
    if (listing->count++ > 0) {
        append_json(text, listing->count > 2 ? "," : "", view_entry(record));
        return;
    }
    append_json(text, "{\"path\":", visit_show_path(call));
    append_json(text, ",\"cloud\":", json_from_bytes(listing->visit.site->cloud->config->name));
    append_json(text, ",\"host\":", json_from_bytes(listing->visit.site->name));
    append_json(text, ",\"entry\":", view_entry(record));
    g_string_append(text, ",\"entries\":[");
}

static void relay_records(void *data, Bytes bytes)
{
    Call *call = data;
    Listing *listing = call->state;
    buffer_append(&listing->records, bytes.data, bytes.size);
    g_autoptr(GString) text = g_string_new(NULL);
    Bytes rest = buffer_bytes(&listing->records);
    for (Bytes record = {0}; listing->count <= HOME_PAGE_LIMIT + 1 && record_take(&rest, &record);)
        append_record(call, text, record);
    buffer_discard(&listing->records, listing->records.size - rest.size);
    if (rest.size > UNREAD_LIMIT || listing->count > HOME_PAGE_LIMIT + 1) {
        call_refuse(call, ERROR_FAILED, "the listing came damaged");
    } else if (text->len > 0) {
        call_begin_stream(call, "application/json");
        call_relay(call, bytes_of_text(text->str));
    }
}

static void finish_listing(void *data, Bytes reply, const GError *error)
{
    Call *call = data;
    if (error) {
        visit_fail(call, reply, error);
    } else if (!call->streaming) {
        call_refuse(call, ERROR_FAILED, "the listing came damaged");
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        append_json(text, "],\"next\":", json_from_bytes(message_optional_text(reply, REPLY_TEXT)));
        (void)call_write(call, g_string_append_c(text, '}')->str);
        http_respond_end(call->request);
    }
}

static void list(Call *call)
{
    Listing *listing = call->state;
    int64_t limit = DEFAULT_PAGE;
    if (!call_number(call, "limit", &limit, NULL) || limit > HOME_PAGE_LIMIT) {
        call_refuse(call, ERROR_INVALID, "limit must be from 0 to %d", HOME_PAGE_LIMIT);
        return;
    }
    visit_own_buffer(call, &listing->records);
    Buffer request = visit_request(call, LINK_HOME_LIST);
    message_add_number(&request, HOME_LIMIT, limit);
    message_add_text(&request, HOME_AFTER, http_request_query(call->request, "after", 0));
    LinkHandlers handlers = {.data = relay_records, .end = finish_listing};
    call->source = link_call(listing->visit.site->link, call->lifetime, &request, &handlers, call);
}

void route_home_list(Call *call)
{
    visit_begin(call, TO_READ, sizeof(Listing), list);
}
