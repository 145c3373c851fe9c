#include "ls_call.h"
#include "ls_curve_combine.h"
#include "ls_curve_eckcdsa.h"

static ls_status check(const uint8_t *pub, size_t pub_len, ls_hash_state *state, const uint8_t *sig, size_t sig_len) {
    const unsigned length = ls_curve_cut_length(state->hash);
    ls_curve_work work;
    ls_curve_order_number s;
    ls_curve_order_number e;
    uint8_t digest[LS_CURVE_ORDER_BYTES];
    if (sig_len != length + LS_CURVE_ORDER_BYTES) {
        return LS_ERR_LENGTH;
    }
    const ls_status status = ls_curve_import(&work, pub, pub_len);
    if (status != LS_OK) {
        return status;
    }
    if (!ls_curve_read_scalar(s, sig + length)) {
        return LS_ERR_SIGNATURE;
    }
    ls_curve_cut_digest(digest, state);
    ls_curve_challenge(e, sig, digest, length);
    if (!ls_curve_combine(&work, e, s)) {
        return LS_ERR_SIGNATURE;
    }
    ls_curve_normalize(&work);
    ls_curve_commitment(digest, work.slots, state, state->hash);
    unsigned differences = 0;
    for (unsigned i = 0; i < length; i++) {
        differences |= (unsigned)(digest[i] ^ sig[i]);
    }
    return differences ? LS_ERR_SIGNATURE : LS_OK;
}

ls_status ls_curve_eckcdsa_verify_end(const uint8_t *pub, size_t pub_len, ls_hash_state *state, const uint8_t *sig,
                                      size_t sig_len) {
    if (!state) {
        return LS_ERR_NULL;
    }
    const ls_status status = pub && sig && state->hash ? check(pub, pub_len, state, sig, sig_len) : LS_ERR_NULL;
    ls_wipe(state, sizeof *state);
    return status;
}

ls_status ls_curve_eckcdsa_verify(const uint8_t *pub, size_t pub_len, const ls_hash *hash, const uint8_t *message,
                                  size_t message_len, const uint8_t *sig, size_t sig_len) {
    ls_hash_state state;
    if (!sig || !hash || (!message && message_len)) {
        return LS_ERR_NULL;
    }
    if (pub && sig_len != ls_curve_cut_length(hash) + LS_CURVE_ORDER_BYTES) {
        return LS_ERR_LENGTH;
    }
    ls_status status = ls_curve_eckcdsa_begin(&state, pub, pub_len, hash);
    if (status == LS_OK) {
        status = ls_hash_update(&state, message, message_len);
    }
    return status == LS_OK ? ls_curve_eckcdsa_verify_end(pub, pub_len, &state, sig, sig_len) : status;
}
