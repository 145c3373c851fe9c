/* The full check of a public key. Modulo a safe prime, only 1 and p - 1 have a small order, so its range is enough. */
#include "ls_group.h"

ls_status ls_group_check_public_key(LS_GROUP_GIVEN const uint8_t *pub, size_t pub_len) {
    ls_group_p_modulus modulus;
    ls_group_p_number power;
    ls_group_p_number scratch;
    LS_GROUP_LOCATE(blob);
    if (!blob || !pub) {
        return LS_ERR_NULL;
    }
    if (pub_len != LS_GROUP_MODULUS_BYTES) {
        return LS_ERR_LENGTH;
    }
    if (!ls_group_open(modulus, power, blob, scratch)) {
        return LS_ERR_KEY;
    }
#if LS_GROUP_HAS_SAFE_PRIME
    ls_decode(power, LS_GROUP_P_LIMBS, pub, LS_GROUP_MODULUS_BYTES);
    return ls_group_is_in_range(power, modulus, scratch) ? LS_OK : LS_ERR_RANGE;
#else
    ls_group_p_term term;
    if (!ls_group_find_order(&term.exponent, blob)) {
        return LS_ERR_KEY;
    }
    if (!ls_group_read_element(term.powers, pub, modulus, power, scratch)) {
        return LS_ERR_RANGE;
    }
    return ls_group_power_is_one(&term, modulus, power) ? LS_OK : LS_ERR_POINT;
#endif
}
