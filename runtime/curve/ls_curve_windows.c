/* Fixed signed windows of w bits. Until the last window the sum is a multiple between 2^w and n - 2^w, so it is no
 * entry and no entry's opposite. */
#include "ls_curve_secret.h"

#define WINDOWS ((LS_CURVE_ORDER_BITS + LS_CURVE_WINDOW - 1) / LS_CURVE_WINDOW)

static void add_window(ls_curve_secret *secret, const ls_limb *table, unsigned window, ls_curve_turn turn) {
    ls_limb *const entry = secret->work.slots + LS_CURVE_U;
    const unsigned index = ls_curve_digit(secret, window * LS_CURVE_WINDOW, 1, LS_CURVE_WINDOW);
#if LS_CURVE_ENTRIES == 1
    (void)index;
    ls_copy(entry, table, LS_CURVE_AFFINE_LIMBS);
#elif LS_DIRECT_LOOKUPS
    ls_copy(entry, table + (size_t)index * LS_CURVE_AFFINE_LIMBS, LS_CURVE_AFFINE_LIMBS);
#else
    ls_curve_window_lookup(entry, table, index);
#endif
    ls_curve_accumulate(secret, turn);
}

void ls_curve_multiply(ls_curve_secret *secret, ls_limb *table) {
    ls_curve_odd_multiples(table, LS_CURVE_ENTRIES, &secret->work);
    ls_curve_recode(secret, WINDOWS * LS_CURVE_WINDOW);
    ls_curve_turn turn = LS_CURVE_FIRST_DIGIT;
    for (unsigned window = WINDOWS - 1;; window--) {
        add_window(secret, table, window, window ? turn : LS_CURVE_LAST_DIGIT);
        if (!window) {
            return;
        }
        turn = LS_CURVE_MIDDLE_DIGIT;
        for (unsigned i = 0; i < LS_CURVE_WINDOW; i++) {
            ls_curve_double(secret->work.slots);
            LS_PROGRESS();
        }
    }
}
