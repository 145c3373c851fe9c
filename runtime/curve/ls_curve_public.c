/* The public functions on public keys. */
#include "ls_call.h"
#include "ls_curve_point.h"

ls_status ls_curve_check_public_key(const uint8_t *pub, size_t pub_len) {
    ls_curve_work work;
    return pub ? ls_curve_import(&work, pub, pub_len) : LS_ERR_NULL;
}

ls_status ls_curve_compress(uint8_t out[LS_CURVE_COMPRESSED_BYTES], const uint8_t *pub, size_t pub_len) {
    ls_curve_work work;
    const ls_status status = out && pub ? ls_curve_import(&work, pub, pub_len) : LS_ERR_NULL;
    if (status == LS_OK) {
        ls_curve_unscale(work.slots);
        out[0] = (uint8_t)(LS_CURVE_COMPRESSED_TAG | ls_bit(work.slots + LS_CURVE_V, 0));
        ls_encode(out + 1, LS_CURVE_BYTES, work.slots + LS_CURVE_U);
    }
    return ls_outcome(status, out, LS_CURVE_COMPRESSED_BYTES);
}

ls_status ls_curve_decompress(uint8_t out[LS_CURVE_UNCOMPRESSED_BYTES], const uint8_t *pub, size_t pub_len) {
    ls_curve_work work;
    const ls_status status = out && pub ? ls_curve_import(&work, pub, pub_len) : LS_ERR_NULL;
    if (status == LS_OK) {
        ls_curve_export(out, work.slots);
    }
    return ls_outcome(status, out, LS_CURVE_UNCOMPRESSED_BYTES);
}
