/* What race.c asks of each library. One shared object wraps each, and does one piece of work in its lifetime. */
#ifndef LIMBSMITH_CONTESTANT_H
#define LIMBSMITH_CONTESTANT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/random.h>

enum operation {
    MUL,
    SQR,
    ECDH,
    ECDSA_SIGN,
    ECDSA_VERIFY,
    ECKCDSA_SIGN,
    RSA_PRIVATE,
    RSA_PUBLIC,
    FIELD_DH,
    KCDSA_SIGN,
    AES_CTR,
    CAMELLIA_CTR
};
enum curve { P256, P192, BRAINPOOL_P256R1 };
enum domain { DOMAIN_P, DOMAIN_A, DOMAIN_B, DOMAIN_GX, DOMAIN_GY, DOMAIN_N, DOMAIN_NUMBERS };
enum rsa_key { RSA_N, RSA_E, RSA_D, RSA_P, RSA_Q, RSA_DP, RSA_DQ, RSA_Q_INVERSE, RSA_NUMBERS };
enum group { GROUP_P, GROUP_Q, GROUP_G };
enum { MOST_BYTES = 8192, MOST_LIMBS = MOST_BYTES / 8, MESSAGE_BYTES = 32, EXPONENT_BYTES = 32 };
enum { BLOCK_BYTES = 16, STREAM_BYTES = 2 * MOST_BYTES };

/* Numbers are big-endian, and `size` bytes long. On a curve, a private key is loaded once, and a result is bytes.
 *
 * MUL, SQR: operands and product are in the library's own form, and converting them is not timed.
 * ECDH: `a` is the private key. `b` is a SEC 1 point, which every call must parse and check.
 * ECDSA_SIGN: `a` is the private key, `b` its public key, and `message` a digest. Every call takes a new nonce.
 * ECDSA_VERIFY: `signature` is r then s, and `message` a digest. Every call must parse and check the public key `b`.
 *     The result is one byte: 1 if the signature is accepted.
 * ECKCDSA_SIGN: as ECDSA_SIGN, but every call hashes `message` with SHA-256.
 * RSA_PRIVATE, RSA_PUBLIC: the raw operation on `a`, a private one with blinding and a check of the result. The key is
 *     in `domain`, and as a Limbsmith blob in `signature`.
 * FIELD_DH: the private key is the last EXPONENT_BYTES of `a`. `b` is the peer's value, and `domain` the group.
 * KCDSA_SIGN: the same private key and group, and `b` is the public key. Every call hashes `message` with SHA-256.
 * AES_CTR, CAMELLIA_CTR: `a` is the key and `b` the first counter block. Every call goes on with the one stream, for
 *     STREAM_BYTES of `message` repeated. */
struct work {
    enum operation operation;
    enum curve curve;
    size_t size;
    uint8_t a[MOST_BYTES];
    uint8_t b[MOST_BYTES];
    uint8_t message[MOST_BYTES];
    uint8_t signature[MOST_BYTES];
    /* The curve's numbers, for a library that has no name for it. */
    uint8_t domain[MOST_BYTES];
};

const char *contestant_version(void);
/* These return 1 on success. The work outlives the calls. */
int contestant_prepare(const struct work *work);
int contestant_run(const struct work *work, long calls);
int contestant_result(const struct work *work, uint8_t *out);

static inline int is_product(const struct work *work) {
    return work->operation == MUL || work->operation == SQR;
}

static inline size_t point_size(const struct work *work) {
    return 1 + 2 * work->size;
}

static inline size_t result_size(const struct work *work) {
    switch (work->operation) {
    case ECDSA_VERIFY:
        return 1;
    case AES_CTR:
    case CAMELLIA_CTR:
        return STREAM_BYTES;
    case KCDSA_SIGN:
        return (size_t)2 * EXPONENT_BYTES;
    case ECDH:
    case RSA_PRIVATE:
    case RSA_PUBLIC:
    case FIELD_DH:
        return work->size;
    default:
        return 2 * work->size;
    }
}

/* For a library that has no generator of its own. Returns 0 on success. */
static inline int system_random(void *state, uint8_t *out, size_t size) {
    (void)state;
    return getrandom(out, size, 0) != (ssize_t)size;
}

/* Between big-endian bytes and the limbs of a little-endian machine. */
static inline void copy_reversed(void *to, const void *from, size_t size) {
    for (size_t index = 0; index < size; index++) {
        ((uint8_t *)to)[index] = ((const uint8_t *)from)[size - 1 - index];
    }
}

#endif
