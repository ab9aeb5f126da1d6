/* One bucket, and signed requests to it. All of it blocks, so the server leaves it to another process.
 *
 * A request is repeated, after longer and longer pauses, while the store is busy or out of reach; if that
 * lasts, the error is ERROR_UNREACHABLE. What is wrong with the key, the bucket or the settings is
 * ERROR_INVALID, a missing object ERROR_NOT_FOUND, and any other refusal ERROR_FAILED. */
#pragma once

#include "storage/address.h"
#include "storage/settings.h"
#include "wire/buffer.h"

typedef struct Bucket {
    Address address; /* that it was opened by */
    StorageSettings settings;
    void *connection;
} Bucket;

typedef bool (*StorageSink)(void *data, Bytes piece, GError **error);

typedef struct StorageRequest {
    const char *method;
    const char *key;    /* NULL for the bucket itself */
    const char *query;  /* as storage/signature.h wants it, or NULL */
    const char *header; /* likewise */
    Bytes body;
    const char *answer_root; /* if an XML document is expected */

    /* Takes the body of a success. Should that be cut short, it goes on where it was. */
    StorageSink sink;
    void *sink_data;
    int64_t offset; /* of the part that it is to get */
    int64_t length; /* 0 for all the rest; a store that knows no ranges sends that anyway */
} StorageRequest;

typedef struct StorageAnswer {
    long status;
    json_t *headers;  /* with their names in lower case */
    json_t *document; /* storage/xml.h */
} StorageAnswer;

/* `config` is as for storage_settings_load(). Nothing is sent yet. */
Bucket *bucket_open(const char *address, const json_t *config, GError **error);
void bucket_free(Bucket *bucket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bucket, bucket_free)

/* The answer starts as all zeros, and is to be cleared in any case. */
bool bucket_request(Bucket *bucket, const StorageRequest *request, StorageAnswer *answer, GError **error);
void storage_answer_clear(StorageAnswer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StorageAnswer, storage_answer_clear)

/* Adds "NAME=VALUE" to a query. Add them in the order of their names. */
void storage_query_add(GString *query, const char *name, const char *value);
