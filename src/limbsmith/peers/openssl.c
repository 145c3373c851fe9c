/* OpenSSL and aws-lc, which share these calls. They are below the EVP layer, which would only add to the time. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "contestant.h"

#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <openssl/ec.h>
#include <openssl/ecdh.h>
#include <openssl/ecdsa.h>
#include <openssl/obj_mac.h>
#include <string.h>

static const int curve_names[] = {NID_X9_62_prime256v1, NID_X9_62_prime192v1, NID_brainpoolP256r1};

static BN_CTX *context;
static BIGNUM *a, *b, *out, *r, *s;
static EC_GROUP *group;
static EC_KEY *key;
static EC_POINT *point;
static ECDSA_SIG *given;
static uint8_t answer[MOST_BYTES];

const char *contestant_version(void) {
    return OpenSSL_version(OPENSSL_VERSION);
}

static EC_GROUP *explicit_group(const struct work *work) {
    BIGNUM *numbers[DOMAIN_NUMBERS];
    for (size_t index = 0; index < DOMAIN_NUMBERS; index++) {
        numbers[index] = BN_bin2bn(work->domain + index * work->size, (int)work->size, NULL);
        if (!numbers[index]) {
            return NULL;
        }
    }
    EC_GROUP *made = EC_GROUP_new_curve_GFp(numbers[DOMAIN_P], numbers[DOMAIN_A], numbers[DOMAIN_B], context);
    EC_POINT *base = made ? EC_POINT_new(made) : NULL;
    const int ok = base &&
                   EC_POINT_set_affine_coordinates(made, base, numbers[DOMAIN_GX], numbers[DOMAIN_GY], context) &&
                   EC_GROUP_set_generator(made, base, numbers[DOMAIN_N], BN_value_one());
    return ok ? made : NULL;
}

int contestant_prepare(const struct work *work) {
    context = BN_CTX_new();
    a = BN_bin2bn(work->a, (int)work->size, NULL);
    b = BN_bin2bn(work->b, (int)work->size, NULL);
    out = BN_new();
    if (is_product(work)) {
        return context && a && b && out;
    }
    group = EC_GROUP_new_by_curve_name(curve_names[work->curve]);
    group = group ? group : explicit_group(work);
    point = group ? EC_POINT_new(group) : NULL;
    key = EC_KEY_new();
    given = ECDSA_SIG_new();
    r = BN_new();
    s = BN_new();
    return context && a && point && key && given && ECDSA_SIG_set0(given, r, s) && EC_KEY_set_group(key, group) &&
           (work->operation == ECDSA_VERIFY || EC_KEY_set_private_key(key, a));
}

static int exchange(const struct work *work) {
    return EC_POINT_oct2point(group, point, work->b, point_size(work), context) &&
           ECDH_compute_key(answer, work->size, point, key, NULL) == (int)work->size;
}

static int sign(const struct work *work) {
    const int size = (int)work->size;
    ECDSA_SIG *made = ECDSA_do_sign(work->message, MESSAGE_BYTES, key);
    const int ok = made && BN_bn2binpad(ECDSA_SIG_get0_r(made), answer, size) == size &&
                   BN_bn2binpad(ECDSA_SIG_get0_s(made), answer + size, size) == size;
    ECDSA_SIG_free(made);
    return ok;
}

static int verify(const struct work *work) {
    const int size = (int)work->size;
    if (!EC_POINT_oct2point(group, point, work->b, point_size(work), context) || !EC_KEY_set_public_key(key, point) ||
        !BN_bin2bn(work->signature, size, r) || !BN_bin2bn(work->signature + size, size, s)) {
        return 0;
    }
    answer[0] = ECDSA_do_verify(work->message, MESSAGE_BYTES, given, key) == 1;
    return 1;
}

int contestant_run(const struct work *work, long calls) {
    const enum operation operation = work->operation;
    int (*const on_curve)(const struct work *) = operation == ECDH ? exchange : operation == ECDSA_SIGN ? sign : verify;
    int ok = 1;
    while (calls--) {
        ok &= operation == MUL   ? BN_mul(out, a, b, context)
              : operation == SQR ? BN_sqr(out, a, context)
                                 : on_curve(work);
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *result) {
    if (is_product(work)) {
        return BN_bn2binpad(out, result, (int)result_size(work)) > 0;
    }
    memcpy(result, answer, result_size(work));
    return 1;
}
