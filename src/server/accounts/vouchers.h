/* Secrets that stand in for a token once, and for a short time, where a browser cannot send one. A ticket is
 * exchanged for a session, and a pass makes one GET. They are kept only in memory, as hashes. */
#pragma once

#include "base/hash.h"
#include "server/users.h"

typedef enum VoucherKind {
    VOUCHER_TICKET,
    VOUCHER_PASS,
} VoucherKind;

typedef struct Voucher {
    VoucherKind kind;
    const User *actor;
    const User *user; /* for whom the actor asked */
    Hash token;       /* with which it was asked for; empty on the unix socket */
    int64_t expires_at;
} Voucher;

typedef struct Vouchers Vouchers;

Vouchers *vouchers_new(void);
void vouchers_free(Vouchers *vouchers);

/* Sets `expires_at`, and returns the secret. An actor's oldest of the kind gives way to one too many. */
char *vouchers_add(Vouchers *vouchers, Voucher *voucher);
/* Uses it up. False if there is none, or it is too old. */
bool vouchers_redeem(Vouchers *vouchers, VoucherKind kind, const char *secret, Voucher *ret_voucher);
