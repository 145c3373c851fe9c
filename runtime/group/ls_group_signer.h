/* What signing with DSA and with KCDSA share: keys, nonces and the power of g. */
#ifndef LS_GROUP_SIGNER_H
#define LS_GROUP_SIGNER_H

#include "ls_group_base.h"
#include "ls_group_scalar.h"

#define LS_GROUP_NONCE_BLOCK 32U
#define LS_GROUP_NONCE_BLOCKS ((LS_GROUP_ORDER_BYTES + LS_GROUP_NONCE_BLOCK - 1) / LS_GROUP_NONCE_BLOCK)

typedef enum { LS_GROUP_FOR_DSA, LS_GROUP_FOR_KCDSA } ls_group_scheme;

/* All of it is secret, and the public function wipes it. */
typedef struct {
    const ls_blob *blob;
    ls_group_order order;
    ls_group_q_number key, nonce, e;
    uint8_t bytes[LS_GROUP_NONCE_BLOCKS * LS_GROUP_NONCE_BLOCK];
    /* ls_group_commit leaves its result here. */
    ls_limb table[LS_GROUP_BASE_LIMBS];
    union {
        ls_group_power base;
        ls_group_inverter inverter;
        struct {
            ls_hash_state state;
            uint8_t seed[3 + 2 * LS_GROUP_ORDER_BYTES];
        } hashing;
    } stage;
} ls_group_signer;

/* Opens the group, and reads the private key. */
ls_status ls_group_start_signer(ls_group_signer *signer, const ls_blob *blob, const uint8_t *priv);

/* The public key of a scheme: g to the private key for DSA, and to its inverse for KCDSA. With a generator, the
 * private key is first drawn into `drawn`. */
ls_status ls_group_derive(ls_group_signer *signer, uint8_t *pub, const ls_blob *blob, ls_group_scheme scheme,
                          const uint8_t *priv, uint8_t *drawn, const ls_rng *rng);

/* Hashes a candidate for the nonce. Returns 0 if the generator fails. */
int ls_group_draw_nonce(ls_group_signer *signer, unsigned scheme, unsigned draw, const uint8_t *digest,
                        size_t digest_len, const ls_rng *rng);

/* g^nonce, as the first LS_GROUP_MODULUS_BYTES of the table. LS_ERR_RNG means that the nonce is out of range. It is
 * then thrown away, so that much may show. */
ls_status ls_group_commit(ls_group_signer *signer);

#endif
