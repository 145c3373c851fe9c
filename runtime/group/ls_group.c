#include "ls_group.h"

static int find_odd(ls_span *span, const ls_blob *blob, unsigned field, unsigned bits) {
    return blob->read && ls_blob_kind(blob) == LS_BLOB_GROUP && ls_blob_find(span, blob, field, LS_BLOB_VALUE, 0) &&
           span->length == (bits + 7) / 8 && ls_span_bits(span, bits - 1, 8) == 1 && ls_span_bits(span, 0, 1);
}

int ls_group_find_modulus(ls_span *span, const ls_blob *blob) {
    return find_odd(span, blob, LS_BLOB_P, LS_GROUP_MODULUS_BITS);
}

int ls_group_find_order(ls_span *span, const ls_blob *blob) {
    return find_odd(span, blob, LS_BLOB_Q, LS_GROUP_ORDER_BITS);
}

int ls_group_open(ls_limb *modulus, ls_limb *r_squared, const ls_blob *blob, ls_limb *scratch) {
#if !LS_GROUP_IS_NAMED
    ls_span span;
    if (!ls_group_find_modulus(&span, blob)) {
        return 0;
    }
#endif
    return ls_group_p_open(modulus, r_squared, blob, LS_BLOB_P, scratch);
}

unsigned ls_group_is_in_range(const ls_limb *a, const ls_limb *modulus, ls_limb *scratch) {
    ls_group_p_set(scratch, 1);
    const unsigned is_above_one = ls_group_p_is_below(scratch, a, scratch);
    ls_copy(scratch, modulus, LS_GROUP_P_LIMBS);
    scratch[0] ^= 1U;
    return is_above_one & ls_group_p_is_below(a, scratch, scratch);
}

int ls_group_read_element(ls_limb *out, const uint8_t *bytes, const ls_limb *modulus, const ls_limb *r_squared,
                          ls_limb *scratch) {
    ls_decode(out, LS_GROUP_P_LIMBS, bytes, LS_GROUP_MODULUS_BYTES);
    if (!ls_group_is_in_range(out, modulus, scratch)) {
        return 0;
    }
    ls_group_p_modmul(out, out, r_squared, modulus);
    return 1;
}

int ls_group_read_generator(ls_limb *out, const ls_blob *blob) {
    ls_span span;
    return ls_blob_find(&span, blob, LS_BLOB_G, LS_BLOB_VALUE, 0) && ls_span_decode(out, LS_GROUP_P_LIMBS, &span);
}

#if !LS_GROUP_HAS_SAFE_PRIME
int ls_group_power_is_one(ls_group_p_term *term, const ls_limb *modulus, ls_limb *power) {
    if (!ls_group_p_powers_publicly(power, term, 1, modulus)) {
        return 1;
    }
    ls_group_p_unscale(power, modulus, term->powers);
    return power[0] == 1 && ls_publicly_zero(power + 1, LS_GROUP_P_LIMBS - 1);
}
#endif
