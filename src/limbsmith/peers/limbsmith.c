/* Limbsmith. Exactly one of the _SYMBOL macros below is defined, and names the function. */
#include "contestant.h"

#include <string.h>

static uint64_t a[MOST_LIMBS], b[MOST_LIMBS], out[2 * MOST_LIMBS];

/* As ls_rng. */
struct rng {
    int (*fill)(void *state, uint8_t *out, size_t len);
    void *state;
};

#define EXPONENT (work->a + work->size - EXPONENT_BYTES)

#if defined(MUL_SYMBOL)
void MUL_SYMBOL(uint64_t *out, const uint64_t *a, const uint64_t *b);
#define CALL() (MUL_SYMBOL(out, a, b), 1)
#elif defined(SQR_SYMBOL)
void SQR_SYMBOL(uint64_t *out, const uint64_t *a);
#define CALL() (SQR_SYMBOL(out, a), 1)
#elif defined(ECDSA_SIGN_SYMBOL)
static const struct rng rng = {system_random, NULL};
int ECDSA_SIGN_SYMBOL(uint8_t *sig, const uint8_t *priv, const uint8_t *digest, size_t digest_len,
                      const struct rng *rng);
#define CALL() (ECDSA_SIGN_SYMBOL((uint8_t *)out, work->a, work->message, MESSAGE_BYTES, &rng) == 0)
#elif defined(ECDSA_VERIFY_SYMBOL)
int ECDSA_VERIFY_SYMBOL(const uint8_t *pub, size_t pub_len, const uint8_t *digest, size_t digest_len,
                        const uint8_t *sig, size_t sig_len);
#define VERIFY()                                                                                                       \
    ECDSA_VERIFY_SYMBOL(work->b, point_size(work), work->message, MESSAGE_BYTES, work->signature, 2 * work->size)
#define CALL() (out[0] = VERIFY() == 0, 1)
#elif defined(ECKCDSA_SIGN_SYMBOL)
static const struct rng rng = {system_random, NULL};
static size_t length;
extern const struct hash ls_sha256;
int ECKCDSA_SIGN_SYMBOL(uint8_t *sig, size_t *sig_len, const uint8_t *priv, const uint8_t *pub, size_t pub_len,
                        const struct hash *hash, const uint8_t *message, size_t message_len, const struct rng *rng);
#define CALL()                                                                                                         \
    (ECKCDSA_SIGN_SYMBOL((uint8_t *)out, &length, work->a, work->b, point_size(work), &ls_sha256, work->message,       \
                         MESSAGE_BYTES, &rng) == 0)
#elif defined(RSA_PRIVATE_SYMBOL) || defined(RSA_PUBLIC_SYMBOL)
/* As a key's handle. */
struct key {
    void (*read)(uint8_t *out, const struct key *key, size_t offset, size_t len);
    const uint8_t *blob;
};
void ls_read_ram(uint8_t *out, const struct key *key, size_t offset, size_t len);
#define KEY (&(struct key){ls_read_ram, work->signature})
#if defined(RSA_PRIVATE_SYMBOL)
static const struct rng rng = {system_random, NULL};
int RSA_PRIVATE_SYMBOL(uint8_t *out, const struct key *key, const uint8_t *in, size_t in_len, const struct rng *rng);
#define CALL() (RSA_PRIVATE_SYMBOL((uint8_t *)out, KEY, work->a, work->size, &rng) == 0)
#else
int RSA_PUBLIC_SYMBOL(uint8_t *out, const struct key *key, const uint8_t *in, size_t in_len);
#define CALL() (RSA_PUBLIC_SYMBOL((uint8_t *)out, KEY, work->a, work->size) == 0)
#endif
#elif defined(DH_SYMBOL)
int DH_SYMBOL(uint8_t *secret, const uint8_t *priv, size_t priv_len, const uint8_t *peer, size_t peer_len);
#define CALL() (DH_SYMBOL((uint8_t *)out, EXPONENT, EXPONENT_BYTES, work->b, work->size) == 0)
#elif defined(KCDSA_SIGN_SYMBOL)
static const struct rng rng = {system_random, NULL};
static size_t length;
extern const struct hash ls_sha256;
int KCDSA_SIGN_SYMBOL(uint8_t *sig, size_t *sig_len, const uint8_t *priv, const uint8_t *pub, size_t pub_len,
                      const struct hash *hash, const uint8_t *message, size_t message_len, const struct rng *rng);
#define CALL()                                                                                                         \
    (KCDSA_SIGN_SYMBOL((uint8_t *)out, &length, EXPONENT, work->b, work->size, &ls_sha256, work->message,              \
                       MESSAGE_BYTES, &rng) == 0)
#else
int ECDH_SYMBOL(uint8_t *secret, const uint8_t *priv, const uint8_t *peer, size_t peer_len);
#define CALL() (ECDH_SYMBOL((uint8_t *)out, work->a, work->b, point_size(work)) == 0)
#endif

const char *contestant_version(void) {
    return "";
}

int contestant_prepare(const struct work *work) {
    copy_reversed(a, work->a, work->size);
    copy_reversed(b, work->b, work->size);
    return 1;
}

int contestant_run(const struct work *work, long calls) {
    int ok = 1;
    (void)work;
    while (calls--) {
        ok &= CALL();
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *result) {
    if (is_product(work)) {
        copy_reversed(result, out, result_size(work));
    } else {
        memcpy(result, out, result_size(work));
    }
    return 1;
}
