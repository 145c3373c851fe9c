#include "ls_rfc6979.h"

#include <stddef.h>
#include <stdint.h>

#include "limbsmith.h"
#include "ls_hash.h"
#include "ls_memory.h"

/* Starts HMAC_K(V || ...). */
static void begin(ls_hmac_state *hmac, const ls_rfc6979_state *state) {
    ls_hmac_start(hmac, state->hash, state->key, state->hash->digest_bytes);
    ls_hash_absorb(&hmac->inner, state->value, state->hash->digest_bytes);
}

static void step_value(ls_hmac_state *hmac, ls_rfc6979_state *state) {
    begin(hmac, state);
    ls_hmac_finish(state->value, hmac);
}

/* K = HMAC_K(V || separator || first || second), then V = HMAC_K(V). */
static void reseed(ls_hmac_state *hmac, ls_rfc6979_state *state, uint8_t separator, const uint8_t *first,
                   const uint8_t *second, size_t len) {
    begin(hmac, state);
    ls_hash_absorb(&hmac->inner, &separator, 1);
    ls_hash_absorb(&hmac->inner, first, len);
    ls_hash_absorb(&hmac->inner, second, len);
    ls_hmac_finish(state->key, hmac);
    step_value(hmac, state);
}

LS_NOINLINE void ls_rfc6979_start(ls_rfc6979_state *state, const ls_hash *hash, const uint8_t *key_octets,
                                  const uint8_t *digest_octets, size_t len) {
    ls_hmac_state hmac;
    /* Volatile, so that no compiler turns the loop into memset. */
    volatile uint8_t *const value = state->value;
    for (size_t i = 0; i < hash->digest_bytes; i++) {
        value[i] = 1;
    }
    ls_wipe(state->key, hash->digest_bytes);
    state->hash = hash;
    state->drawn = 0;
    reseed(&hmac, state, 0, key_octets, digest_octets, len);
    reseed(&hmac, state, 1, key_octets, digest_octets, len);
}

LS_NOINLINE void ls_rfc6979_next(ls_rfc6979_state *state, uint8_t *out, size_t len) {
    ls_hmac_state hmac;
    const size_t digest_bytes = state->hash->digest_bytes;
    size_t used = digest_bytes;
    if (state->drawn) {
        reseed(&hmac, state, 0, NULL, NULL, 0);
    }
    state->drawn = 1;
    for (size_t i = 0; i < len; i++) {
        if (used == digest_bytes) {
            step_value(&hmac, state);
            used = 0;
        }
        out[i] = state->value[used++];
    }
}
