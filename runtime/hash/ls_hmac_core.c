/* HMAC (RFC 2104), with no copy of the key outside the state. */
#include <stddef.h>
#include <stdint.h>

#include "limbsmith.h"
#include "ls_hash.h"
#include "ls_memory.h"

#define INNER_PAD 0x36
#define OUTER_PAD 0x5c

static void pad_key(ls_hash_state *state, const uint8_t *key, size_t key_len, uint8_t pad) {
    volatile uint8_t *const block = state->buffer.bytes;
    const size_t block_bytes = state->hash->block_bytes;
    for (size_t i = 0; i < block_bytes; i++) {
        block[i] = i < key_len ? key[i] ^ pad : pad;
    }
}

/* Volatile, so that no compiler turns the loop into memcpy. */
static void copy_chain(volatile uint32_t *out, const uint32_t *chain, const ls_hash *hash) {
    const unsigned words = hash->block_bytes / 8U;
    for (unsigned i = 0; i < words; i++) {
        out[i] = chain[i];
    }
}

LS_NOINLINE void ls_hmac_start(ls_hmac_state *state, const ls_hash *hash, const uint8_t *key, size_t key_len) {
    ls_hash_state *const inner = &state->inner;
    ls_hash_start(inner, hash);
    if (key_len > hash->block_bytes) {
        /* The digest of a long key waits in `outer`, which is written only after both blocks are padded. */
        ls_hash_absorb(inner, key, key_len);
        ls_hash_finish((uint8_t *)state->outer, inner);
        ls_hash_start(inner, hash);
        key = (const uint8_t *)state->outer;
        key_len = hash->digest_bytes;
    }
    pad_key(inner, key, key_len, OUTER_PAD);
    ls_hash_absorb(inner, inner->buffer.bytes, hash->block_bytes);
    pad_key(inner, key, key_len, INNER_PAD);
    copy_chain(state->outer, inner->chain, hash);
    ls_hash_start(inner, hash);
    ls_hash_absorb(inner, inner->buffer.bytes, hash->block_bytes);
}

LS_NOINLINE void ls_hmac_finish(uint8_t *mac, ls_hmac_state *state) {
    ls_hash_state *const inner = &state->inner;
    const ls_hash *const hash = inner->hash;
    /* The state becomes that of the outer hash, with the inner digest already in its buffer. */
    ls_hash_finish(inner->buffer.bytes, inner);
    copy_chain(inner->chain, state->outer, hash);
    inner->length_low = (uint32_t)hash->block_bytes + hash->digest_bytes;
    inner->length_high = 0;
    ls_hash_finish(mac, inner);
}
