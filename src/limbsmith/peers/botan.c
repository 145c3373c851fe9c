/* Botan, through its C interface, which squares by multiplying. */
#include "contestant.h"

#include <botan/ffi.h>
#include <stdio.h>
#include <string.h>

static botan_mp_t a, b, out;
static botan_pk_op_ka_t agreement;
static uint8_t secret[P256_BYTES];

const char *contestant_version(void) {
    static char text[48];
    (void)snprintf(text, sizeof text, "%u.%u.%u", botan_version_major(), botan_version_minor(), botan_version_patch());
    return text;
}

int contestant_prepare(const struct work *work) {
    botan_privkey_t key = NULL;
    if (botan_mp_init(&a) || botan_mp_init(&b) || botan_mp_init(&out) || botan_mp_from_bin(a, work->a, work->size) ||
        botan_mp_from_bin(b, work->b, work->size)) {
        return 0;
    }
    return work->operation != P256_ECDH || !(botan_privkey_load_ecdh(&key, a, "secp256r1") ||
                                             botan_pk_op_key_agreement_create(&agreement, key, "Raw", 0));
}

static int exchange(const struct work *work) {
    size_t size = sizeof secret;
    return !botan_pk_op_key_agreement(agreement, secret, &size, work->b, P256_POINT_BYTES, NULL, 0);
}

int contestant_run(const struct work *work, long calls) {
    int ok = 1;
    while (calls--) {
        ok &= work->operation == P256_ECDH ? exchange(work) : !botan_mp_mul(out, a, work->operation == SQR ? a : b);
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *result) {
    size_t used = 0;
    if (work->operation == P256_ECDH) {
        memcpy(result, secret, sizeof secret);
        return 1;
    }
    return !botan_mp_num_bytes(out, &used) && used <= result_size(work) &&
           !botan_mp_to_bin(out, result + result_size(work) - used);
}
