/* Key pairs for ECDH and ECDSA. */
#include "ls_call.h"
#include "ls_curve_secret.h"

/* Draws the private key into `drawn` if there is a generator, and otherwise reads it from `priv`. */
static LS_NOINLINE ls_status derive(ls_curve_secret *secret, uint8_t *pub, const uint8_t *priv, uint8_t *drawn,
                                    const ls_rng *rng) {
    const ls_status status = rng ? ls_curve_draw_key(secret, drawn, rng) : ls_curve_read_key(secret, priv);
    if (status == LS_OK) {
        ls_curve_multiply_base(secret);
        ls_curve_export(pub, secret->work.slots);
    }
    return status;
}

ls_status ls_curve_keygen(uint8_t priv[LS_CURVE_ORDER_BYTES], uint8_t pub[LS_CURVE_UNCOMPRESSED_BYTES],
                          const ls_rng *rng) {
    ls_curve_secret secret;
    const ls_status status = priv && pub && ls_is_rng(rng) ? derive(&secret, pub, NULL, priv, rng) : LS_ERR_NULL;
    LS_FORGET(secret);
    return ls_outcome(ls_outcome(status, priv, LS_CURVE_ORDER_BYTES), pub, LS_CURVE_UNCOMPRESSED_BYTES);
}

ls_status ls_curve_public_key(uint8_t pub[LS_CURVE_UNCOMPRESSED_BYTES], const uint8_t priv[LS_CURVE_ORDER_BYTES]) {
    ls_curve_secret secret;
    const ls_status status = priv && pub ? derive(&secret, pub, priv, NULL, NULL) : LS_ERR_NULL;
    LS_FORGET(secret);
    return ls_outcome(status, pub, LS_CURVE_UNCOMPRESSED_BYTES);
}
