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

bool read_exactly(int descriptor, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read(descriptor, (uint8_t *)data + done, size - done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        if (count > 0)
            done += (size_t)count;
    }
    return true;
}
