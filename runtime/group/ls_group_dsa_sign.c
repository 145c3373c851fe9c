/* See FIPS 186-4, section 4.6, and RFC 6979. */
#include "ls_group_signer.h"
#include "ls_rfc6979.h"

#define SIGNATURE_BYTES ((size_t)2 * LS_GROUP_ORDER_BYTES)

ls_status ls_group_dsa_keygen(uint8_t priv[LS_GROUP_ORDER_BYTES], uint8_t pub[LS_GROUP_MODULUS_BYTES],
                              LS_GROUP_GIVEN const ls_rng *rng) {
    ls_group_signer signer;
    LS_GROUP_LOCATE(blob);
    const int is_whole = priv && pub && blob && ls_is_rng(rng);
    const ls_status status =
        is_whole ? ls_group_derive(&signer, pub, blob, LS_GROUP_FOR_DSA, NULL, priv, rng) : LS_ERR_NULL;
    LS_FORGET(signer);
    return ls_outcome(ls_outcome(status, priv, LS_GROUP_ORDER_BYTES), pub, LS_GROUP_MODULUS_BYTES);
}

ls_status ls_group_dsa_public_key(uint8_t pub[LS_GROUP_MODULUS_BYTES],
                                  LS_GROUP_GIVEN const uint8_t priv[LS_GROUP_ORDER_BYTES]) {
    ls_group_signer signer;
    LS_GROUP_LOCATE(blob);
    const int is_whole = pub && blob && priv;
    const ls_status status =
        is_whole ? ls_group_derive(&signer, pub, blob, LS_GROUP_FOR_DSA, priv, NULL, NULL) : LS_ERR_NULL;
    LS_FORGET(signer);
    return ls_outcome(status, pub, LS_GROUP_MODULUS_BYTES);
}

typedef struct {
    ls_group_signer signer;
    ls_group_q_number r, s;
} signing;

static LS_NOINLINE ls_status begin(ls_group_signer *signer, const uint8_t *sig, const ls_blob *blob,
                                   const uint8_t *priv, const uint8_t *digest, size_t digest_len) {
    if (!sig || !blob || !priv || !digest) {
        return LS_ERR_NULL;
    }
    const ls_status status = digest_len ? ls_group_start_signer(signer, blob, priv) : LS_ERR_LENGTH;
    if (status == LS_OK) {
        ls_group_leading_bits(signer->e, digest, digest_len);
        ls_group_q_subtract_if_able(signer->e, signer->order.modulus, signer->order.scratch);
    }
    return status;
}

/* LS_ERR_RNG means that this nonce cannot be used. */
static LS_NOINLINE ls_status finish(signing *job, uint8_t *sig) {
    ls_group_signer *const signer = &job->signer;
    ls_group_order *const order = &signer->order;
    const ls_status status = ls_group_commit(signer);
    if (status != LS_OK) {
        return status;
    }
    ls_group_reduce(job->r, (const uint8_t *)signer->table, LS_GROUP_MODULUS_BYTES, order);
    ls_group_q_modmul(job->s, job->r, order->r_squared, order->modulus);
    ls_group_q_modmul(job->s, job->s, signer->key, order->modulus);
    ls_group_q_modadd(job->s, job->s, signer->e, order->modulus);
    ls_group_invert(signer->nonce, order, &signer->stage.inverter);
    ls_group_q_modmul(job->s, job->s, signer->nonce, order->modulus);
    if (!ls_group_is_scalar(job->r, order) || !ls_group_is_scalar(job->s, order)) {
        return LS_ERR_RNG;
    }
    ls_encode(sig, LS_GROUP_ORDER_BYTES, job->r);
    ls_encode(sig + LS_GROUP_ORDER_BYTES, LS_GROUP_ORDER_BYTES, job->s);
    return LS_OK;
}

