#include "ls_group_scalar.h"

#define SPARE_BITS (8 * LS_GROUP_ORDER_BYTES - LS_GROUP_ORDER_BITS)
/* Any number of this length is below q. */
#define DIGIT_BYTES (LS_GROUP_ORDER_BYTES - 1)

int ls_group_open_order(ls_group_order *order, const ls_blob *blob) {
#if !LS_GROUP_IS_NAMED
    ls_span span;
    if (!ls_group_find_order(&span, blob)) {
        return 0;
    }
#endif
    return ls_group_q_open(order->modulus, order->r_squared, blob, LS_BLOB_Q, order->scratch);
}

unsigned ls_group_is_scalar(const ls_limb *a, ls_group_order *order) {
    return LS_PUBLIC(ls_group_q_is_nonzero(a, order->scratch) & ls_group_q_is_below(a, order->modulus, order->scratch));
}

unsigned ls_group_read_scalar(ls_limb *out, const uint8_t *bytes, ls_group_order *order) {
    ls_decode(out, LS_GROUP_Q_LIMBS, bytes, LS_GROUP_ORDER_BYTES);
    return ls_group_is_scalar(out, order);
}

void ls_group_leading_bits(ls_limb *out, const uint8_t *bytes, size_t length) {
    const int fills = length >= LS_GROUP_ORDER_BYTES;
    ls_decode(out, LS_GROUP_Q_LIMBS, bytes, fills ? LS_GROUP_ORDER_BYTES : (unsigned)length);
#if SPARE_BITS
    if (fills) {
        ls_shift_right(out, LS_GROUP_Q_LIMBS, SPARE_BITS);
    }
#endif
}

/* By Horner's rule. */
void ls_group_reduce(ls_limb *out, const uint8_t *bytes, unsigned length, ls_group_order *order) {
    ls_limb *const radix = order->scratch;
    ls_limb *const digit = radix + LS_GROUP_Q_LIMBS;
    unsigned done = length % DIGIT_BYTES;
    ls_group_q_power_of_two(radix, 8 * DIGIT_BYTES, order->modulus);
    ls_group_q_modmul(radix, radix, order->r_squared, order->modulus);
    ls_decode(out, LS_GROUP_Q_LIMBS, bytes, done);
    for (; done < length; done += DIGIT_BYTES) {
        ls_decode(digit, LS_GROUP_Q_LIMBS, bytes + done, DIGIT_BYTES);
        ls_group_q_modmul(out, out, radix, order->modulus);
        ls_group_q_modadd(out, out, digit, order->modulus);
        LS_PROGRESS();
    }
}

/* By Fermat's little theorem. Sliding windows follow only the exponent, q - 2, so the base may be secret. */
void ls_group_invert(ls_limb *a, ls_group_order *order, ls_group_inverter *inverter) {
    ls_group_q_set(order->scratch, 2);
    (void)ls_group_q_sub(order->scratch, order->modulus, order->scratch);
    ls_encode(inverter->exponent, LS_GROUP_ORDER_BYTES, order->scratch);
    ls_span_of(&inverter->term.exponent, &inverter->blob, inverter->exponent, LS_GROUP_ORDER_BYTES);
    ls_group_q_modmul(inverter->term.powers, a, order->r_squared, order->modulus);
    (void)ls_group_q_powers_publicly(a, &inverter->term, 1, order->modulus);
}
