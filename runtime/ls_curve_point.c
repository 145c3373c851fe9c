#include "ls_curve_point.h"

#include "ls_curve_field.h"

#define WINDOWS ((LS_CURVE_BITS + LS_CURVE_WINDOW_BITS - 1) / LS_CURVE_WINDOW_BITS)

static void copy_point(ls_curve_point *out, const ls_curve_point *p) {
    ls_curve_copy(out->x, p->x);
    ls_curve_copy(out->y, p->y);
    ls_curve_copy(out->z, p->z);
}

/* out = p, unless `keep` is not zero. */
static void replace_unless(ls_curve_point *out, const ls_curve_point *p, unsigned keep) {
    ls_curve_select(out->x, p->x, out->x, keep);
    ls_curve_select(out->y, p->y, out->y, keep);
    ls_curve_select(out->z, p->z, out->z, keep);
}

static void negate_unless(ls_curve_point *p, unsigned keep, ls_limb *scratch) {
    ls_curve_modsub(scratch, ls_curve_zero, p->y);
    ls_curve_select(p->y, scratch, p->y, keep);
}

static void double_point(ls_curve_point *p, ls_curve_number *scratch) {
    ls_limb *const slope = scratch[0];
    ls_limb *const t = scratch[1];
    ls_curve_modsqr(t, p->z);
    ls_curve_modsub(slope, p->x, t);
    ls_curve_modadd(t, p->x, t);
    ls_curve_modmul(t, slope, t);
    ls_curve_modadd(slope, t, t);
    ls_curve_modadd(slope, slope, t); /* 3 (x^2 - z^4) */
    ls_curve_modadd(t, p->y, p->y);
    ls_curve_modmul(p->z, p->z, t);
    ls_curve_modsqr(t, p->y);
    ls_curve_modadd(t, t, t);
    ls_curve_modsqr(p->y, t);
    ls_curve_modadd(p->y, p->y, p->y); /* 8 y^4 */
    ls_curve_modmul(t, p->x, t);
    ls_curve_modadd(t, t, t); /* 4 x y^2 */
    ls_curve_modsqr(p->x, slope);
    ls_curve_modsub(p->x, p->x, t);
    ls_curve_modsub(p->x, p->x, t);
    ls_curve_modsub(t, t, p->x);
    ls_curve_modmul(t, slope, t);
    ls_curve_modsub(p->y, t, p->y);
}

/* p += q. If p is q or -q, the result has z = 0 instead. */
static void add_point(ls_curve_point *p, const ls_curve_point *q, ls_curve_number *scratch) {
    ls_limb *const run = scratch[0];
    ls_limb *const rise = scratch[1];
    ls_limb *const t = scratch[2];
    ls_limb *const u = scratch[3];
    /* Bring both points to the denominator p.z * q.z. */
    ls_curve_modsqr(t, q->z);
    ls_curve_modmul(p->x, p->x, t);
    ls_curve_modmul(t, t, q->z);
    ls_curve_modmul(p->y, p->y, t);
    ls_curve_modsqr(t, p->z);
    ls_curve_modmul(run, q->x, t);
    ls_curve_modmul(t, t, p->z);
    ls_curve_modmul(rise, q->y, t);
    ls_curve_modsub(run, run, p->x);
    ls_curve_modsub(rise, rise, p->y);
    ls_curve_modmul(p->z, p->z, q->z);
    ls_curve_modmul(p->z, p->z, run);

    ls_curve_modsqr(t, run);
    ls_curve_modmul(u, p->x, t); /* x run^2 */
    ls_curve_modmul(t, t, run);  /* run^3 */
    ls_curve_modsqr(p->x, rise);
    ls_curve_modsub(p->x, p->x, t);
    ls_curve_modsub(p->x, p->x, u);
    ls_curve_modsub(p->x, p->x, u);
    ls_curve_modmul(t, p->y, t);
    ls_curve_modsub(u, u, p->x);
    ls_curve_modmul(u, rise, u);
    ls_curve_modsub(p->y, u, t);
}

