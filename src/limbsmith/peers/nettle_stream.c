/* Counter mode in Nettle. */
#include "stream.h"

#include <nettle/aes.h>
#include <nettle/camellia.h>
#include <nettle/ctr.h>
#include <nettle/nettle-meta.h>
#include <nettle/version.h>
#include <stdio.h>
#include <string.h>

static const struct nettle_cipher *cipher;
static union {
    struct aes128_ctx aes;
    struct camellia128_ctx camellia;
} context;
static uint8_t counter[BLOCK_BYTES];

const char *contestant_version(void) {
    static char text[32];
    (void)snprintf(text, sizeof text, "%d.%d", nettle_version_major(), nettle_version_minor());
    return text;
}

static int start(const struct work *work) {
    cipher = work->operation == AES_CTR ? &nettle_aes128 : &nettle_camellia128;
    cipher->set_encrypt_key(&context, work->a);
    memcpy(counter, work->b, BLOCK_BYTES);
    return 1;
}

static int encrypt_next(uint8_t *out, const uint8_t *in) {
    ctr_crypt(&context, cipher->encrypt, BLOCK_BYTES, counter, STREAM_BYTES, out, in);
    return 1;
}
