#include "ls_call.h"
#include "ls_curve_point.h"
#include "ls_der.h"

#define SIGNATURE_BYTES (LS_CURVE_ORDER_BYTES + LS_CURVE_ORDER_BYTES)

ls_status ls_curve_ecdsa_from_der(uint8_t sig[SIGNATURE_BYTES], const uint8_t *der, size_t der_len) {
    /* The output may overlap the input. */
    uint8_t decoded[SIGNATURE_BYTES];
    if (!sig || !der) {
        return ls_outcome(LS_ERR_NULL, sig, sizeof decoded);
    }
    if (!ls_der_decode(decoded, LS_CURVE_ORDER_BYTES, der, der_len)) {
        return ls_outcome(LS_ERR_ENCODING, sig, sizeof decoded);
    }
    ls_copy_bytes(sig, decoded, sizeof decoded);
    return LS_OK;
}
