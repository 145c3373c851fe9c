/* Sliding windows over any number of bases at once, which share their squarings. */
#include "ls_big.h"

/* The best width for an exponent, from its cost: 2^(w-1) products for the table, and bits / (w + 1) after it. Short
 * exponents, such as 65537, are sparse by custom, and take none. */
static unsigned width_for(size_t bits) {
    unsigned width = 1;
    while (width < LS_BIG_PUBLIC_WINDOW && bits > 32 && bits > (size_t)(width + 1) * (width + 2) << (width - 1)) {
        width++;
    }
    return width;
}

static void fill_table(ls_big_term *term, const ls_limb *modulus, ls_limb *square) {
    term->width = width_for(8 * term->exponent.length);
    term->digit = 0;
    if (term->width > 1) {
        ls_big_modsqr(square, term->powers, modulus);
    }
    for (size_t i = 1; i < (size_t)1 << (term->width - 1); i++) {
        ls_big_modmul(term->powers + i * LS_BIG_LIMBS, term->powers + (i - 1) * LS_BIG_LIMBS, square, modulus);
        LS_PROGRESS();
    }
}

/* The power to multiply by at this position, or null. Takes each position in turn, from the top. */
static const ls_limb *slide(ls_big_term *term, size_t position) {
    if (!term->digit && ls_span_bits(&term->exponent, position, 1)) {
        const unsigned width = position < term->width ? (unsigned)position + 1 : term->width;
        term->due = position + 1 - width;
        for (term->digit = ls_span_bits(&term->exponent, term->due, width); term->digit % 2 == 0; term->digit /= 2) {
            term->due++;
        }
    }
    if (!term->digit || term->due != position) {
        return NULL;
    }
    const size_t index = term->digit / 2;
    term->digit = 0;
    return term->powers + index * LS_BIG_LIMBS;
}

int ls_big_powers_publicly(ls_limb *out, ls_big_term *terms, unsigned count, const ls_limb *modulus) {
    size_t bits = 0;
    int started = 0;
    for (unsigned i = 0; i < count; i++) {
        fill_table(terms + i, modulus, out);
        bits = 8 * terms[i].exponent.length > bits ? 8 * terms[i].exponent.length : bits;
    }
    while (bits--) {
        if (started) {
            ls_big_modsqr(out, out, modulus);
        }
        LS_PROGRESS();
        for (unsigned i = 0; i < count; i++) {
            const ls_limb *const power = slide(terms + i, bits);
            if (power && started) {
                ls_big_modmul(out, out, power, modulus);
                LS_PROGRESS();
            } else if (power) {
                ls_copy(out, power, LS_BIG_LIMBS);
                started = 1;
            }
        }
    }
    return started;
}