static LS_NOINLINE ls_status sign_hedged(signing *job, uint8_t *sig, const uint8_t *digest, size_t digest_len,
                                         const ls_rng *rng) {
    ls_status status = LS_ERR_RNG;
    for (unsigned draw = 0; draw < LS_DRAWS && status == LS_ERR_RNG; draw++) {
        if (!ls_group_draw_nonce(&job->signer, LS_GROUP_FOR_DSA, draw, digest, digest_len, rng)) {
            break;
        }
        status = finish(job, sig);
    }
    return status;
}

ls_status ls_group_dsa_sign(uint8_t sig[SIGNATURE_BYTES], LS_GROUP_GIVEN const uint8_t priv[LS_GROUP_ORDER_BYTES],
                            const uint8_t *digest, size_t digest_len, const ls_rng *rng) {
    signing job;
    LS_GROUP_LOCATE(blob);
    ls_status status = ls_is_rng(rng) ? begin(&job.signer, sig, blob, priv, digest, digest_len) : LS_ERR_NULL;
    if (status == LS_OK) {
        status = sign_hedged(&job, sig, digest, digest_len, rng);
    }
    LS_FORGET(job);
    return ls_outcome(status, sig, SIGNATURE_BYTES);
}

typedef struct {
    signing job;
    ls_rfc6979_state generator;
} deterministic_signing;

static LS_NOINLINE void wipe_generator_stack(void) {
    uint8_t area[LS_RFC6979_STACK_BYTES];
    ls_wipe(area, sizeof area);
}

static LS_NOINLINE ls_status sign_by_rfc6979(deterministic_signing *state, uint8_t *sig, const ls_hash *hash) {
    ls_group_signer *const signer = &state->job.signer;
    uint8_t *const key = signer->stage.hashing.seed;
    ls_status status = LS_ERR_RNG;
    ls_encode(key, LS_GROUP_ORDER_BYTES, signer->key);
    ls_encode(signer->bytes, LS_GROUP_ORDER_BYTES, signer->e);
    ls_rfc6979_start(&state->generator, hash, key, signer->bytes, LS_GROUP_ORDER_BYTES);
    for (unsigned draw = 0; draw < LS_DRAWS && status == LS_ERR_RNG; draw++) {
        ls_rfc6979_next(&state->generator, signer->bytes, LS_GROUP_ORDER_BYTES);
        wipe_generator_stack();
        ls_group_leading_bits(signer->nonce, signer->bytes, LS_GROUP_ORDER_BYTES);
        status = finish(&state->job, sig);
    }
    return status;
}

ls_status ls_group_dsa_sign_deterministic(uint8_t sig[SIGNATURE_BYTES],
                                          LS_GROUP_GIVEN const uint8_t priv[LS_GROUP_ORDER_BYTES],
                                          const uint8_t *digest, size_t digest_len, const ls_hash *hash) {
    deterministic_signing state;
    LS_GROUP_LOCATE(blob);
    ls_status status = hash ? begin(&state.job.signer, sig, blob, priv, digest, digest_len) : LS_ERR_NULL;
    if (status == LS_OK) {
        status = sign_by_rfc6979(&state, sig, hash);
    }
    LS_FORGET(state);
    return ls_outcome(status, sig, SIGNATURE_BYTES);
}

#ifdef LIMBSMITH_FIXED_NONCES
/* For test vectors only: a nonce that is known or repeated gives the key away. */
ls_status ls_group_dsa_sign_with_nonce(uint8_t *sig, LS_GROUP_GIVEN const uint8_t *priv, const uint8_t *digest,
                                       size_t digest_len, const uint8_t *nonce) {
    signing job;
    LS_GROUP_LOCATE(blob);
    ls_status status = nonce ? begin(&job.signer, sig, blob, priv, digest, digest_len) : LS_ERR_NULL;
    if (status == LS_OK) {
        ls_decode(job.signer.nonce, LS_GROUP_Q_LIMBS, nonce, LS_GROUP_ORDER_BYTES);
        status = finish(&job, sig);
    }
    LS_FORGET(job);
    return ls_outcome(status, sig, SIGNATURE_BYTES);
}
#endif
