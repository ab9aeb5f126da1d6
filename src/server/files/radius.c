#include "server/files/radius.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "net/tcp.h"

enum {
    ACCESS_REQUEST = 1,
    ACCESS_ACCEPT = 2,
    ACCESS_REJECT = 3,

    USER_NAME = 1,
    USER_PASSWORD = 2,
    REPLY_MESSAGE = 18,
    MESSAGE_AUTHENTICATOR = 80,

    BLOCK = 16, /* of MD5 */
    AUTHENTICATOR_OFFSET = 4,
    HEAD_SIZE = AUTHENTICATOR_OFFSET + BLOCK,
    ATTRIBUTE_HEAD_SIZE = 2,
    VALUE_LIMIT = 253,
    PACKET_LIMIT = 4096,
};

struct Radius {
    RadiusAddress address;
    int socket;
    struct event *readable; /* not while a question is open */
    RadiusHandler handler;
    void *data;
    struct sockaddr_in asker;
    uint8_t question[HEAD_SIZE];
};

static void md5_of_two(Bytes first, Bytes second, uint8_t *ret_digest)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(sum, first.data, (gssize)first.size);
    g_checksum_update(sum, second.data, (gssize)second.size);
    g_checksum_get_digest(sum, ret_digest, &(size_t){BLOCK});
}

static Bytes find_attribute(Bytes packet, uint8_t type)
{
    Bytes rest = bytes_after(packet, HEAD_SIZE);
    while (rest.size >= ATTRIBUTE_HEAD_SIZE && rest.data[1] >= ATTRIBUTE_HEAD_SIZE &&
           rest.data[1] <= rest.size) {
        if (rest.data[0] == type)
            return bytes_after((Bytes){rest.data, rest.data[1]}, ATTRIBUTE_HEAD_SIZE);
        rest = bytes_after(rest, rest.data[1]);
    }
    return (Bytes){0};
}

/* The signature is that of the packet with zeros in its place (RFC 3579). */
static bool is_signed(const Radius *radius, Bytes packet)
{
    static const uint8_t zeros[BLOCK];
    Bytes signature = find_attribute(packet, MESSAGE_AUTHENTICATOR);
    if (signature.size != BLOCK)
        return false;
    size_t offset = (size_t)(signature.data - packet.data);
    g_autoptr(GHmac) sum =
        g_hmac_new(G_CHECKSUM_MD5, (const uint8_t *)radius->address.secret, RADIUS_SECRET_DIGITS);
    g_hmac_update(sum, packet.data, (gssize)offset);
    g_hmac_update(sum, zeros, BLOCK);
    g_hmac_update(sum, signature.data + BLOCK, (gssize)(packet.size - offset - BLOCK));
    uint8_t expected[BLOCK];
    g_hmac_get_digest(sum, expected, &(size_t){BLOCK});
    return sodium_memcmp(expected, signature.data, BLOCK) == 0;
}

static void reveal_password(const Radius *radius, Bytes hidden, char *ret_password)
{
    const uint8_t *previous = radius->question + AUTHENTICATOR_OFFSET;
    for (size_t offset = 0; offset + BLOCK <= hidden.size; offset += BLOCK) {
        uint8_t mask[BLOCK];
        md5_of_two(bytes_of_text(radius->address.secret), (Bytes){previous, BLOCK}, mask);
        previous = hidden.data + offset;
        for (size_t index = 0; index < BLOCK; index++)
            ret_password[offset + index] = (char)(previous[index] ^ mask[index]);
    }
}

static void take_packet(evutil_socket_t socket, short events G_GNUC_UNUSED, void *data)
{
    Radius *radius = data;
    uint8_t bytes[PACKET_LIMIT];
    ssize_t count = recvfrom(socket, bytes, sizeof bytes, 0, (struct sockaddr *)&radius->asker,
                             &(socklen_t){sizeof radius->asker});
    Bytes packet = {bytes, (size_t)count};
    if (count < HEAD_SIZE || bytes[0] != ACCESS_REQUEST || !is_signed(radius, packet))
        return;
    memcpy(radius->question, bytes, HEAD_SIZE);
    event_del(radius->readable);
    Bytes given = find_attribute(packet, USER_NAME);
    g_autofree char *name = g_strndup(given.size ? (const char *)given.data : "", given.size);
    char password[VALUE_LIMIT + 1] = "";
    reveal_password(radius, find_attribute(packet, USER_PASSWORD), password);
    radius->handler(radius->data, name, password);
    sodium_memzero(password, sizeof password);
}

void radius_answer(Radius *radius, bool is_accepted, const char *message)
{
    g_autofree char *shown = text_escape(message ? message : "");
    size_t length = strnlen(shown, VALUE_LIMIT);
    size_t size = HEAD_SIZE + (length ? ATTRIBUTE_HEAD_SIZE + length : 0);
    uint8_t packet[HEAD_SIZE + ATTRIBUTE_HEAD_SIZE + VALUE_LIMIT] = {
        is_accepted ? ACCESS_ACCEPT : ACCESS_REJECT,
        radius->question[1],
        (uint8_t)(size >> 8),
        (uint8_t)size,
        [HEAD_SIZE] = REPLY_MESSAGE,
        (uint8_t)(ATTRIBUTE_HEAD_SIZE + length),
    };
    memcpy(packet + AUTHENTICATOR_OFFSET, radius->question + AUTHENTICATOR_OFFSET, BLOCK);
    memcpy(packet + HEAD_SIZE + ATTRIBUTE_HEAD_SIZE, shown, length);
    md5_of_two((Bytes){packet, size}, bytes_of_text(radius->address.secret), packet + AUTHENTICATOR_OFFSET);
    (void)sendto(radius->socket, packet, size, 0, (struct sockaddr *)&radius->asker, sizeof radius->asker);
    if (!is_accepted)
        event_add(radius->readable, NULL);
}

static void radius_clear(void *data)
{
    Radius *radius = data;
    event_free(radius->readable);
    descriptor_close(&radius->socket);
}

Radius *radius_open(Lifetime *lifetime, RadiusHandler handler, void *data, GError **error)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    AUTO_CLOSE descriptor = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0 || bind(descriptor, (struct sockaddr *)&loopback, sizeof loopback) != 0) {
        error_set_errno(error, errno, "open a port on loopback for ProFTPD");
        return NULL;
    }
    Radius *radius = lifetime_alloc(lifetime, sizeof(Radius));
    *radius = (Radius){.socket = g_steal_fd(&descriptor), .handler = handler, .data = data};
    radius->address.port = tcp_port(radius->socket);
    g_autofree char *secret = random_token(RADIUS_SECRET_DIGITS);
    g_strlcpy(radius->address.secret, secret, sizeof radius->address.secret);
    radius->readable = event_new(loop_base(), radius->socket, EV_READ | EV_PERSIST, take_packet, radius);
    event_add(radius->readable, NULL);
    lifetime_on_end(lifetime, radius_clear, radius);
    return radius;
}

const RadiusAddress *radius_address(const Radius *radius)
{
    return &radius->address;
}
