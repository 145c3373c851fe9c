#include "ls_group_base.h"

#ifdef LS_GROUP_P_WINDOW
int ls_group_raise_by_windows(ls_group_power *work, const ls_blob *blob, const uint8_t *exponent, size_t length,
                              ls_limb *table) {
    if (!ls_group_open(work->modulus, table, blob, work->power) || !ls_group_read_generator(work->power, blob) ||
        !ls_group_is_in_range(work->power, work->modulus, table + LS_GROUP_P_LIMBS)) {
        return 0;
    }
    ls_span_of(&work->exponent, &work->blob, exponent, length);
    ls_group_p_modmul(work->power, work->power, table, work->modulus);
    ls_group_p_power(work->power, &work->exponent, work->modulus, table);
    ls_group_p_unscale(work->power, work->modulus, table);
    return 1;
}
#endif

int ls_group_raise_base(ls_group_power *work, const ls_blob *blob, const uint8_t *exponent, size_t length,
                        ls_limb *table) {
#if LS_GROUP_IS_NAMED
    if (!ls_group_open(work->modulus, table, blob, work->power)) {
        return 0;
    }
    ls_span_of(&work->exponent, &work->blob, exponent, length);
    ls_group_p_power_of_base(work->power, &work->exponent, work->modulus, table);
    ls_group_p_unscale(work->power, work->modulus, table);
    return 1;
#else
    return ls_group_raise_by_windows(work, blob, exponent, length, table);
#endif
}
