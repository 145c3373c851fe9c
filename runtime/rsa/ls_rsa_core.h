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

/* A core with limbs of one byte has a few KB of RAM, and keeps no copy of an input. */
#define SAVES_RAM (LS_LIMB_BITS == 8)

typedef struct {
    ls_rsa_full_modulus modulus;
    ls_rsa_full_number scaled, power;
#if !SAVES_RAM
    ls_rsa_full_number input;
#endif
} ls_rsa_full_work;

/* Whether it is a key of this kind. A private key serves as a public one. */
int ls_rsa_is_key(const ls_blob *blob, unsigned kind);

/* n's length in bits, or 0 unless it is a key of this size. */
unsigned ls_rsa_bits(const ls_blob *blob);

/* Leaves in^e mod n as the work's power. The rest of the work is then free. */
ls_status ls_rsa_raise_to_e(ls_rsa_full_work *work, const ls_blob *blob, const uint8_t *in);

/* out = in^e mod n. They may overlap. */
ls_status ls_rsa_apply_public(uint8_t *out, const ls_blob *blob, const uint8_t *in);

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

/* out = in^d mod n, for `in` below n, which may overlap `out`. A null `rng` leaves it unblinded. On failure, `out` may
 * hold secrets. */
ls_status ls_rsa_by_primes(uint8_t *out, const ls_blob *blob, const uint8_t *in, const ls_rng *rng);

/* The same for any `in`, blinded and checked. */
ls_status ls_rsa_apply_private(uint8_t *out, const ls_blob *blob, const uint8_t *in, const ls_rng *rng);

/* For measurement: the CRT alone, which neither blinds, checks nor wipes. */
ls_status ls_rsa_crt(uint8_t *out, const ls_rsa_private *key, const uint8_t *in);

/* Zeroes the stack as deep as any phase goes. They must not have been inlined into the public function. */
void ls_rsa_forget(void);
#endif

#endif
