#include "ls_group_kcdsa.h"
#include "ls_group_verifier.h"

static LS_NOINLINE ls_status check(const ls_blob *blob, const uint8_t *pub, ls_hash_state *state, const uint8_t *sig) {
    const unsigned length = ls_group_cut_length(state->hash);
    union {
        ls_group_order order;
        ls_group_combiner combiner;
    } stage;
    ls_group_q_number s;
    ls_group_q_number e;
    uint8_t digest[LS_GROUP_ORDER_BYTES];
    if (!ls_group_open_order(&stage.order, blob)) {
        return LS_ERR_KEY;
    }
    if (!ls_group_read_scalar(s, sig + length, &stage.order)) {
        return LS_ERR_SIGNATURE;
    }
    ls_group_cut_digest(digest, state);
    ls_group_challenge(e, sig, digest, length, &stage.order, digest);
    const ls_status status = ls_group_combine(&stage.combiner, blob, e, pub, s);
    if (status != LS_OK) {
        return status;
    }
    ls_group_commitment(digest, ls_group_combined(&stage.combiner), state, state->hash);
    unsigned differences = 0;
    for (unsigned i = 0; i < length; i++) {
        differences |= (unsigned)(digest[i] ^ sig[i]);
    }
    return differences ? LS_ERR_SIGNATURE : LS_OK;
}

ls_status ls_group_kcdsa_verify_end(LS_GROUP_GIVEN const uint8_t *pub, size_t pub_len, ls_hash_state *state,
                                    const uint8_t *sig, size_t sig_len) {
    LS_GROUP_LOCATE(blob);
    ls_status status = LS_ERR_NULL;
    if (!state) {
        return status;
    }
    if (blob && pub && sig && state->hash) {
        const size_t wanted = ls_group_cut_length(state->hash) + LS_GROUP_ORDER_BYTES;
        status = pub_len == LS_GROUP_MODULUS_BYTES && sig_len == wanted ? check(blob, pub, state, sig) : LS_ERR_LENGTH;
    }
    ls_wipe(state, sizeof *state);
    return status;
}

ls_status ls_group_kcdsa_verify(LS_GROUP_GIVEN const uint8_t *pub, size_t pub_len, const ls_hash *hash,
                                const uint8_t *message, size_t message_len, const uint8_t *sig, size_t sig_len) {
    ls_hash_state state;
    if (!sig || (!message && message_len)) {
        return LS_ERR_NULL;
    }
    ls_status status = ls_group_kcdsa_begin(&state, LS_GROUP_PASSED pub, pub_len, hash);
    if (status == LS_OK) {
        status = ls_hash_update(&state, message, message_len);
    }
    return status == LS_OK ? ls_group_kcdsa_verify_end(LS_GROUP_PASSED pub, pub_len, &state, sig, sig_len) : status;
}
