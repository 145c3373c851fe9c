/* OpenSSL and aws-lc, which share these calls. They are below the EVP layer, which would only add to the time. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "contestant.h"

#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <openssl/ec.h>
#include <openssl/ecdh.h>
#include <openssl/obj_mac.h>
#include <string.h>

static BN_CTX *context;
static BIGNUM *a, *b, *out;
static EC_KEY *key;
static EC_POINT *point;
static uint8_t secret[P256_BYTES];

const char *contestant_version(void) {
    return OpenSSL_version(OPENSSL_VERSION);
}

int contestant_prepare(const struct work *work) {
    context = BN_CTX_new();
    a = BN_bin2bn(work->a, (int)work->size, NULL);
    b = BN_bin2bn(work->b, (int)work->size, NULL);
    out = BN_new();
    if (work->operation != P256_ECDH) {
        return context && a && b && out;
    }
    key = EC_KEY_new_by_curve_name(NID_X9_62_prime256v1);
    point = key ? EC_POINT_new(EC_KEY_get0_group(key)) : NULL;
    return context && a && point && EC_KEY_set_private_key(key, a);
}

static int exchange(const struct work *work) {
    return EC_POINT_oct2point(EC_KEY_get0_group(key), point, work->b, P256_POINT_BYTES, context) &&
           ECDH_compute_key(secret, sizeof secret, point, key, NULL) == P256_BYTES;
}

int contestant_run(const struct work *work, long calls) {
    const enum operation operation = work->operation;
    int ok = 1;
    while (calls--) {
        ok &= operation == MUL   ? BN_mul(out, a, b, context)
              : operation == SQR ? BN_sqr(out, a, context)
                                 : exchange(work);
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *result) {
    if (work->operation == P256_ECDH) {
        memcpy(result, secret, sizeof secret);
        return 1;
    }
    return BN_bn2binpad(out, result, (int)result_size(work)) > 0;
}
