#include "ls_cipher.h"

/* Camellia's schedule holds four values of 128 bits. */
#define SCHEDULE_BYTES 64U

LS_CIPHER_STACK_WIPER(wipe_stack, LS_CIPHER_SETUP_STACK + SCHEDULE_BYTES + 4 * LS_CIPHER_FRAME_BYTES)

static LS_NOINLINE ls_status expand(ls_cipher *ctx, const uint8_t *key, size_t key_len) {
    if (!ctx || !key) {
        return LS_ERR_NULL;
    }
    if (key_len != 16 && key_len != 24 && key_len != 32) {
        return LS_ERR_LENGTH;
    }
    const unsigned engine = ls_cipher_pick_engine();
    ls_cipher_schedule(engine, ctx->state, key, (unsigned)key_len);
    ls_cipher_call_arrange(engine, ctx->state);
    ctx->engine = (uint8_t)engine;
    return LS_OK;
}

ls_status ls_cipher_set_key(ls_cipher *ctx, const uint8_t *key, size_t key_len) {
    const ls_status status = expand(ctx, key, key_len);
    wipe_stack();
    if (status != LS_OK) {
        ls_cipher_wipe(ctx);
    }
    return status;
}

void ls_cipher_wipe(ls_cipher *ctx) {
    if (ctx) {
        const size_t whole = sizeof *ctx / LS_CIPHER_BLOCK * LS_CIPHER_BLOCK;
        ls_cipher_clear(ctx, whole);
        ls_wipe((uint8_t *)ctx + whole, sizeof *ctx - whole);
    }
}
