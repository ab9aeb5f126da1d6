#include "wire/descriptor.h"

#include <errno.h>
#include <unistd.h>

bool write_all(int descriptor, Bytes bytes)
{
    while (bytes.size > 0) {
        ssize_t count = write(descriptor, bytes.data, bytes.size);
        if (count < 0 && errno != EINTR)
            return false;
        if (count > 0)
            bytes = bytes_after(bytes, (size_t)count);
    }
    return true;
}

/* Returns how much it got, which is less only at an error or at the end of the input. */
static size_t read_up_to(int descriptor, uint8_t *data, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = read(descriptor, data + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    return done;
}

bool read_exactly(int descriptor, void *data, size_t size)
{
    return read_up_to(descriptor, data, size) == size;
}

bool append_exactly(int descriptor, Buffer *buffer, size_t size)
{
    size_t count = read_up_to(descriptor, buffer_reserve(buffer, size), size);
    buffer_commit(buffer, count);
    return count == size;
}
