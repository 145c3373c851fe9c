/* Nettle. It has no products of its own: those are GMP's. */
#include "contestant.h"

#include <nettle/bignum.h>
#include <nettle/ecc-curve.h>
#include <nettle/ecc.h>
#include <nettle/ecdsa.h>
#include <nettle/version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct ecc_scalar key;
static struct ecc_point peer, shared;
static struct dsa_signature signature;
static mpz_t x, y;
static uint8_t answer[MOST_BYTES];

const char *contestant_version(void) {
    static char text[32];
    (void)snprintf(text, sizeof text, "%d.%d", nettle_version_major(), nettle_version_minor());
    return text;
}

int contestant_prepare(const struct work *work) {
    const struct ecc_curve *curve = work->curve == P192 ? nettle_get_secp_192r1() : nettle_get_secp_256r1();
    ecc_scalar_init(&key, curve);
    ecc_point_init(&peer, curve);
    ecc_point_init(&shared, curve);
    dsa_signature_init(&signature);
    mpz_init(y);
    nettle_mpz_init_set_str_256_u(x, work->size, work->a);
    return work->operation == ECDSA_VERIFY || ecc_scalar_set(&key, x);
}

static int read_point(const struct work *work) {
    nettle_mpz_set_str_256_u(x, work->size, work->b + 1);
    nettle_mpz_set_str_256_u(y, work->size, work->b + 1 + work->size);
    return ecc_point_set(&peer, x, y);
}

static int exchange(const struct work *work) {
    if (!read_point(work)) {
        return 0;
    }
    ecc_point_mul(&shared, &key, &peer);
    ecc_point_get(&shared, x, NULL);
    nettle_mpz_get_str_256(work->size, answer, x);
    return 1;
}

static void draw(void *state, size_t size, uint8_t *out) {
    if (system_random(state, out, size)) {
        abort();
    }
}

static int sign(const struct work *work) {
    ecdsa_sign(&key, NULL, draw, MESSAGE_BYTES, work->message, &signature);
    nettle_mpz_get_str_256(work->size, answer, signature.r);
    nettle_mpz_get_str_256(work->size, answer + work->size, signature.s);
    return 1;
}

static int verify(const struct work *work) {
    if (!read_point(work)) {
        return 0;
    }
    nettle_mpz_set_str_256_u(signature.r, work->size, work->signature);
    nettle_mpz_set_str_256_u(signature.s, work->size, work->signature + work->size);
    answer[0] = ecdsa_verify(&peer, MESSAGE_BYTES, work->message, &signature) == 1;
    return 1;
}

int contestant_run(const struct work *work, long calls) {
    int ok = 1;
    while (calls--) {
        ok &= work->operation == ECDH ? exchange(work) : work->operation == ECDSA_SIGN ? sign(work) : verify(work);
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *result) {
    memcpy(result, answer, result_size(work));
    return 1;
}
