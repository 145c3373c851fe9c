/* The deterministic nonces of RFC 6979, section 3.2: an HMAC_DRBG seeded with the private key and the digest. */
#ifndef LS_RFC6979_H
#define LS_RFC6979_H

#include <stddef.h>
#include <stdint.h>

#include "limbsmith.h"
#include "ls_hash.h"

/* The most stack that either function takes with its callees. The caller wipes that, and the state. */
#define LS_RFC6979_STACK_BYTES (sizeof(ls_hmac_state) + 32 * sizeof(void *) + LS_HASH_STACK_BYTES)

typedef struct {
    const ls_hash *hash;
    uint8_t drawn;
    /* The RFC's K and V. */
    uint8_t key[LS_MAX_DIGEST_BYTES];
    uint8_t value[LS_MAX_DIGEST_BYTES];
} ls_rfc6979_state;

/* Steps b to g. key_octets is int2octets(x) and digest_octets is bits2octets(h1), of len bytes each. */
void ls_rfc6979_start(ls_rfc6979_state *state, const ls_hash *hash, const uint8_t *key_octets,
                      const uint8_t *digest_octets, size_t len);

/* Step h: the first len bytes of T, to which the caller applies bits2int. Each further call gives the next T. */
void ls_rfc6979_next(ls_rfc6979_state *state, uint8_t *out, size_t len);

#endif