int ls_curve_import_point(ls_curve_workspace *work) {
    ls_curve_point *const p = &work->point;
    ls_limb *const cubic = work->scratch[0];
    ls_limb *const square = work->scratch[1];
    if (ls_curve_compare(p->x, ls_curve_p) >= 0 || ls_curve_compare(p->y, ls_curve_p) >= 0) {
        return 0;
    }
    ls_curve_modmul(p->x, p->x, ls_curve_r_squared);
    ls_curve_modmul(p->y, p->y, ls_curve_r_squared);
    ls_curve_modmul(p->z, ls_curve_one, ls_curve_r_squared);
    ls_curve_modsqr(cubic, p->x);
    ls_curve_modadd(cubic, cubic, ls_curve_scaled_a);
    ls_curve_modmul(cubic, cubic, p->x);
    ls_curve_modadd(cubic, cubic, ls_curve_scaled_b);
    ls_curve_modsqr(square, p->y);
    return ls_curve_compare(square, cubic) == 0;
}

/* An odd scalar is a sum of odd digits, so no window is ever empty. With w bits a window, digit i is
 * (bits wi to wi + w, with the lowest one set) - 2^w, and the top digit is positive. */
static void load_digit(ls_curve_workspace *work, unsigned window) {
    const unsigned first = window * LS_CURVE_WINDOW_BITS;
    const unsigned positive = window == WINDOWS - 1 ? 1U : ls_curve_bit(work->scalar, first + LS_CURVE_WINDOW_BITS);
    unsigned index = 0;
    for (unsigned i = 1; i < LS_CURVE_WINDOW_BITS; i++) {
        index |= (ls_curve_bit(work->scalar, first + i) ^ positive ^ 1U) << (i - 1);
    }
#if LS_DIRECT_LOOKUPS
    copy_point(&work->addend, &work->odd_multiples[index]);
#else
    copy_point(&work->addend, &work->odd_multiples[0]);
    for (unsigned i = 1; i < LS_CURVE_TABLE_SIZE; i++) {
        replace_unless(&work->addend, &work->odd_multiples[i], index ^ i);
    }
#endif
    negate_unless(&work->addend, positive, work->scratch[0]);
}

static void to_plain_affine(ls_curve_point *p, ls_curve_number *scratch) {
    ls_limb *const inverse = scratch[0];
    ls_limb *const power = scratch[1];
    ls_curve_invert(inverse, p->z);
    ls_curve_modsqr(power, inverse);
    /* A product with a plain number is a plain number. */
    ls_curve_modmul(power, power, ls_curve_one);
    ls_curve_modmul(p->x, p->x, power);
    ls_curve_modmul(power, power, inverse);
    ls_curve_modmul(p->y, p->y, power);
}

void ls_curve_multiply(ls_curve_workspace *work) {
    ls_curve_point *const sum = &work->point;
    ls_curve_point *const addend = &work->addend;

    /* n is odd, so for an even scalar take (n - scalar) * -point. */
    const unsigned odd = ls_curve_bit(work->scalar, 0);
    (void)ls_curve_sub(work->scratch[0], ls_curve_n, work->scalar);
    ls_curve_select(work->scalar, work->scratch[0], work->scalar, odd);
    negate_unless(sum, odd, work->scratch[0]);

    copy_point(addend, sum);
    double_point(addend, work->scratch);
    copy_point(&work->odd_multiples[0], sum);
    for (unsigned i = 1; i < LS_CURVE_TABLE_SIZE; i++) {
        add_point(sum, addend, work->scratch);
        copy_point(&work->odd_multiples[i], sum);
    }

    load_digit(work, WINDOWS - 1);
    copy_point(sum, addend);
    for (unsigned window = WINDOWS - 1; window-- > 0;) {
        for (unsigned i = 0; i < LS_CURVE_WINDOW_BITS; i++) {
            double_point(sum, work->scratch);
        }
        load_digit(work, window);
        add_point(sum, addend, work->scratch);
    }
    /* Until the last window the sum is a multiple between 2^w and n - 2^w, so it differs from any digit's. In the last,
     * the two can be equal (scalar n - 2 on P-256), though not opposite: the scalar is no multiple of n. */
    double_point(addend, work->scratch);
    replace_unless(sum, addend, (unsigned)ls_curve_compare(sum->z, ls_curve_zero));
    to_plain_affine(sum, work->scratch);
}
