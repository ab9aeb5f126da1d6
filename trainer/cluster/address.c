#include "cluster/address.h"

#include <netdb.h>
#include <string.h>

#include "base/text.h"
#include "cluster/layout.h"

static void address_clear(void *data)
{
    Address *address = data;
    g_free(address->host);
    g_free(address->numeric);
}

/* An address of IPv6 has several colons, so it needs brackets before a port. */
static bool parse(const char *entry, Address *address, GError **error)
{
    const char *colon = strrchr(entry, ':');
    bool has_port = colon && (colon == strchr(entry, ':') || colon[-1] == ']');
    size_t length = has_port ? (size_t)(colon - entry) : strlen(entry);
    bool has_brackets = length >= 2 && entry[0] == '[' && entry[length - 1] == ']';
    address->host = has_brackets ? g_strndup(entry + 1, length - 2) : g_strndup(entry, length);
    if (*address->host && text_is_printable(address->host) &&
        (!has_port || g_ascii_string_to_signed(colon + 1, 10, 1, UINT16_MAX, &address->port, NULL)))
        return true;
    g_autofree char *excerpt = text_excerpt(entry);
    return error_set(error, ERROR_USAGE, "--pservers cannot have '%s'; write HOST or HOST:PORT, with commas",
                     excerpt);
}

static bool look_up(Address *address, GError **error)
{
    struct addrinfo *found = NULL;
    int status = getaddrinfo(address->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    char numeric[NI_MAXHOST] = "";
    if (status == 0) {
        const struct addrinfo *best = found;
        for (const struct addrinfo *each = found->ai_next; each && best->ai_family != AF_INET;
             each = each->ai_next)
            best = each->ai_family == AF_INET ? each : best;
        status =
            getnameinfo(best->ai_addr, best->ai_addrlen, numeric, sizeof numeric, NULL, 0, NI_NUMERICHOST);
        freeaddrinfo(found);
    }
    address->numeric = g_strdup(numeric);
    return status == 0 || error_set(error, ERROR_NOT_FOUND, "look up the server %s: %s; check --pservers",
                                    address->host, gai_strerror(status));
}

GArray *addresses_find(const char *list, int64_t usual_port, GError **error)
{
    g_auto(GStrv) entries = g_strsplit(list, ",", -1);
    guint count = g_strv_length(entries);
    if (count > MOST_SERVERS) {
        error_set(error, ERROR_USAGE, "--pservers names %u servers, and the limit is %d", count,
                  MOST_SERVERS);
        return NULL;
    }
    g_autoptr(GArray) addresses = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Address)), count);
    g_array_set_clear_func(addresses, address_clear);
    for (guint index = 0; index < count; index++) {
        Address *address = &g_array_index(addresses, Address, index);
        address->port = usual_port;
        if (!parse(g_strstrip(entries[index]), address, error) || !look_up(address, error))
            return NULL;
    }
    return g_steal_pointer(&addresses);
}
