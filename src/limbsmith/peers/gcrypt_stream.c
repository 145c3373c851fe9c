/* Counter mode in libgcrypt. */
#include "stream.h"

#include <gcrypt.h>

static gcry_cipher_hd_t context;

const char *contestant_version(void) {
    return gcry_check_version(NULL);
}

static int start(const struct work *work) {
    const int cipher = work->operation == AES_CTR ? GCRY_CIPHER_AES128 : GCRY_CIPHER_CAMELLIA128;
    gcry_cipher_close(context);
    return gcry_check_version(NULL) && !gcry_control(GCRYCTL_INITIALIZATION_FINISHED, 0) &&
           !gcry_cipher_open(&context, cipher, GCRY_CIPHER_MODE_CTR, 0) &&
           !gcry_cipher_setkey(context, work->a, work->size) && !gcry_cipher_setctr(context, work->b, BLOCK_BYTES);
}

static int encrypt_next(uint8_t *out, const uint8_t *in) {
    return !gcry_cipher_encrypt(context, out, STREAM_BYTES, in, STREAM_BYTES);
}
