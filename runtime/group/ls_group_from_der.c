#include "ls_der.h"
#include "ls_group.h"

#define SIGNATURE_BYTES ((size_t)2 * LS_GROUP_ORDER_BYTES)

ls_status ls_group_dsa_from_der(uint8_t sig[SIGNATURE_BYTES], const uint8_t *der, size_t der_len) {
    /* The output may overlap the input. */
    uint8_t decoded[SIGNATURE_BYTES];
    if (!sig || !der) {
        return ls_outcome(LS_ERR_NULL, sig, sizeof decoded);
    }
    if (!ls_der_decode(decoded, LS_GROUP_ORDER_BYTES, der, der_len)) {
        return ls_outcome(LS_ERR_ENCODING, sig, sizeof decoded);
    }
    ls_copy_bytes(sig, decoded, sizeof decoded);
    return LS_OK;
}
