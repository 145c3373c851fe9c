/* Single blocks, in both directions. */
#include "ls_call.h"
#include "ls_cipher.h"

#define BLOCK LS_CIPHER_BLOCK

#define WIPER(engine) LS_CIPHER_STACK_WIPER(wipe_stack##engine, LS_CIPHER_STACK(engine) + BLOCK + LS_CIPHER_FRAME_BYTES)
LS_CIPHER_EACH_ENGINE(WIPER)
#define WIPE_IF(number)                                                                                                \
    if (ctx->engine == (number)) {                                                                                     \
        wipe_stack##number();                                                                                          \
    }

ls_status ls_cipher_init(ls_cipher *ctx, const uint8_t *key, size_t key_len) {
    return ls_cipher_set_key(ctx, key, key_len);
}

/* Each direction has functions of its own, so that a program links only the kernel and the tables that it calls. */
#define DIRECTION(name, worker, kernel)                                                                                \
    static LS_NOINLINE ls_status worker(const ls_cipher *ctx, uint8_t *out, const uint8_t *in) {                       \
        if (!ctx || !out || !in) {                                                                                     \
            return LS_ERR_NULL;                                                                                        \
        }                                                                                                              \
        const unsigned engine = ctx->engine;                                                                           \
        if (!ls_cipher_is_engine(engine)) {                                                                            \
            return LS_ERR_KEY;                                                                                         \
        }                                                                                                              \
        if (ls_cipher_is_aligned(engine, out, in) && !ls_cipher_overlap(out, in, BLOCK)) {                             \
            kernel(engine, ctx->state, out, in);                                                                       \
        } else {                                                                                                       \
            uint32_t words[BLOCK / 4];                                                                                 \
            ls_copy_bytes((uint8_t *)words, in, BLOCK);                                                                \
            kernel(engine, ctx->state, (uint8_t *)words, (uint8_t *)words);                                            \
            ls_copy_bytes(out, (uint8_t *)words, BLOCK);                                                               \
        }                                                                                                              \
        return LS_OK;                                                                                                  \
    }                                                                                                                  \
    ls_status name(const ls_cipher *ctx, uint8_t out[BLOCK], const uint8_t in[BLOCK]) {                                \
        const ls_status status = worker(ctx, out, in);                                                                 \
        if (status != LS_OK) {                                                                                         \
            return ls_outcome(status, out, BLOCK);                                                                     \
        }                                                                                                              \
        LS_CIPHER_EACH_ENGINE(WIPE_IF)                                                                                 \
        return LS_OK;                                                                                                  \
    }

DIRECTION(ls_cipher_encrypt, encrypt_block, ls_cipher_call_encrypt)
DIRECTION(ls_cipher_decrypt, decrypt_block, ls_cipher_call_decrypt)
