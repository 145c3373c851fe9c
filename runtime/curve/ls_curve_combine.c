/* Interleaved signed sliding windows, found from the top down so that no digit is stored. A scalar is the sum of
 * (bit i-1 - bit i) * 2^i, and w of those terms that begin with a non-zero one add up to between 1 and 2^(w-1) in size.
 */
#include "ls_curve_combine.h"

typedef struct {
    /* The odd digit to add at position `due`, or 0. */
    int digit;
    unsigned due;
} slider;

/* Positions past either end, which wrap round below zero, hold zeros. */
static int bit_at(const ls_limb *scalar, unsigned position) {
    return position < LS_CURVE_ORDER_BITS ? (int)ls_bit(scalar, position) : 0;
}

/* The digit to add at this position, or 0. Takes each position in turn, from the top. */
static int slide(slider *window, const ls_limb *scalar, unsigned width, unsigned position) {
    int digit = window->digit;
    if (!digit) {
        digit = -bit_at(scalar, position);
        if (digit + bit_at(scalar, position - 1) == 0) {
            return 0;
        }
        for (window->due = position; --width;) {
            digit = 2 * digit + bit_at(scalar, --window->due);
        }
        for (digit += bit_at(scalar, window->due - 1); digit % 2 == 0; digit /= 2) {
            window->due++;
        }
    }
    window->digit = window->due == position ? 0 : digit;
    return digit - window->digit;
}

static size_t entry_of(int digit) {
    return (size_t)((unsigned)(digit < 0 ? -digit : digit) / 2) * LS_CURVE_AFFINE_LIMBS;
}

static void add_entry(ls_limb *slots, int digit) {
    if (digit < 0) {
        ls_curve_negate(slots + LS_CURVE_T0, slots + LS_CURVE_V);
        ls_copy(slots + LS_CURVE_V, slots + LS_CURVE_T0, LS_CURVE_LIMBS);
    }
    ls_curve_add_publicly(slots);
}

int ls_curve_combine(ls_curve_work *work, const ls_limb *of_base, const ls_limb *of_key) {
    ls_limb *const slots = work->slots;
    ls_limb table[LS_CURVE_TABLE_LIMBS(LS_CURVE_KEY_ENTRIES)];
    slider base;
    slider key;
    base.digit = key.digit = 0;
    base.due = key.due = 0;
    ls_curve_odd_multiples(table, LS_CURVE_KEY_ENTRIES, work);
    ls_zero(slots + LS_CURVE_X, LS_CURVE_JACOBIAN_LIMBS);
    for (unsigned position = LS_CURVE_ORDER_BITS + 1; position-- > 0;) {
        ls_curve_public_double(slots);
        LS_PROGRESS();
        int digit = slide(&base, of_base, LS_CURVE_BASE_WINDOW, position);
        if (digit) {
            ls_load(slots + LS_CURVE_U, ls_curve_base_multiples + entry_of(digit), LS_CURVE_AFFINE_LIMBS);
            add_entry(slots, digit);
        }
        digit = slide(&key, of_key, LS_CURVE_KEY_WINDOW, position);
        if (digit) {
            ls_copy(slots + LS_CURVE_U, table + entry_of(digit), LS_CURVE_AFFINE_LIMBS);
            add_entry(slots, digit);
        }
    }
    return !ls_publicly_zero(slots + LS_CURVE_Z, LS_CURVE_LIMBS);
}

int ls_curve_read_scalar(ls_limb *out, const uint8_t *bytes) {
    ls_decode(out, LS_CURVE_ORDER_LIMBS, bytes, LS_CURVE_ORDER_BYTES);
    return !ls_publicly_zero(out, LS_CURVE_ORDER_LIMBS) && ls_curve_order_is_reduced(out);
}
