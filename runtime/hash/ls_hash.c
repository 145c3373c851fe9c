/* The public hash functions. A call that fails wipes the state, so that no digest can follow from part of a message. */
#include "ls_hash.h"

#include <stddef.h>
#include <stdint.h>

#include "limbsmith.h"
#include "ls_config.h"
#include "ls_memory.h"

LS_NOINLINE void ls_hash_wipe_stack(void) {
    volatile ls_limb area[LS_HASH_STACK_BYTES / sizeof(ls_limb)];
    for (volatile ls_limb *limbs = area; limbs != area + sizeof area / sizeof area[0]; limbs += 4) {
        limbs[0] = 0;
        limbs[1] = 0;
        limbs[2] = 0;
        limbs[3] = 0;
    }
}

static ls_status refuse(ls_hash_state *state) {
    if (state) {
        ls_wipe(state, sizeof *state);
    }
    return LS_ERR_NULL;
}

ls_status ls_hash_init(ls_hash_state *state, const ls_hash *hash) {
    if (!state || !hash) {
        return refuse(state);
    }
    ls_hash_start(state, hash);
    return LS_OK;
}

ls_status ls_hash_update(ls_hash_state *state, const uint8_t *data, size_t len) {
    if (!state || !state->hash || (!data && len > 0)) {
        return refuse(state);
    }
    const int fills_a_block = len >= state->hash->block_bytes - ls_hash_buffered(state);
    ls_hash_absorb(state, data, len);
    if (fills_a_block) {
        ls_hash_wipe_stack();
    }
    return LS_OK;
}

ls_status ls_hash_final(uint8_t *digest, ls_hash_state *state) {
    if (!digest || !state || !state->hash) {
        return refuse(state);
    }
    ls_hash_finish(digest, state);
    ls_wipe(state, sizeof *state);
    ls_hash_wipe_stack();
    return LS_OK;
}

ls_status ls_hash_digest(uint8_t *digest, const ls_hash *hash, const uint8_t *data, size_t len) {
    ls_hash_state state;
    if (!digest || !hash) {
        return LS_ERR_NULL;
    }
    if (!data && len > 0) {
        ls_wipe(digest, hash->digest_bytes);
        return LS_ERR_NULL;
    }
    ls_hash_start(&state, hash);
    ls_hash_absorb(&state, data, len);
    ls_hash_finish(digest, &state);
    ls_wipe(&state, sizeof state);
    ls_hash_wipe_stack();
    return LS_OK;
}
