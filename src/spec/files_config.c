#include "spec/files_config.h"

#include <arpa/inet.h>

#include "spec/values.h"

enum {
    CONNECTION_LIMIT = 10000,
};

static bool read_address(const Value *value, GError **error)
{
    struct in_addr address;
    if (value->node->kind != NODE_TEXT || inet_pton(AF_INET, value->node->text, &address) != 1)
        return error_set(error, ERROR_INVALID, "write the IPv4 address at which clients reach this machine");
    return word_type.read(value, error);
}

static const ValueType ipv4_type = {
    .read = read_address, .write = text_field_write, .clear = text_field_clear};

const Key files_keys[] = {
    {"ftp", &listen_type, .offset = offsetof(FilesConfig, ftp)},
    {"sftp", &listen_type, .offset = offsetof(FilesConfig, sftp)},
    {"tls", .offset = offsetof(FilesConfig, tls), .members = tls_keys},
    {"plain_ftp", &flag_type, .offset = offsetof(FilesConfig, plain_ftp)},
    {"passive_ports", &port_range_type, .offset = offsetof(FilesConfig, passive_ports)},
    {"passive_address", &ipv4_type, .offset = offsetof(FilesConfig, passive_address)},
    {"connections", &count_type, .offset = offsetof(FilesConfig, connections), .limit = CONNECTION_LIMIT},
    {0},
};

const Key disk_keys[] = {
    {"quota", &size_type, .offset = offsetof(DiskConfig, quota)},
    {"retention", &timeout_type, .offset = offsetof(DiskConfig, retention)},
    {0},
};
