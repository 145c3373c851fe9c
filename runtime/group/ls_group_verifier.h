/* What verifying DSA and KCDSA share. Nothing here is secret. */
#ifndef LS_GROUP_VERIFIER_H
#define LS_GROUP_VERIFIER_H

#include "ls_group_scalar.h"

typedef struct {
    ls_group_p_modulus modulus;
    ls_group_p_number power;
    ls_group_p_term terms[2];
    ls_blob blobs[2];
    uint8_t exponents[2][LS_GROUP_ORDER_BYTES];
} ls_group_combiner;

/* Computes g^a * pub^b, as the LS_GROUP_MODULUS_BYTES at ls_group_combined. Of the key, only the range is checked. */
ls_status ls_group_combine(ls_group_combiner *work, const ls_blob *blob, const ls_limb *a, const uint8_t *pub,
                           const ls_limb *b);

static inline uint8_t *ls_group_combined(ls_group_combiner *work) {
    return (uint8_t *)work->terms[0].powers;
}

#endif
