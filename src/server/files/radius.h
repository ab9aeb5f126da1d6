/* How one ProFTPD asks the server about a password: RADIUS (RFC 2865) on loopback, with a secret that only
 * those two have. A packet that is not signed with it is dropped. */
#pragma once

#include "base/error.h"
#include "loop/lifetime.h"

enum {
    RADIUS_PASSWORD_LIMIT = 128, /* bytes */
    RADIUS_SECRET_DIGITS = 32,
};

typedef struct RadiusAddress {
    int port;
    char secret[RADIUS_SECRET_DIGITS + 1];
} RadiusAddress;

typedef struct Radius Radius;

/* No other question comes until this one has been answered. */
typedef void (*RadiusHandler)(void *data, const char *name, const char *password);

/* It lasts as long as the lifetime. */
Radius *radius_open(Lifetime *lifetime, RadiusHandler handler, void *data, GError **error);
const RadiusAddress *radius_address(const Radius *radius);
/* FTP clients are shown the message, which may be NULL. After a yes, no more is asked. */
void radius_answer(Radius *radius, bool is_accepted, const char *message);
