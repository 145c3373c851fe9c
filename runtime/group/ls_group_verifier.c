#include "ls_group_verifier.h"

ls_status ls_group_combine(ls_group_combiner *work, const ls_blob *blob, const ls_limb *a, const uint8_t *pub,
                           const ls_limb *b) {
    ls_limb *const generator = work->terms[0].powers;
    if (!ls_group_open(work->modulus, work->power, blob, generator)) {
        return LS_ERR_KEY;
    }
#if !LS_GROUP_IS_NAMED
    /* With g = 1 anyone could sign, and a handle need not have come from loading. */
    if (!ls_group_read_generator(generator, blob) ||
        !ls_group_is_in_range(generator, work->modulus, work->terms[1].powers)) {
        return LS_ERR_KEY;
    }
#endif
    if (!ls_group_read_element(work->terms[1].powers, pub, work->modulus, work->power, generator)) {
        return LS_ERR_RANGE;
    }
    if (!ls_group_read_generator(generator, blob)) {
        return LS_ERR_KEY;
    }
    ls_group_p_modmul(generator, generator, work->power, work->modulus);
    for (unsigned i = 0; i < 2; i++) {
        ls_encode(work->exponents[i], LS_GROUP_ORDER_BYTES, i ? b : a);
        ls_span_of(&work->terms[i].exponent, work->blobs + i, work->exponents[i], LS_GROUP_ORDER_BYTES);
    }
    if (!ls_group_p_powers_publicly(work->power, work->terms, 2, work->modulus)) {
        return LS_ERR_SIGNATURE;
    }
    ls_group_p_unscale(work->power, work->modulus, generator);
    ls_encode(ls_group_combined(work), LS_GROUP_MODULUS_BYTES, work->power);
    return LS_OK;
}
