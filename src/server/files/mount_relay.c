#include "server/files/mount_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "server/files/home.h"
#include "server/files/quota.h"
#include "wire/fuse.h"

enum {
    PAGE_BYTES = 4096,
};

typedef struct Relay {
    Server *server;
    int64_t owner;
    Lifetime *lifetime;
    Callback lost;
    void *data;
    int device;
    struct event *readable; /* only while no request is in hand */
    LinkCall *call;

    Buffer request;
    Bytes unsent;      /* of one that has been admitted */
    bool refuses_more; /* writes, which a client may have sent ahead */
    Buffer replies;    /* not yet whole */
} Relay;

static const FuseRequest *request_head(const Relay *relay)
{
    return (const void *)relay->request.data;
}

/* The bytes that the request adds, or -1 if it needs no room. A file is not opened for writing without room,
 * since that may empty it. */
static int64_t room_needed(const Relay *relay)
{
    Bytes body = bytes_after(buffer_bytes(&relay->request), sizeof(FuseRequest));
    switch (request_head(relay)->operation) {
    case FUSE_WRITE:
        return (int64_t)(body.size - sizeof(FuseTransfer));
    case FUSE_OPEN:
        return number_decode(body.data, sizeof(uint32_t)) & (O_WRONLY | O_RDWR) ? 0 : -1;
    case FUSE_CREATE:
    case FUSE_MKDIR:
    case FUSE_SYMLINK:
        return 0;
    default:
        return -1;
    }
}

static void send_request(void *data)
{
    Relay *relay = data;
    while (relay->unsent.size > 0 && link_call_has_credit(relay->call)) {
        Bytes chunk = {relay->unsent.data, MIN(relay->unsent.size, LINK_CHUNK)};
        link_call_send(relay->call, chunk);
        relay->unsent = bytes_after(relay->unsent, chunk.size);
        if (relay->unsent.size == 0)
            event_add(relay->readable, NULL);
    }
}

/* The kernel refuses a reply to a request that has been given up, which does no harm. */
static void give_reply(const Relay *relay, Bytes reply)
{
    ssize_t ignored G_GNUC_UNUSED = write(relay->device, reply.data, reply.size);
}

static void refuse_request(Relay *relay)
{
    FuseReply refusal = {sizeof refusal, -EDQUOT, request_head(relay)->unique};
    give_reply(relay, (Bytes){(const uint8_t *)&refusal, sizeof refusal});
    relay->refuses_more = true;
    event_add(relay->readable, NULL);
}

static void confirm_write(const Relay *relay)
{
    struct {
        FuseReply head;
        uint64_t size;
    } reply = {{sizeof reply, 0, request_head(relay)->unique}, (uint64_t)room_needed(relay)};
    give_reply(relay, (Bytes){(const uint8_t *)&reply, sizeof reply});
    quota_charge(relay->server, relay->owner, room_needed(relay));
}

static void greet(const Relay *relay)
{
    const uint32_t wanted =
        FUSE_ASYNC_READ | FUSE_ATOMIC_TRUNCATION | FUSE_BIG_WRITES | FUSE_NOTICE_CHANGES | FUSE_MANY_PAGES;
    const FuseInit *offer = (const void *)(request_head(relay) + 1);
    struct {
        FuseReply head;
        FuseInit choice;
    } reply = {{sizeof reply, 0, request_head(relay)->unique},
               {FUSE_MAJOR, FUSE_MINOR, offer->read_ahead, offer->flags & wanted,
                .write_limit = FUSE_DATA_LIMIT, .page_limit = FUSE_DATA_LIMIT / PAGE_BYTES}};
    give_reply(relay, (Bytes){(const uint8_t *)&reply, sizeof reply});
}

static void admit_request(void *data, const GError *error)
{
    Relay *relay = data;
    if (error) {
        refuse_request(relay);
        return;
    }
    if (request_head(relay)->operation == FUSE_WRITE)
        confirm_write(relay);
    relay->unsent = buffer_bytes(&relay->request);
    send_request(relay);
}

static void take_request(evutil_socket_t device, short events G_GNUC_UNUSED, void *data)
{
    Relay *relay = data;
    buffer_discard(&relay->request, relay->request.size);
    ssize_t count = read(device, buffer_reserve(&relay->request, FUSE_MESSAGE_LIMIT), FUSE_MESSAGE_LIMIT);
    if (count < 0 && (errno == EAGAIN || errno == ENOENT))
        return;
    if (count < (ssize_t)sizeof(FuseRequest)) {
        relay->lost(relay->data);
        return;
    }
    buffer_commit(&relay->request, (size_t)count);
    if (request_head(relay)->operation == FUSE_INIT) {
        greet(relay);
        return;
    }
    event_del(relay->readable);
    int64_t needed = room_needed(relay);
    relay->refuses_more &= needed != 0;
    if (needed < 0)
        admit_request(relay, NULL);
    else if (relay->refuses_more)
        refuse_request(relay);
    else
        quota_admit(relay->server, relay->owner, needed, relay->lifetime, admit_request, relay);
}

/* What answers no request is a notice, for which the kernel might make the loop wait. */
static void take_replies(void *data, Bytes bytes)
{
    Relay *relay = data;
    buffer_append(&relay->replies, bytes.data, bytes.size);
    Bytes rest = buffer_bytes(&relay->replies);
    for (FuseReply head; rest.size >= sizeof head; rest = bytes_after(rest, head.length)) {
        memcpy(&head, rest.data, sizeof head);
        if (head.length < sizeof head || head.length > FUSE_MESSAGE_LIMIT || head.unique == 0) {
            relay->lost(relay->data);
            return;
        }
        if (head.length > rest.size)
            break;
        give_reply(relay, (Bytes){rest.data, head.length});
    }
    buffer_discard(&relay->replies, relay->replies.size - rest.size);
}

static void lose_link(void *data, Bytes reply G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED)
{
    const Relay *relay = data;
    relay->lost(relay->data);
}

static void relay_clear(void *data)
{
    Relay *relay = data;
    event_free(relay->readable);
    buffer_clear(&relay->request);
    buffer_clear(&relay->replies);
}

void mount_relay_begin(Server *server, int64_t owner, Site *site, int device, Lifetime *lifetime,
                       Callback lost, void *data)
{
    Relay *relay = lifetime_alloc(lifetime, sizeof(Relay));
    *relay = (Relay){server, owner, lifetime, lost, data, .device = device};
    relay->readable = event_new(loop_base(), device, EV_READ | EV_PERSIST, take_request, relay);
    event_add(relay->readable, NULL);
    lifetime_on_end(lifetime, relay_clear, relay);
    Buffer request = home_request(site, LASTING_USER_HOME, LINK_HOME_MOUNT, "");
    LinkHandlers handlers = {take_replies, send_request, lose_link};
    relay->call = link_call(site->link, lifetime, &request, &handlers, relay);
}
