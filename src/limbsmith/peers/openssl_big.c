/* RSA, Diffie-Hellman and DSA in OpenSSL and aws-lc, below the EVP layer. DSA stands in for KCDSA, which neither has.
 */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "contestant.h"

#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <openssl/dsa.h>
#include <openssl/rsa.h>
#include <openssl/sha.h>
#include <string.h>

static BN_CTX *context;
static BN_MONT_CTX *montgomery;
static BIGNUM *numbers[RSA_NUMBERS], *private_key, *public_key, *secret;
static RSA *rsa;
static DSA *dsa;
static uint8_t answer[MOST_BYTES];

const char *contestant_version(void) {
    return OpenSSL_version(OPENSSL_VERSION);
}

static int prepare_rsa(void) {
    rsa = RSA_new();
    return rsa && RSA_set0_key(rsa, numbers[RSA_N], numbers[RSA_E], numbers[RSA_D]) &&
           RSA_set0_factors(rsa, numbers[RSA_P], numbers[RSA_Q]) &&
           RSA_set0_crt_params(rsa, numbers[RSA_DP], numbers[RSA_DQ], numbers[RSA_Q_INVERSE]);
}

int contestant_prepare(const struct work *work) {
    for (size_t index = 0; index < RSA_NUMBERS; index++) {
        numbers[index] = BN_bin2bn(work->domain + index * work->size, (int)work->size, NULL);
        if (!numbers[index]) {
            return 0;
        }
    }
    if (work->operation == RSA_PRIVATE || work->operation == RSA_PUBLIC) {
        return prepare_rsa();
    }
    context = BN_CTX_new();
    montgomery = BN_MONT_CTX_new();
    private_key = BN_bin2bn(work->a + work->size - EXPONENT_BYTES, EXPONENT_BYTES, NULL);
    public_key = BN_bin2bn(work->b, (int)work->size, NULL);
    secret = BN_new();
    dsa = DSA_new();
    return context && montgomery && private_key && public_key && secret && dsa &&
           BN_MONT_CTX_set(montgomery, numbers[GROUP_P], context) &&
           DSA_set0_pqg(dsa, numbers[GROUP_P], numbers[GROUP_Q], numbers[GROUP_G]) &&
           DSA_set0_key(dsa, public_key, private_key);
}

static int exchange(const struct work *work) {
    const int size = (int)work->size;
    return BN_bin2bn(work->b, size, public_key) && BN_cmp(public_key, numbers[GROUP_P]) < 0 &&
           BN_mod_exp_mont_consttime(secret, public_key, private_key, numbers[GROUP_P], context, montgomery) &&
           BN_bn2binpad(secret, answer, size) == size;
}

static int sign(const struct work *work) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    const BIGNUM *r = NULL;
    const BIGNUM *s = NULL;
    DSA_SIG *made = DSA_do_sign(SHA256(work->message, MESSAGE_BYTES, digest), sizeof digest, dsa);
    if (made) {
        DSA_SIG_get0(made, &r, &s);
    }
    const int ok = made && BN_bn2binpad(r, answer, EXPONENT_BYTES) == EXPONENT_BYTES &&
                   BN_bn2binpad(s, answer + EXPONENT_BYTES, EXPONENT_BYTES) == EXPONENT_BYTES;
    DSA_SIG_free(made);
    return ok;
}

static int run_once(const struct work *work) {
    const int size = (int)work->size;
    switch (work->operation) {
    case RSA_PRIVATE:
        return RSA_private_decrypt(size, work->a, answer, rsa, RSA_NO_PADDING) == size;
    case RSA_PUBLIC:
        return RSA_public_encrypt(size, work->a, answer, rsa, RSA_NO_PADDING) == size;
    case FIELD_DH:
        return exchange(work);
    default:
        return sign(work);
    }
}

int contestant_run(const struct work *work, long calls) {
    int ok = 1;
    while (calls--) {
        ok &= run_once(work);
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *result) {
    memcpy(result, answer, result_size(work));
    return 1;
}
