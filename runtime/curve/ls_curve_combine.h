/* The sum of two multiples that verification needs. All of it is public. */
#ifndef LS_CURVE_COMBINE_H
#define LS_CURVE_COMBINE_H

#include "ls_curve_point.h"

/* (X, Y, Z) = of_base * G + of_key * the affine (U, V), for scalars below n. Returns 0 if that is infinity. */
int ls_curve_combine(ls_curve_work *work, const ls_limb *of_base, const ls_limb *of_key);

/* Reads r or s. Returns whether it is in 1..n-1. */
int ls_curve_read_scalar(ls_limb *out, const uint8_t *bytes);

#endif
