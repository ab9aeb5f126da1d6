#include "cluster/secret.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

char *secret_challenge(void)
{
    guchar bytes[24];
    if (getentropy(bytes, sizeof bytes) < 0)
        g_error("the kernel gives no random numbers");
    return g_base64_encode(bytes, sizeof bytes);
}

char *secret_prove(const char *secret, const char *purpose, const char *challenge)
{
    const char *key = secret ? secret : "";
    g_autofree char *text = g_strconcat(purpose, " ", challenge, NULL);
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), text, -1);
}

/* It takes as long wherever the two differ. */
bool secret_is_proven(const char *secret, const char *purpose, const char *challenge, const char *proof)
{
    g_autofree char *right = secret_prove(secret, purpose, challenge);
    if (!proof || strlen(proof) != strlen(right))
        return false;
    int difference = 0;
    for (size_t index = 0; right[index]; index++)
        difference |= right[index] ^ proof[index];
    return difference == 0;
}
