/* Diffie-Hellman. A private key has any length up to p's. One that q divides gives 1 or p - 1, and is refused then. */
#include "ls_group_base.h"

#define BYTES LS_GROUP_MODULUS_BYTES
#define TOP_BYTE_MASK (0xFFU >> (8 * LS_GROUP_PRIVATE_BYTES - LS_GROUP_PRIVATE_BITS))

typedef struct {
    ls_group_power base;
    ls_limb table[LS_GROUP_BASE_LIMBS];
} short_power;

typedef struct {
    ls_group_power base;
    ls_limb table[LS_GROUP_P_TABLE_LIMBS];
} any_power;

static ls_status release(uint8_t *out, const ls_group_power *work, ls_limb *scratch) {
    if (!LS_PUBLIC(ls_group_is_in_range(work->power, work->modulus, scratch))) {
        return LS_ERR_PRIVATE_KEY;
    }
    ls_encode(out, BYTES, work->power);
    return LS_OK;
}

static LS_NOINLINE ls_status draw_key(short_power *work, uint8_t *priv, const ls_blob *blob, const ls_rng *rng) {
    ls_limb *const key = work->base.power;
    ls_limb *const bound = work->base.modulus;
#if LS_GROUP_HAS_SAFE_PRIME
    /* Every short exponent is below q, which the blob leaves out. */
    const int is_found = ls_group_find_modulus(&work->base.exponent, blob);
#else
    const int is_found = ls_group_find_order(&work->base.exponent, blob);
#endif
    if (!is_found || !ls_span_decode(bound, LS_GROUP_P_LIMBS, &work->base.exponent)) {
        return LS_ERR_KEY;
    }
    for (unsigned draw = 0; draw < LS_DRAWS && rng->fill(rng->state, priv, LS_GROUP_PRIVATE_BYTES) == 0; draw++) {
        priv[0] &= TOP_BYTE_MASK;
        ls_decode(key, LS_GROUP_P_LIMBS, priv, LS_GROUP_PRIVATE_BYTES);
        if (LS_PUBLIC(ls_group_p_is_nonzero(key, work->table) & ls_group_p_is_below(key, bound, work->table))) {
            return LS_OK;
        }
        LS_PROGRESS();
    }
    return LS_ERR_RNG;
}

static LS_NOINLINE ls_status derive(ls_group_power *work, uint8_t *pub, const ls_blob *blob, const uint8_t *priv,
                                    size_t priv_len, ls_limb *table) {
    return ls_group_raise_base(work, blob, priv, priv_len, table) ? release(pub, work, table) : LS_ERR_KEY;
}

ls_status ls_group_dh_keygen(uint8_t priv[LS_GROUP_PRIVATE_BYTES], uint8_t pub[BYTES],
                             LS_GROUP_GIVEN const ls_rng *rng) {
    short_power work;
    LS_GROUP_LOCATE(blob);
    ls_status status = priv && pub && blob && ls_is_rng(rng) ? draw_key(&work, priv, blob, rng) : LS_ERR_NULL;
    if (status == LS_OK) {
        status = derive(&work.base, pub, blob, priv, LS_GROUP_PRIVATE_BYTES, work.table);
    }
    LS_FORGET(work);
    return ls_outcome(ls_outcome(status, priv, LS_GROUP_PRIVATE_BYTES), pub, BYTES);
}

static LS_NOINLINE ls_status derive_from_any(any_power *work, uint8_t *pub, const ls_blob *blob, const uint8_t *priv,
                                             size_t priv_len) {
    if (!priv_len || priv_len > BYTES) {
        return LS_ERR_LENGTH;
    }
    if (priv_len <= LS_GROUP_PRIVATE_BYTES) {
        return derive(&work->base, pub, blob, priv, priv_len, work->table);
    }
    const int is_raised = ls_group_raise_by_windows(&work->base, blob, priv, priv_len, work->table);
    return is_raised ? release(pub, &work->base, work->table) : LS_ERR_KEY;
}

ls_status ls_group_dh_public_key(uint8_t pub[BYTES], LS_GROUP_GIVEN const uint8_t *priv, size_t priv_len) {
    any_power work;
    LS_GROUP_LOCATE(blob);
    const ls_status status = pub && blob && priv ? derive_from_any(&work, pub, blob, priv, priv_len) : LS_ERR_NULL;
    LS_FORGET(work);
    return ls_outcome(status, pub, BYTES);
}

static LS_NOINLINE ls_status raise_peer(any_power *work, uint8_t *secret, const ls_blob *blob, const uint8_t *peer) {
    ls_group_power *const base = &work->base;
    if (!ls_group_open(base->modulus, work->table, blob, base->power)) {
        return LS_ERR_KEY;
    }
    if (!ls_group_read_element(base->power, peer, base->modulus, work->table, work->table + LS_GROUP_P_LIMBS)) {
        return LS_ERR_RANGE;
    }
    ls_group_p_power(base->power, &base->exponent, base->modulus, work->table);
    ls_group_p_unscale(base->power, base->modulus, work->table);
    return release(secret, base, work->table);
}

/* It has a frame of its own, so that checking the peer can use the same stack first. */
static LS_NOINLINE ls_status agree(uint8_t *secret, const ls_blob *blob, const uint8_t *priv, size_t priv_len,
                                   const uint8_t *peer) {
    any_power work;
    ls_span_of(&work.base.exponent, &work.base.blob, priv, priv_len);
    const ls_status status = raise_peer(&work, secret, blob, peer);
    LS_FORGET(work);
    return status;
}

ls_status ls_group_dh(uint8_t secret[BYTES], LS_GROUP_GIVEN const uint8_t *priv, size_t priv_len, const uint8_t *peer,
                      size_t peer_len) {
    LS_GROUP_LOCATE(blob);
    ls_status status = secret && blob && priv && peer ? LS_OK : LS_ERR_NULL;
    if (status == LS_OK && (!priv_len || priv_len > BYTES || peer_len != BYTES)) {
        status = LS_ERR_LENGTH;
    }
#if !LS_GROUP_HAS_SAFE_PRIME
    if (status == LS_OK) {
        status = ls_group_check_public_key(LS_GROUP_PASSED peer, peer_len);
    }
#endif
    return ls_outcome(status == LS_OK ? agree(secret, blob, priv, priv_len, peer) : status, secret, BYTES);
}
