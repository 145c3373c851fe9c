/* What signing and verifying EC-KCDSA share. See TTAK.KO-12.0015/R3 and ISO/IEC 14888-3:2018. */
#ifndef LS_CURVE_ECKCDSA_H
#define LS_CURVE_ECKCDSA_H

#include "ls_curve_point.h"

/* The length of R, and of every digest here: one that is longer than n keeps its last bytes. */
static inline unsigned ls_curve_cut_length(const ls_hash *hash) {
    return hash->digest_bytes < LS_CURVE_ORDER_BYTES ? hash->digest_bytes : LS_CURVE_ORDER_BYTES;
}

/* Ends a hash, and writes the cut digest. */
void ls_curve_cut_digest(uint8_t *out, ls_hash_state *state);

/* R, the cut digest of the x of the affine (U, V). */
void ls_curve_commitment(uint8_t *out, ls_limb *slots, ls_hash_state *state, const ls_hash *hash);

/* E = (R xor the message's cut digest) mod n. */
void ls_curve_challenge(ls_limb *out, const uint8_t *commitment, const uint8_t *digest, unsigned length);

#endif
