/* Botan, through its C interface, which squares by multiplying. */
#include "contestant.h"

#include <botan/ffi.h>
#include <stdio.h>
#include <string.h>

static const char *const curve_names[] = {"secp256r1", "secp192r1", "brainpool256r1"};
static const char ecdsa_padding[] = "Raw(SHA-256)";

static botan_mp_t a, b, out;
static botan_rng_t rng;
static botan_pk_op_ka_t agreement;
static botan_pk_op_sign_t signer;
static uint8_t answer[MOST_BYTES];

const char *contestant_version(void) {
    static char text[48];
    (void)snprintf(text, sizeof text, "%u.%u.%u", botan_version_major(), botan_version_minor(), botan_version_patch());
    return text;
}

/* The C interface takes an EC-KCDSA key only as PKCS #8. */
static int load_p256_eckcdsa(botan_privkey_t *key, const struct work *work) {
    static const char head[] = "\x30\x40\x02\x01\x00\x30\x12"
                               "\x06\x06\x28\xf4\x28\x03\x00\x05"         /* EC-KCDSA: 1.0.14888.3.0.5 */
                               "\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07" /* P-256: 1.2.840.10045.3.1.7 */
                               "\x04\x27\x30\x25\x02\x01\x01\x04\x20";
    enum { HEAD_BYTES = sizeof head - 1, KEY_BYTES = 32 };
    uint8_t encoded[HEAD_BYTES + KEY_BYTES];
    memcpy(encoded, head, HEAD_BYTES);
    memcpy(encoded + HEAD_BYTES, work->a, KEY_BYTES);
    return botan_privkey_load(key, rng, encoded, sizeof encoded, NULL);
}

int contestant_prepare(const struct work *work) {
    const char *const curve = curve_names[work->curve];
    botan_privkey_t key = NULL;
    if (botan_mp_init(&a) || botan_mp_init(&b) || botan_mp_init(&out) || botan_mp_from_bin(a, work->a, work->size) ||
        botan_mp_from_bin(b, work->b, work->size) || botan_rng_init(&rng, "system")) {
        return 0;
    }
    switch (work->operation) {
    case ECDH:
        return !(botan_privkey_load_ecdh(&key, a, curve) ||
                 botan_pk_op_key_agreement_create(&agreement, key, "Raw", 0));
    case ECDSA_SIGN:
        return !(botan_privkey_load_ecdsa(&key, a, curve) || botan_pk_op_sign_create(&signer, key, ecdsa_padding, 0));
    case ECKCDSA_SIGN:
        return !(load_p256_eckcdsa(&key, work) || botan_pk_op_sign_create(&signer, key, "EMSA1(SHA-256)", 0));
    default:
        return 1;
    }
}

static int exchange(const struct work *work) {
    size_t size = work->size;
    return !botan_pk_op_key_agreement(agreement, answer, &size, work->b, point_size(work), NULL, 0);
}

static int sign(const struct work *work) {
    size_t size = sizeof answer;
    return !botan_pk_op_sign_update(signer, work->message, MESSAGE_BYTES) &&
           !botan_pk_op_sign_finish(signer, rng, answer, &size) && size == result_size(work);
}

static int verify(const struct work *work) {
    botan_pubkey_t key = NULL;
    botan_pk_op_verify_t verifier = NULL;
    const int ok = !botan_mp_from_bin(a, work->b + 1, work->size) &&
                   !botan_mp_from_bin(b, work->b + 1 + work->size, work->size) &&
                   !botan_pubkey_load_ecdsa(&key, a, b, curve_names[work->curve]) &&
                   !botan_pk_op_verify_create(&verifier, key, ecdsa_padding, 0) &&
                   !botan_pk_op_verify_update(verifier, work->message, MESSAGE_BYTES);
    answer[0] = ok && botan_pk_op_verify_finish(verifier, work->signature, 2 * work->size) == 0;
    botan_pk_op_verify_destroy(verifier);
    botan_pubkey_destroy(key);
    return ok;
}

int contestant_run(const struct work *work, long calls) {
    const enum operation operation = work->operation;
    int ok = 1;
    while (calls--) {
        if (is_product(work)) {
            ok &= !botan_mp_mul(out, a, operation == SQR ? a : b);
        } else {
            ok &= operation == ECDH ? exchange(work) : operation == ECDSA_VERIFY ? verify(work) : sign(work);
        }
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *result) {
    size_t used = 0;
    if (!is_product(work)) {
        memcpy(result, answer, result_size(work));
        return 1;
    }
    return !botan_mp_num_bytes(out, &used) && used <= result_size(work) &&
           !botan_mp_to_bin(out, result + result_size(work) - used);
}
