/* The public HMAC functions. A call that fails wipes the state. */
#include <stddef.h>
#include <stdint.h>

#include "limbsmith.h"
#include "ls_hash.h"
#include "ls_memory.h"

static ls_status refuse(ls_hmac_state *state) {
    if (state) {
        ls_wipe(state, sizeof *state);
    }
    return LS_ERR_NULL;
}

ls_status ls_hmac_init(ls_hmac_state *state, const ls_hash *hash, const uint8_t *key, size_t key_len) {
    if (!state || !hash || (!key && key_len > 0)) {
        return refuse(state);
    }
    ls_hmac_start(state, hash, key, key_len);
    ls_hash_wipe_stack();
    return LS_OK;
}

ls_status ls_hmac_update(ls_hmac_state *state, const uint8_t *data, size_t len) {
    return state && ls_hash_update(&state->inner, data, len) == LS_OK ? LS_OK : refuse(state);
}

ls_status ls_hmac_final(uint8_t *mac, ls_hmac_state *state) {
    if (!mac || !state || !state->inner.hash) {
        return refuse(state);
    }
    ls_hmac_finish(mac, state);
    ls_wipe(state, sizeof *state);
    ls_hash_wipe_stack();
    return LS_OK;
}

ls_status ls_hmac(uint8_t *mac, const ls_hash *hash, const uint8_t *key, size_t key_len, const uint8_t *data,
                  size_t len) {
    ls_hmac_state state;
    if (!mac || !hash) {
        return LS_ERR_NULL;
    }
    if ((!key && key_len > 0) || (!data && len > 0)) {
        ls_wipe(mac, hash->digest_bytes);
        return LS_ERR_NULL;
    }
    ls_hmac_start(&state, hash, key, key_len);
    ls_hash_absorb(&state.inner, data, len);
    ls_hmac_finish(mac, &state);
    ls_wipe(&state, sizeof state);
    ls_hash_wipe_stack();
    return LS_OK;
}
