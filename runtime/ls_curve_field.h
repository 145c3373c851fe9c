/* Numbers as wide as the curve's field. Field elements are fully reduced, and scaled as ls_curve.h says. */
#ifndef LS_CURVE_FIELD_H
#define LS_CURVE_FIELD_H

#include "ls_curve.h"

void ls_curve_copy(ls_limb *out, const ls_limb *a);

/* Big-endian bytes, at any alignment, to and from a plain number. */
void ls_curve_decode(ls_limb *out, const uint8_t bytes[LS_CURVE_BYTES]);
void ls_curve_encode(uint8_t bytes[LS_CURVE_BYTES], const ls_limb *a);

/* out = 1 / a, for a != 0. out must not be a. */
void ls_curve_invert(ls_limb *out, const ls_limb *a);

/* Bit `index` of a plain number. The index is public. */
static inline unsigned ls_curve_bit(const ls_limb *a, unsigned index) {
    return (unsigned)(a[index / LS_LIMB_BITS] >> (index % LS_LIMB_BITS)) & 1U;
}

#endif
