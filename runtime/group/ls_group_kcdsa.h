/* What signing and verifying KCDSA share. See TTAK.KO-12.0001/R4 and ISO/IEC 14888-3:2018. */
#ifndef LS_GROUP_KCDSA_H
#define LS_GROUP_KCDSA_H

#include "ls_group_scalar.h"

/* The length of R, and of every digest here: one that is longer than q keeps its last bytes. */
static inline unsigned ls_group_cut_length(const ls_hash *hash) {
    return hash->digest_bytes < LS_GROUP_ORDER_BYTES ? hash->digest_bytes : LS_GROUP_ORDER_BYTES;
}

/* Ends a hash, and writes the cut digest. */
void ls_group_cut_digest(uint8_t *out, ls_hash_state *state);

/* R, the cut digest of an element's LS_GROUP_MODULUS_BYTES. */
void ls_group_commitment(uint8_t *out, const uint8_t *element, ls_hash_state *state, const ls_hash *hash);

/* E = (R xor the message's cut digest) mod q. `scratch` is as long as they are. */
void ls_group_challenge(ls_limb *out, const uint8_t *commitment, const uint8_t *digest, unsigned length,
                        ls_group_order *order, uint8_t *scratch);

#endif
