#include "spec/files_config.h"

#include <arpa/inet.h>

#include "spec/values.h"

enum {
    FIRST_UNPRIVILEGED_PORT = 1024,
    LAST_PORT = 65535,
    CONNECTION_LIMIT = 10000,
};

static bool parse_port(char *text, int *ret_port)
{
    int64_t port = 0;
    bool is_valid =
        g_ascii_string_to_signed(g_strstrip(text), 10, FIRST_UNPRIVILEGED_PORT, LAST_PORT, &port, NULL);
    *ret_port = (int)port;
    return is_valid;
}

static bool read_ports(const Value *value, GError **error)
{
    PortRange range = {0};
    g_auto(GStrv) ends = g_strsplit(value->node->kind == NODE_TEXT ? value->node->text : "", "-", -1);
    if (g_strv_length(ends) != 2 || !parse_port(ends[0], &range.first) || !parse_port(ends[1], &range.last) ||
        range.last <= range.first)
        return error_set(error, ERROR_INVALID, "write a range such as 50000-50099, within %d-%d",
                         FIRST_UNPRIVILEGED_PORT, LAST_PORT);
    *(PortRange *)value->field = range;
    return true;
}

static json_t *write_ports(const void *field)
{
    const PortRange *range = field;
    return range->first ? json_sprintf("%d-%d", range->first, range->last) : NULL;
}

static void clear_ports(void *field)
{
    *(PortRange *)field = (PortRange){0};
}

static bool read_address(const Value *value, GError **error)
{
    struct in_addr address;
    if (value->node->kind != NODE_TEXT || inet_pton(AF_INET, value->node->text, &address) != 1)
        return error_set(error, ERROR_INVALID, "write the IPv4 address at which clients reach this machine");
    return word_type.read(value, error);
}

static json_t *write_address(const void *field)
{
    return word_type.write(field);
}

static void clear_address(void *field)
{
    word_type.clear(field);
}

static const ValueType ports_type = {.read = read_ports, .write = write_ports, .clear = clear_ports};
static const ValueType ipv4_type = {.read = read_address, .write = write_address, .clear = clear_address};

const Key files_keys[] = {
    {"ftp", &listen_type, .offset = offsetof(FilesConfig, ftp)},
    {"sftp", &listen_type, .offset = offsetof(FilesConfig, sftp)},
    {"tls", .offset = offsetof(FilesConfig, tls), .members = tls_keys},
    {"plain_ftp", &flag_type, .offset = offsetof(FilesConfig, plain_ftp)},
    {"passive_ports", &ports_type, .offset = offsetof(FilesConfig, passive_ports)},
    {"passive_address", &ipv4_type, .offset = offsetof(FilesConfig, passive_address)},
    {"connections", &count_type, .offset = offsetof(FilesConfig, connections), .limit = CONNECTION_LIMIT},
    {0},
};

const Key disk_keys[] = {
    {"quota", &size_type, .offset = offsetof(DiskConfig, quota)},
    {"retention", &timeout_type, .offset = offsetof(DiskConfig, retention)},
    {0},
};
