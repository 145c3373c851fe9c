#include "limbsmith.h"
#include "ls_curve_field.h"
#include "ls_curve_point.h"
#include "ls_wipe.h"

/* SEC 1, 2.3.3: a tag, then x and y. */
#define UNCOMPRESSED_TAG 0x04
#define POINT_BYTES (1 + 2 * LS_CURVE_BYTES)

/* The branches here reveal only the status. */
static ls_status multiply_by_key(ls_curve_workspace *work, const uint8_t *priv) {
    if (!ls_curve_import_point(work)) {
        return LS_ERR_POINT;
    }
    ls_curve_decode(work->scalar, priv);
    if (ls_curve_compare(work->scalar, ls_curve_zero) == 0 || ls_curve_compare(work->scalar, ls_curve_n) >= 0) {
        return LS_ERR_PRIVATE_KEY;
    }
    ls_curve_multiply(work);
    return LS_OK;
}

static LS_NOINLINE ls_status derive_public_key(ls_curve_workspace *work, uint8_t *pub, const uint8_t *priv) {
    if (!pub || !priv) {
        return LS_ERR_NULL;
    }
    ls_curve_copy(work->point.x, ls_curve_gx);
    ls_curve_copy(work->point.y, ls_curve_gy);
    const ls_status status = multiply_by_key(work, priv);
    if (status == LS_OK) {
        pub[0] = UNCOMPRESSED_TAG;
        ls_curve_encode(pub + 1, work->point.x);
        ls_curve_encode(pub + 1 + LS_CURVE_BYTES, work->point.y);
    }
    return status;
}

static LS_NOINLINE ls_status derive_secret(ls_curve_workspace *work, uint8_t *secret, const uint8_t *priv,
                                           const uint8_t *peer, size_t peer_len) {
    if (!secret || !priv || !peer) {
        return LS_ERR_NULL;
    }
    if (peer_len != POINT_BYTES) {
        return LS_ERR_LENGTH;
    }
    if (peer[0] != UNCOMPRESSED_TAG) {
        return LS_ERR_POINT;
    }
    ls_curve_decode(work->point.x, peer + 1);
    ls_curve_decode(work->point.y, peer + 1 + LS_CURVE_BYTES);
    const ls_status status = multiply_by_key(work, priv);
    if (status == LS_OK) {
        ls_curve_encode(secret, work->point.x);
    }
    return status;
}

static void clean_up(ls_curve_workspace *work, ls_status status, uint8_t *output, size_t output_len) {
    if (status != LS_OK && output) {
        ls_wipe(output, output_len);
    }
    ls_wipe(work, sizeof *work);
}

ls_status ls_curve_public_key(uint8_t pub[POINT_BYTES], const uint8_t priv[LS_CURVE_BYTES]) {
    ls_curve_workspace work;
    const ls_status status = derive_public_key(&work, pub, priv);
    ls_wipe_stack();
    clean_up(&work, status, pub, POINT_BYTES);
    return status;
}

ls_status ls_curve_ecdh(uint8_t secret[LS_CURVE_BYTES], const uint8_t priv[LS_CURVE_BYTES], const uint8_t *peer,
                        size_t peer_len) {
    ls_curve_workspace work;
    const ls_status status = derive_secret(&work, secret, priv, peer, peer_len);
    ls_wipe_stack();
    clean_up(&work, status, secret, LS_CURVE_BYTES);
    return status;
}
