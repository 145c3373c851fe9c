/* Points of y^2 = x^3 - 3x + b, on a curve of prime order n. */
#ifndef LS_CURVE_POINT_H
#define LS_CURVE_POINT_H

#include "ls_curve.h"

#define LS_CURVE_WINDOW_BITS 4U
#define LS_CURVE_TABLE_SIZE (1U << (LS_CURVE_WINDOW_BITS - 1))

/* Jacobian: the affine point is (x / z^2, y / z^3). */
typedef struct {
    ls_curve_number x, y, z;
} ls_curve_point;

/* Every secret number of a multiplication, in one place so that it can be wiped. */
typedef struct {
    ls_curve_number scalar;
    ls_curve_point point;
    ls_curve_point addend;
    ls_curve_point odd_multiples[LS_CURVE_TABLE_SIZE];
    ls_curve_number scratch[4];
} ls_curve_workspace;

/* Takes the plain numbers in point.x and point.y as a point. Returns 0 if they are not one. They are public. */
int ls_curve_import_point(ls_curve_workspace *work);

/* Multiplies the imported point by the scalar, 0 < scalar < n. Leaves plain numbers in point.x and point.y. */
void ls_curve_multiply(ls_curve_workspace *work);

#endif
