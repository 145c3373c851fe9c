#include "ls_curve_field.h"

void ls_curve_copy(ls_limb *out, const ls_limb *a) {
    for (unsigned i = 0; i < LS_CURVE_LIMBS; i++) {
        out[i] = a[i];
    }
}

void ls_curve_decode(ls_limb *out, const uint8_t bytes[LS_CURVE_BYTES]) {
    ls_curve_copy(out, ls_curve_zero);
    for (unsigned i = 0; i < LS_CURVE_BYTES; i++) {
        out[i / sizeof(ls_limb)] |= (ls_limb)((ls_limb)bytes[LS_CURVE_BYTES - 1 - i] << (8 * (i % sizeof(ls_limb))));
    }
}

void ls_curve_encode(uint8_t bytes[LS_CURVE_BYTES], const ls_limb *a) {
    for (unsigned i = 0; i < LS_CURVE_BYTES; i++) {
        bytes[LS_CURVE_BYTES - 1 - i] = (uint8_t)(a[i / sizeof(ls_limb)] >> (8 * (i % sizeof(ls_limb))));
    }
}

/* Fermat: a^(p - 2). The exponent is public, so its bits may steer. */
void ls_curve_invert(ls_limb *out, const ls_limb *a) {
    ls_curve_copy(out, a);
    for (unsigned i = LS_CURVE_BITS - 1; i-- > 0;) {
        ls_curve_modsqr(out, out);
        if (ls_curve_bit(ls_curve_p_minus_2, i)) {
            ls_curve_modmul(out, out, a);
        }
    }
}
