#include "ls_der.h"
#include "ls_group.h"

#define SIGNATURE_BYTES ((size_t)2 * LS_GROUP_ORDER_BYTES)

ls_status ls_group_dsa_to_der(uint8_t der[LS_GROUP_DER_BYTES], size_t *der_len, const uint8_t sig[SIGNATURE_BYTES]) {
    /* The output may overlap the input. */
    uint8_t copy[SIGNATURE_BYTES];
    if (!der || !der_len || !sig) {
        return ls_outcome(ls_outcome(LS_ERR_NULL, der_len, sizeof *der_len), der, LS_GROUP_DER_BYTES);
    }
    ls_copy_bytes(copy, sig, sizeof copy);
    *der_len = ls_der_encode(der, copy, LS_GROUP_ORDER_BYTES);
    return LS_OK;
}
