/* See FIPS 186-4, section 4.7. */
#include "ls_group_verifier.h"

ls_status ls_group_dsa_verify(LS_GROUP_GIVEN const uint8_t *pub, size_t pub_len, const uint8_t *digest,
                              size_t digest_len, const uint8_t *sig, size_t sig_len) {
    union {
        ls_group_inverter inverter;
        ls_group_combiner combiner;
    } stage;
    ls_group_order order;
    ls_group_q_number r;
    ls_group_q_number s;
    ls_group_q_number e;
    LS_GROUP_LOCATE(blob);
    if (!blob || !pub || !digest || !sig) {
        return LS_ERR_NULL;
    }
    if (pub_len != LS_GROUP_MODULUS_BYTES || !digest_len || sig_len != (size_t)2 * LS_GROUP_ORDER_BYTES) {
        return LS_ERR_LENGTH;
    }
    if (!ls_group_open_order(&order, blob)) {
        return LS_ERR_KEY;
    }
    if (!ls_group_read_scalar(r, sig, &order) || !ls_group_read_scalar(s, sig + LS_GROUP_ORDER_BYTES, &order)) {
        return LS_ERR_SIGNATURE;
    }
    ls_group_leading_bits(e, digest, digest_len);
    ls_group_q_subtract_if_able(e, order.modulus, order.scratch);
    ls_group_invert(s, &order, &stage.inverter);
    ls_group_q_modmul(e, e, s, order.modulus);
    ls_group_q_modmul(s, r, s, order.modulus);
    const ls_status status = ls_group_combine(&stage.combiner, blob, e, pub, s);
    if (status != LS_OK) {
        return status;
    }
    ls_group_reduce(e, ls_group_combined(&stage.combiner), LS_GROUP_MODULUS_BYTES, &order);
    return ls_publicly_equal(e, r, LS_GROUP_Q_LIMBS) ? LS_OK : LS_ERR_SIGNATURE;
}
