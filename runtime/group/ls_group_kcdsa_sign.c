#include "ls_group_kcdsa.h"
#include "ls_group_signer.h"

#define SIGNATURE_ROOM ((size_t)2 * LS_GROUP_ORDER_BYTES)

ls_status ls_group_kcdsa_keygen(uint8_t priv[LS_GROUP_ORDER_BYTES], uint8_t pub[LS_GROUP_MODULUS_BYTES],
                                LS_GROUP_GIVEN const ls_rng *rng) {
    ls_group_signer signer;
    LS_GROUP_LOCATE(blob);
    const int is_whole = priv && pub && blob && ls_is_rng(rng);
    const ls_status status =
        is_whole ? ls_group_derive(&signer, pub, blob, LS_GROUP_FOR_KCDSA, NULL, priv, rng) : LS_ERR_NULL;
    LS_FORGET(signer);
    return ls_outcome(ls_outcome(status, priv, LS_GROUP_ORDER_BYTES), pub, LS_GROUP_MODULUS_BYTES);
}

ls_status ls_group_kcdsa_public_key(uint8_t pub[LS_GROUP_MODULUS_BYTES],
                                    LS_GROUP_GIVEN const uint8_t priv[LS_GROUP_ORDER_BYTES]) {
    ls_group_signer signer;
    LS_GROUP_LOCATE(blob);
    const int is_whole = pub && blob && priv;
    const ls_status status =
        is_whole ? ls_group_derive(&signer, pub, blob, LS_GROUP_FOR_KCDSA, priv, NULL, NULL) : LS_ERR_NULL;
    LS_FORGET(signer);
    return ls_outcome(status, pub, LS_GROUP_MODULUS_BYTES);
}

typedef struct {
    ls_group_signer signer;
    const ls_hash *hash;
    uint8_t digest[LS_GROUP_ORDER_BYTES];
    uint8_t commitment[LS_GROUP_ORDER_BYTES];
} signing;

static LS_NOINLINE ls_status begin(signing *job, const uint8_t *sig, const size_t *sig_len, const ls_blob *blob,
                                   const uint8_t *priv, ls_hash_state *state) {
    if (!sig || !sig_len || !blob || !priv || !state || !state->hash) {
        return LS_ERR_NULL;
    }
    job->hash = state->hash;
    ls_group_cut_digest(job->digest, state);
    return ls_group_start_signer(&job->signer, blob, priv);
}

/* LS_ERR_RNG means that this nonce cannot be used. */
static LS_NOINLINE ls_status finish(signing *job, uint8_t *sig, size_t *sig_len) {
    ls_group_signer *const signer = &job->signer;
    ls_group_order *const order = &signer->order;
    ls_limb *const s = signer->nonce;
    const unsigned length = ls_group_cut_length(job->hash);
    const ls_status status = ls_group_commit(signer);
    if (status != LS_OK) {
        return status;
    }
    ls_group_commitment(job->commitment, (const uint8_t *)signer->table, &signer->stage.hashing.state, job->hash);
    ls_group_challenge(signer->e, job->commitment, job->digest, length, order, signer->bytes);
    ls_group_q_modsub(s, signer->nonce, signer->e, order->modulus);
    ls_group_q_modmul(s, s, signer->key, order->modulus);
    ls_group_q_modmul(s, s, order->r_squared, order->modulus);
    if (!ls_group_is_scalar(s, order)) {
        return LS_ERR_RNG;
    }
    ls_copy_bytes(sig, job->commitment, length);
    ls_encode(sig + length, LS_GROUP_ORDER_BYTES, s);
    *sig_len = length + LS_GROUP_ORDER_BYTES;
    return LS_OK;
}

static LS_NOINLINE ls_status sign_hedged(signing *job, uint8_t *sig, size_t *sig_len, const ls_rng *rng) {
    const unsigned length = ls_group_cut_length(job->hash);
    /* R depends on the hash, so the nonce must too. */
    const unsigned scheme = LS_GROUP_FOR_KCDSA | (unsigned)job->hash->id << 1;
    ls_status status = LS_ERR_RNG;
    for (unsigned draw = 0; draw < LS_DRAWS && status == LS_ERR_RNG; draw++) {
        if (!ls_group_draw_nonce(&job->signer, scheme, draw, job->digest, length, rng)) {
            break;
        }
        status = finish(job, sig, sig_len);
    }
    return status;
}

static ls_status end(ls_status status, uint8_t *sig, size_t *sig_len, ls_hash_state *state) {
    if (state) {
        ls_wipe(state, sizeof *state);
    }
    return ls_outcome(ls_outcome(status, sig_len, sizeof *sig_len), sig, SIGNATURE_ROOM);
}

/* Not inlined, so that kcdsa_sign's earlier calls can use the same stack. */
LS_NOINLINE ls_status ls_group_kcdsa_sign_end(uint8_t sig[SIGNATURE_ROOM], size_t *sig_len,
                                              LS_GROUP_GIVEN const uint8_t priv[LS_GROUP_ORDER_BYTES],
                                              ls_hash_state *state, const ls_rng *rng) {
    signing job;
    LS_GROUP_LOCATE(blob);
    ls_status status = ls_is_rng(rng) ? begin(&job, sig, sig_len, blob, priv, state) : LS_ERR_NULL;
    if (status == LS_OK) {
        status = sign_hedged(&job, sig, sig_len, rng);
    }
    LS_FORGET(job);
    return end(status, sig, sig_len, state);
}

ls_status ls_group_kcdsa_sign(uint8_t sig[SIGNATURE_ROOM], size_t *sig_len,
                              LS_GROUP_GIVEN const uint8_t priv[LS_GROUP_ORDER_BYTES], const uint8_t *pub,
                              size_t pub_len, const ls_hash *hash, const uint8_t *message, size_t message_len,
                              const ls_rng *rng) {
    ls_hash_state state;
    const int is_whole = sig && sig_len && priv && (message || !message_len) && ls_is_rng(rng);
    ls_status status = is_whole ? ls_group_kcdsa_begin(&state, LS_GROUP_PASSED pub, pub_len, hash) : LS_ERR_NULL;
    if (status == LS_OK) {
        status = ls_hash_update(&state, message, message_len);
    }
    return status == LS_OK ? ls_group_kcdsa_sign_end(sig, sig_len, LS_GROUP_PASSED priv, &state, rng)
                           : end(status, sig, sig_len, NULL);
}

#ifdef LIMBSMITH_FIXED_NONCES
/* For test vectors only: a nonce that is known or repeated gives the key away. */
ls_status ls_group_kcdsa_sign_end_with_nonce(uint8_t *sig, size_t *sig_len, LS_GROUP_GIVEN const uint8_t *priv,
                                             ls_hash_state *state, const uint8_t *nonce) {
    signing job;
    LS_GROUP_LOCATE(blob);
    ls_status status = nonce ? begin(&job, sig, sig_len, blob, priv, state) : LS_ERR_NULL;
    if (status == LS_OK) {
        ls_decode(job.signer.nonce, LS_GROUP_Q_LIMBS, nonce, LS_GROUP_ORDER_BYTES);
        status = finish(&job, sig, sig_len);
    }
    LS_FORGET(job);
    return end(status, sig, sig_len, state);
}
#endif
