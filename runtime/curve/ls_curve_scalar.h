/* Scalars from digests and coordinates, in constant time. A scalar has room for a coordinate. */
#ifndef LS_CURVE_SCALAR_H
#define LS_CURVE_SCALAR_H

#include "ls_curve_point.h"

/* As many of the leading bits as n has, so a number below 2n: the bits2int of RFC 6979. */
void ls_curve_leading_bits(ls_limb *out, const uint8_t *bytes, size_t length);

/* a mod n, for a coordinate or a number of as many bytes as n. */
void ls_curve_reduce(ls_limb *a);

/* out = x mod n, for the affine point in (U, V). */
void ls_curve_x_as_scalar(ls_limb *out, ls_limb *slots);

#endif
