/* What the functions of one RSA size share. Each phase keeps its numbers in a frame of its own, so that they overlay
 * each other, and a public function that had secrets wipes them all at once with ls_rsa_forget. */
#ifndef LS_RSA_CORE_H
#define LS_RSA_CORE_H

#include "ls_call.h"
#include "ls_padding.h"
#include "ls_rsa_full_key.h"
#include "ls_rsa_kernels.h"

#define BYTES LS_RSA_FULL_BYTES
#define LIMBS LS_RSA_FULL_LIMBS

typedef struct {
    ls_rsa_full_modulus modulus;
    ls_rsa_full_number value, scaled, power;
} ls_rsa_full_work;

/* Whether it is a key of this kind. A private key serves as a public one. */
int ls_rsa_is_key(const ls_blob *blob, unsigned kind);

/* n's length in bits, or 0 unless it is a key of this size. */
unsigned ls_rsa_bits(const ls_blob *blob);

/* out = in^e mod n. They may overlap. */
ls_status ls_rsa_apply_public(uint8_t *out, const ls_blob *blob, const uint8_t *in);

/* Whether root^e mod n is `power`. */
int ls_rsa_is_root(const uint8_t *root, const ls_blob *blob, const uint8_t *power);

/* Whether these bytes are a whole key of this kind with a sound public part. Points `blob` at them. */
int ls_rsa_adopt(ls_blob *blob, const uint8_t *bytes, size_t length, unsigned kind);

/* Writes a public key's blob. n and e may overlap it. */
ls_status ls_rsa_store_public(uint8_t *blob, const uint8_t *n, const uint8_t *e, size_t e_len);

#if LS_RSA_HAS_PRIVATE
#include "ls_rsa_half_key.h"

#define HALF_BYTES LS_RSA_HALF_BYTES
#define HALF_LIMBS LS_RSA_HALF_LIMBS

/* Between exponentiations, the table is four numbers of scratch. */
typedef struct {
    ls_rsa_half_modulus modulus;
    ls_rsa_half_number value;
    union {
        ls_limb table[LS_RSA_HALF_TABLE_LIMBS];
        ls_rsa_half_number number[4];
        ls_limb pair[2][2 * HALF_LIMBS];
        uint8_t bytes[HALF_BYTES];
    } scratch;
} ls_rsa_half_work;

/* Finds one of the values that have a prime's length. */
int ls_rsa_find_half(ls_span *span, const ls_blob *blob, unsigned field);
int ls_rsa_read_half(ls_limb *out, const ls_blob *blob, unsigned field);

/* a = a mod the prime, for any a. */
void ls_rsa_reduce(ls_limb *a, const ls_limb *prime, ls_limb *scratch);

/* out = in^d mod n, for `in` below n and apart from `out`. To blind it, pass `out` full of random bytes.
 * Returns 0 if the key is malformed. */
int ls_rsa_by_primes(uint8_t *out, const ls_blob *blob, const uint8_t *in, int blinded);

/* The same for any `in`, blinded and checked. On failure `out` still holds secrets. */
ls_status ls_rsa_apply_private(uint8_t *out, const ls_blob *blob, const uint8_t *in, const ls_rng *rng);

/* For measurement: the CRT alone, which neither blinds, checks nor wipes. */
ls_status ls_rsa_crt(uint8_t *out, const ls_rsa_private *key, const uint8_t *in);

/* Zeroes the stack below its caller, as deep as any phase goes. They must not have been inlined into the caller. */
void ls_rsa_forget(void);
#endif

#endif
