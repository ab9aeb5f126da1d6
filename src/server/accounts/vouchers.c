#include "server/accounts/vouchers.h"

enum {
    SECRET_DIGITS = 40,
    COUNT_LIMIT = 64, /* of one actor and kind */
};

static const int64_t lasting_seconds[] = {[VOUCHER_TICKET] = 600, [VOUCHER_PASS] = 30};

typedef struct Entry {
    Hash hash;
    Voucher voucher;
} Entry;

struct Vouchers {
    GArray *entries; /* oldest first */
};

Vouchers *vouchers_new(void)
{
    Vouchers *vouchers = g_new(Vouchers, 1);
    vouchers->entries = g_array_new(false, false, sizeof(Entry));
    return vouchers;
}

void vouchers_free(Vouchers *vouchers)
{
    g_array_unref(vouchers->entries);
    g_free(vouchers);
}

static void make_room(Vouchers *vouchers, const Voucher *coming)
{
    int64_t now = g_get_real_time();
    unsigned alike = 0;
    for (guint index = vouchers->entries->len; index-- > 0;) {
        const Voucher *voucher = &g_array_index(vouchers->entries, Entry, index).voucher;
        bool is_alike = voucher->actor == coming->actor && voucher->kind == coming->kind;
        alike += is_alike;
        if (voucher->expires_at <= now || (is_alike && alike >= COUNT_LIMIT))
            g_array_remove_index(vouchers->entries, index);
    }
}

char *vouchers_add(Vouchers *vouchers, Voucher *voucher)
{
    make_room(vouchers, voucher);
    voucher->expires_at = g_get_real_time() + lasting_seconds[voucher->kind] * G_USEC_PER_SEC;
    char *secret = random_token(SECRET_DIGITS);
    Entry entry = {hash_of(bytes_of_text(secret)), *voucher};
    g_array_append_val(vouchers->entries, entry);
    return secret;
}

bool vouchers_redeem(Vouchers *vouchers, VoucherKind kind, const char *secret, Voucher *ret_voucher)
{
    Hash hash = hash_of(bytes_of_text(secret));
    for (guint index = 0; index < vouchers->entries->len; index++) {
        const Entry *entry = &g_array_index(vouchers->entries, Entry, index);
        if (entry->voucher.kind != kind || !g_str_equal(entry->hash.text, hash.text))
            continue;
        bool is_good = g_get_real_time() < entry->voucher.expires_at;
        if (is_good)
            *ret_voucher = entry->voucher;
        g_array_remove_index(vouchers->entries, index);
        return is_good;
    }
    return false;
}
