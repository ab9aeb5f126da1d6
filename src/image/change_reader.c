#include "image/change_reader.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "image/errand.h"
#include "wire/changes.h"
#include "wire/descriptor.h"
#include "wire/message.h"
#include "wire/session.h"

enum {
    SILENCE_MINUTES = 10,
    READ_SIZE = 128 * 1024,
    COMPLAINT_LIMIT = 500,
};

struct ChangeReader {
    int session;
    Buffer received;
    Bytes packets; /* what is left of that */
    Bytes output;  /* and of the present one */
    Buffer complaint;
    Buffer item;
    char *machine;
};

static bool report_end(const ChangeReader *reader, GError **error)
{
    g_autofree char *said = g_strstrip(g_strdup(buffer_text(&reader->complaint)));
    g_autofree char *shown = text_shorten(said, COMPLAINT_LIMIT);
    return error_set(error, ERROR_FAILED, "the job stopped sending its files%s%s", *shown ? ": " : "", shown);
}

static bool receive(ChangeReader *reader, GError **error)
{
    Buffer *received = &reader->received;
    buffer_discard(received, received->size - reader->packets.size);
    if (poll(&(struct pollfd){reader->session, POLLIN, 0}, 1, SILENCE_MINUTES * 60 * 1000) == 0)
        return error_set(error, ERROR_FAILED, "the job has sent nothing for %d minutes", SILENCE_MINUTES);
    ssize_t count = TEMP_FAILURE_RETRY(read(reader->session, buffer_reserve(received, READ_SIZE), READ_SIZE));
    buffer_commit(received, (size_t)MAX(count, 0));
    reader->packets = buffer_bytes(received);
    return count > 0 || report_end(reader, error);
}

static bool await_output(ChangeReader *reader, GError **error)
{
    while (reader->output.size == 0) {
        Packet packet = {0};
        if (!packet_may_follow(reader->packets))
            return report_end(reader, error);
        if (!packet_take(&reader->packets, &packet) && !receive(reader, error))
            return false;
        bool is_text = packet.type == PACKET_ERRORS || packet.type == PACKET_FAILURE;
        if (packet.type == PACKET_OUTPUT)
            reader->output = packet.content;
        else if (is_text && reader->complaint.size < COMPLAINT_LIMIT)
            buffer_append(&reader->complaint, packet.content.data, packet.content.size);
        if (packet.type == PACKET_EXIT || packet.type == PACKET_FAILURE)
            return report_end(reader, error);
    }
    return true;
}

bool change_reader_pass_on(ChangeReader *reader, int64_t size, Sink sink, void *data, GError **error)
{
    while (size > 0) {
        if (!await_output(reader, error))
            return false;
        Bytes piece = {reader->output.data, MIN(reader->output.size, (size_t)size)};
        reader->output = bytes_after(reader->output, piece.size);
        size -= (int64_t)piece.size;
        if (!sink(data, piece, error))
            return false;
    }
    return true;
}

static bool read_into_item(ChangeReader *reader, int64_t size, GError **error)
{
    buffer_discard(&reader->item, reader->item.size);
    return change_reader_pass_on(reader, size, document_append, &reader->item, error);
}

bool change_reader_next(ChangeReader *reader, Bytes *ret_item, GError **error)
{
    if (!read_into_item(reader, CHANGE_LENGTH_WIDTH, error))
        return false;
    uint64_t size = number_decode(reader->item.data, CHANGE_LENGTH_WIDTH);
    if (size > CHANGE_SIZE_LIMIT)
        return error_set(error, ERROR_FAILED,
                         "the job's runner sent no list of files; it may be older than this server");
    if (!read_into_item(reader, (int64_t)size, error))
        return false;
    *ret_item = buffer_bytes(&reader->item);
    return true;
}

/* A runner that knows no such request starts a shell, which ends with its input. */
static bool send_request(const ChangeReader *reader, GError **error)
{
    AUTO_BUFFER request = {0};
    message_add_number(&request, OPEN_CHANGES, true);
    AUTO_BUFFER packets = {0};
    packet_append(&packets, PACKET_OPEN, buffer_bytes(&request));
    packet_append(&packets, PACKET_INPUT, (Bytes){0});
    return write_all(reader->session, buffer_bytes(&packets)) ||
           error_set_errno(error, errno, "ask the job for its files");
}

ChangeReader *change_reader_open(GError **error)
{
    g_autoptr(ChangeReader) reader = g_new0(ChangeReader, 1);
    reader->session = errand_join("session", error);
    Bytes first = {0};
    if (reader->session < 0 || !send_request(reader, error) || !change_reader_next(reader, &first, error))
        return NULL;
    reader->machine = g_strdup(message_text(first, CHANGE_TEXT));
    return g_steal_pointer(&reader);
}

void change_reader_free(ChangeReader *reader)
{
    if (!reader)
        return;
    descriptor_close(&reader->session);
    buffer_clear(&reader->received);
    buffer_clear(&reader->complaint);
    buffer_clear(&reader->item);
    g_free(reader->machine);
    g_free(reader);
}

const char *change_reader_machine(const ChangeReader *reader)
{
    return reader->machine;
}
