/* Counter mode in OpenSSL and aws-lc. The second has no Camellia. */
#include "stream.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

static EVP_CIPHER_CTX *context;

const char *contestant_version(void) {
    return OpenSSL_version(OPENSSL_VERSION);
}

static int start(const struct work *work) {
    const EVP_CIPHER *cipher = EVP_get_cipherbyname(work->operation == AES_CTR ? "aes-128-ctr" : "camellia-128-ctr");
    EVP_CIPHER_CTX_free(context);
    context = EVP_CIPHER_CTX_new();
    return cipher && context && EVP_EncryptInit_ex(context, cipher, NULL, work->a, work->b);
}

static int encrypt_next(uint8_t *out, const uint8_t *in) {
    int written = 0;
    return EVP_EncryptUpdate(context, out, &written, in, STREAM_BYTES) && written == STREAM_BYTES;
}
