/* Multiplies points by a secret scalar.
 *
 * An odd scalar below 2^L is the sum of +-2^i over every i < L: the sign is + where bit i + 1 is set, and at the top.
 * So no digit is ever zero, and a table needs only the entries whose highest sign is +. */
#ifndef LS_CURVE_SECRET_H
#define LS_CURVE_SECRET_H

#include "ls_curve_point.h"

/* No window or comb is wider than eight bits, so L is less than eight above the order's length. */
#define LS_CURVE_SIGN_LIMBS (LS_CURVE_ORDER_LIMBS + 1)

/* Every secret number of a multiplication, in one place so that it can be wiped. */
typedef struct {
    ls_curve_order_number scalar;
    ls_limb signs[LS_CURVE_SIGN_LIMBS];
    /* Whether the scalar was odd, and whether the digit that was read last adds its entry as it stands. */
    unsigned odd, positive;
    ls_curve_work work;
} ls_curve_secret;

/* Whether 0 < scalar < n. */
int ls_curve_has_scalar(const ls_curve_secret *secret);

ls_status ls_curve_read_key(ls_curve_secret *secret, const uint8_t *priv);
ls_status ls_curve_draw_key(ls_curve_secret *secret, uint8_t *priv, const ls_rng *rng);

/* (U, V) = scalar * (U, V), both affine, for 0 < scalar < n. */
void ls_curve_multiply(ls_curve_secret *secret, ls_limb *table);

/* Prepares the slots, and sets the affine (U, V) = scalar * G, for 0 < scalar < n. */
void ls_curve_multiply_base(ls_curve_secret *secret);

/* The steps of those two. */

void ls_curve_recode(ls_curve_secret *secret, unsigned length);

/* The table index for the signs at first, first + stride and so on. */
static inline unsigned ls_curve_digit(ls_curve_secret *secret, unsigned first, unsigned stride, unsigned count) {
    unsigned position = first + 1 + (count - 1) * stride;
    const unsigned negative = ls_bit(secret->signs, position) ^ 1U;
    unsigned index = 0;
    while (--count) {
        position -= stride;
        index = index << 1 | (ls_bit(secret->signs, position) ^ negative);
    }
    secret->positive = negative ^ secret->odd;
    return index;
}

typedef enum { LS_CURVE_FIRST_DIGIT, LS_CURVE_MIDDLE_DIGIT, LS_CURVE_LAST_DIGIT } ls_curve_turn;

/* Adds or subtracts that digit's entry, in (U, V). After the last digit, (U, V) is the product. */
void ls_curve_accumulate(ls_curve_secret *secret, ls_curve_turn turn);

#endif
