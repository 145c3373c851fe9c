#include "ls_big.h"

#define ENTRIES (1U << LS_BIG_WINDOW)

static const ls_limb *entry_at(ls_limb *table, const ls_span *exponent, size_t position) {
    const unsigned digit = ls_span_bits(exponent, position, LS_BIG_WINDOW);
#if LS_DIRECT_LOOKUPS
    return table + (size_t)digit * LS_BIG_LIMBS;
#else
    ls_limb *const entry = table + (size_t)ENTRIES * LS_BIG_LIMBS;
    ls_big_window_lookup(entry, table, digit);
    return entry;
#endif
}

void ls_big_power(ls_limb *a, const ls_span *exponent, const ls_limb *modulus, ls_limb *table) {
    ls_big_unscale(table, modulus, table + LS_BIG_LIMBS);
    ls_copy(table + LS_BIG_LIMBS, a, LS_BIG_LIMBS);
    for (size_t power = 2; power < ENTRIES; power++) {
        ls_limb *const entry = table + power * LS_BIG_LIMBS;
        if (power % 2) {
            ls_big_modmul(entry, entry - LS_BIG_LIMBS, a, modulus);
        } else {
            ls_big_modsqr(entry, table + power / 2 * LS_BIG_LIMBS, modulus);
        }
        LS_PROGRESS();
    }
    size_t position = exponent->length ? (8 * exponent->length - 1) / LS_BIG_WINDOW * LS_BIG_WINDOW : 0;
    ls_copy(a, entry_at(table, exponent, position), LS_BIG_LIMBS);
    while (position) {
        position -= LS_BIG_WINDOW;
        for (unsigned i = 0; i < LS_BIG_WINDOW; i++) {
            ls_big_modsqr(a, a, modulus);
            LS_PROGRESS();
        }
        ls_big_modmul(a, a, entry_at(table, exponent, position), modulus);
        LS_PROGRESS();
    }
}
