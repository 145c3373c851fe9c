/* Numbers as little-endian arrays of limbs, of any length. */
#ifndef LS_NUMBER_H
#define LS_NUMBER_H

#include "ls_memory.h"

/* Big-endian bytes, at any alignment, to and from a number that has room for them. */
void ls_decode(ls_limb *out, unsigned limbs, const uint8_t *bytes, unsigned length);
void ls_encode(uint8_t *bytes, unsigned length, const ls_limb *a);

/* By fewer bits than a limb has, and at least one. */
void ls_shift_right(ls_limb *a, unsigned limbs, unsigned bits);

void ls_swap(ls_limb *a, ls_limb *b, unsigned limbs);

/* For public numbers only: these stop at the first limb that decides. */
int ls_publicly_equal(const ls_limb *a, const ls_limb *b, unsigned limbs);
int ls_publicly_zero(const ls_limb *a, unsigned limbs);

/* The index is public. */
static inline unsigned ls_bit(const ls_limb *a, unsigned index) {
    return (unsigned)(a[index / LS_LIMB_BITS] >> (index % LS_LIMB_BITS)) & 1U;
}

#endif
