/* Nettle. It has no products of its own: those are GMP's. */
#include "contestant.h"

#include <nettle/bignum.h>
#include <nettle/ecc-curve.h>
#include <nettle/ecc.h>
#include <nettle/version.h>
#include <stdio.h>
#include <string.h>

static struct ecc_scalar key;
static struct ecc_point peer, shared;
static mpz_t x, y;
static uint8_t secret[P256_BYTES];

const char *contestant_version(void) {
    static char text[32];
    (void)snprintf(text, sizeof text, "%d.%d", nettle_version_major(), nettle_version_minor());
    return text;
}

int contestant_prepare(const struct work *work) {
    ecc_scalar_init(&key, nettle_get_secp_256r1());
    ecc_point_init(&peer, nettle_get_secp_256r1());
    ecc_point_init(&shared, nettle_get_secp_256r1());
    mpz_init(y);
    nettle_mpz_init_set_str_256_u(x, work->size, work->a);
    return ecc_scalar_set(&key, x);
}

int contestant_run(const struct work *work, long calls) {
    while (calls--) {
        nettle_mpz_set_str_256_u(x, P256_BYTES, work->b + 1);
        nettle_mpz_set_str_256_u(y, P256_BYTES, work->b + 1 + P256_BYTES);
        if (!ecc_point_set(&peer, x, y)) {
            return 0;
        }
        ecc_point_mul(&shared, &key, &peer);
        ecc_point_get(&shared, x, NULL);
        nettle_mpz_get_str_256(sizeof secret, secret, x);
    }
    return 1;
}

int contestant_result(const struct work *work, uint8_t *result) {
    memcpy(result, secret, result_size(work));
    return 1;
}
