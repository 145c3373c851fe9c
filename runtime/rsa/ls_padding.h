/* The encodings of PKCS #1 v2.2, each in place in the `length` bytes of a modulus. Secrets that they leave on the stack
 * are the caller's to wipe. */
#ifndef LS_PADDING_H
#define LS_PADDING_H

#include "ls_hash.h"

/* The most stack that these take, beyond small frames. */
#define LS_PADDING_STACK_BYTES (sizeof(ls_hash_state) + LS_MAX_DIGEST_BYTES + LS_HASH_STACK_BYTES)

/* The shortest modulus that has room for a hash's encoding. */
size_t ls_pkcs1_length(const ls_hash *hash);
void ls_pkcs1_encode(uint8_t *encoded, size_t length, const ls_hash *hash, const uint8_t *digest);

/* The shape of a PSS encoding, which is one bit shorter than the modulus. */
typedef struct {
    const ls_hash *hash;
    /* The masked block is from `start` to `end`, and the salt is its last bytes. */
    size_t start, salt, end;
    uint8_t first_byte_mask;
} ls_pss;

/* Returns 0 if it does not fit. */
int ls_pss_lay_out(ls_pss *pss, size_t modulus_bits, const ls_hash *hash, size_t salt_len);
/* Applies or removes the mask. */
void ls_pss_mask(uint8_t *encoded, const ls_pss *pss);
/* The salt must be in its place. */
void ls_pss_encode(uint8_t *encoded, const ls_pss *pss, const uint8_t *digest);

/* What OAEP adds to a message, at least. */
static inline size_t ls_oaep_overhead(const ls_hash *hash) {
    return 2 * (size_t)hash->digest_bytes + 2;
}

/* The seed must be in its place, after the first byte. */
void ls_oaep_encode(uint8_t *encoded, size_t length, const ls_hash *hash, const uint8_t *label, size_t label_len,
                    const uint8_t *message, size_t message_len);

void ls_oaep_hash_label(uint8_t *label_hash, const ls_hash *hash, const uint8_t *label, size_t label_len);

/* Unmasks it, and returns where the message starts, or 0 if anything is wrong. Its time depends only on lengths. */
size_t ls_oaep_decode(uint8_t *encoded, size_t length, const ls_hash *hash, const uint8_t *label_hash);

#endif
