#include "base/passing.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

typedef union Envelope {
    struct cmsghdr head;
    char room[CMSG_SPACE(sizeof(int))];
} Envelope;

static struct msghdr message_of(struct iovec *part, Envelope *envelope)
{
    return (struct msghdr){
        .msg_iov = part, .msg_iovlen = 1, .msg_control = envelope, .msg_controllen = sizeof *envelope};
}

bool descriptor_pass(int socket, int descriptor, Bytes bytes)
{
    Envelope envelope = {.room = {0}};
    envelope.head = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&envelope.head), &descriptor, sizeof descriptor);
    struct iovec part = {(void *)bytes.data, bytes.size};
    struct msghdr message = message_of(&part, &envelope);
    return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)bytes.size;
}

int descriptor_receive(int socket, Buffer *bytes)
{
    Envelope envelope = {.room = {0}};
    struct iovec part = {buffer_reserve(bytes, PASSED_SIZE_LIMIT), PASSED_SIZE_LIMIT};
    struct msghdr message = message_of(&part, &envelope);
    ssize_t count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (count < 0)
        return -1;
    buffer_commit(bytes, (size_t)count);
    int descriptor = -1;
    if (message.msg_controllen > 0 && envelope.head.cmsg_type == SCM_RIGHTS)
        memcpy(&descriptor, CMSG_DATA(&envelope.head), sizeof descriptor);
    errno = ENODATA;
    return descriptor;
}
