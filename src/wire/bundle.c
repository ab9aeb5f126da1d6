#include "wire/bundle.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIZE_DIGIT_LIMIT = 18,
};

bool blob_name_is_valid(const char *name)
{
    if (strspn(name, "0123456789abcdef") != HASH_TEXT_LENGTH)
        return false;
    const char *suffix = name + HASH_TEXT_LENGTH;
    return *suffix == '\0' || strcmp(suffix, MANIFEST_SUFFIX) == 0;
}

void bundle_append_header(Buffer *bundle, const char *name, int64_t size)
{
    char header[BUNDLE_HEADER_SIZE];
    (void)snprintf(header, sizeof header, "%s %" PRId64 "\n", name, size);
    buffer_append(bundle, header, strlen(header));
}

static BundleToken begin_blob(BundleReader *reader)
{
    reader->header[reader->header_length] = '\0';
    reader->header_length = 0;
    char *size = strchr(reader->header, ' ');
    if (!size)
        return BUNDLE_MALFORMED;
    *size++ = '\0';
    size_t digits = strspn(size, "0123456789");
    if (!blob_name_is_valid(reader->header) || digits == 0 || digits > SIZE_DIGIT_LIMIT || size[digits])
        return BUNDLE_MALFORMED;
    memcpy(reader->name, reader->header, strlen(reader->header) + 1);
    reader->remaining = strtoll(size, NULL, 10);
    reader->in_blob = true;
    return BUNDLE_BLOB_BEGINS;
}

static BundleToken read_header(BundleReader *reader, Bytes *input)
{
    while (input->size > 0) {
        char next = (char)input->data[0];
        *input = bytes_after(*input, 1);
        if (next == '\n')
            return begin_blob(reader);
        if (reader->header_length + 1 == sizeof reader->header)
            return BUNDLE_MALFORMED;
        reader->header[reader->header_length++] = next;
    }
    return BUNDLE_NEED_MORE;
}

BundleToken bundle_next(BundleReader *reader, Bytes *input, Bytes *ret_content)
{
    if (!reader->in_blob)
        return read_header(reader, input);
    if (reader->remaining == 0) {
        reader->in_blob = false;
        return BUNDLE_BLOB_ENDS;
    }
    if (input->size == 0)
        return BUNDLE_NEED_MORE;
    size_t count = (uint64_t)reader->remaining < input->size ? (size_t)reader->remaining : input->size;
    *ret_content = (Bytes){input->data, count};
    *input = bytes_after(*input, count);
    reader->remaining -= (int64_t)count;
    return BUNDLE_CONTENT;
}

bool bundle_is_between_blobs(const BundleReader *reader)
{
    return !reader->in_blob && reader->header_length == 0;
}
