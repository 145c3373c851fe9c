#include "ls_group_kcdsa.h"

#include "ls_hash.h"

void ls_group_cut_digest(uint8_t *out, ls_hash_state *state) {
    const unsigned length = ls_group_cut_length(state->hash);
    ls_hash_finish(state->buffer.bytes, state);
    ls_copy_bytes(out, state->buffer.bytes + state->hash->digest_bytes - length, length);
    ls_hash_wipe_stack();
}

void ls_group_commitment(uint8_t *out, const uint8_t *element, ls_hash_state *state, const ls_hash *hash) {
    ls_hash_start(state, hash);
    ls_hash_absorb(state, element, LS_GROUP_MODULUS_BYTES);
    ls_group_cut_digest(out, state);
}

void ls_group_challenge(ls_limb *out, const uint8_t *commitment, const uint8_t *digest, unsigned length,
                        ls_group_order *order, uint8_t *scratch) {
    for (unsigned i = 0; i < length; i++) {
        scratch[i] = commitment[i] ^ digest[i];
    }
#if LS_GROUP_ORDER_BITS % 8
    ls_group_reduce(out, scratch, length, order);
#else
    ls_decode(out, LS_GROUP_Q_LIMBS, scratch, length);
    ls_group_q_subtract_if_able(out, order->modulus, order->scratch);
#endif
}

static LS_NOINLINE ls_status check_range(const ls_blob *blob, const uint8_t *pub) {
    ls_group_p_number modulus;
    ls_group_p_number key;
    ls_group_p_number scratch;
    ls_span span;
    if (!ls_group_find_modulus(&span, blob) || !ls_span_decode(modulus, LS_GROUP_P_LIMBS, &span)) {
        return LS_ERR_KEY;
    }
    ls_decode(key, LS_GROUP_P_LIMBS, pub, LS_GROUP_MODULUS_BYTES);
    const unsigned is_in_range = ls_group_is_in_range(key, modulus, scratch);
    /* Signing leaves nothing on the stack that tells one key from another. */
    ls_zero(key, LS_GROUP_P_LIMBS);
    LS_FORGET(scratch);
    return is_in_range ? LS_OK : LS_ERR_RANGE;
}

ls_status ls_group_kcdsa_begin(ls_hash_state *state, LS_GROUP_GIVEN const uint8_t *pub, size_t pub_len,
                               const ls_hash *hash) {
    const uint8_t zero = 0;
    LS_GROUP_LOCATE(blob);
    ls_status status = LS_ERR_NULL;
    if (state && blob && pub && hash) {
        status = pub_len == LS_GROUP_MODULUS_BYTES ? check_range(blob, pub) : LS_ERR_LENGTH;
    }
    if (status == LS_OK) {
        /* The message follows one block: the key's last bytes, after zeros if it is shorter. */
        size_t left = hash->block_bytes;
        ls_hash_start(state, hash);
        for (; left > pub_len; left--) {
            ls_hash_absorb(state, &zero, 1);
        }
        ls_hash_absorb(state, pub + pub_len - left, left);
    }
    return ls_outcome(status, state, sizeof *state);
}
