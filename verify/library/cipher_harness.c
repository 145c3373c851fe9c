/* Lets the checks see into a cipher's context, and make calls that an emulator's arguments cannot express.
 * firmware.py uses one of the two macros for each mode. cipher_client.py is the other end. */
#include <stddef.h>
#include <stdint.h>

enum { CONTEXT_BYTES, POINTER_BYTES, WIDE_ALIGNMENT, STACK_BYTES, ENGINE, PAYBACK, HAS_TABLE };

typedef struct {
    uint8_t narrow;
    uint64_t wide;
} limbsmith_harness_padded;

#define SHARED_FACTS(stem, STEM)                                                                                       \
    case CONTEXT_BYTES:                                                                                                \
        return sizeof(stem);                                                                                           \
    case POINTER_BYTES:                                                                                                \
        return sizeof(void *);                                                                                         \
    case WIDE_ALIGNMENT:                                                                                               \
        return offsetof(limbsmith_harness_padded, wide);                                                               \
    case STACK_BYTES:                                                                                                  \
        return STEM##_STACK(1) + 4 * STEM##_FRAME_BYTES;                                                               \
    case ENGINE:                                                                                                       \
        return ctx->engine;

/* An emulator that runs both byte orders compares their results, so it needs one. */
#define WIPE(name, stem)                                                                                               \
    ls_status name##_wipe(stem *ctx) {                                                                                 \
        stem##_wipe(ctx);                                                                                              \
        return LS_OK;                                                                                                  \
    }

#define BLOCK_HARNESS(name, stem, STEM)                                                                                \
    WIPE(name, stem)                                                                                                   \
    size_t name##_fact(const stem *ctx, int fact) {                                                                    \
        switch (fact) { SHARED_FACTS(stem, STEM) }                                                                     \
        return 0;                                                                                                      \
    }                                                                                                                  \
    ls_status name##_within(const stem *ctx, uint8_t *buffer, size_t out, size_t in, size_t steps, int decrypts) {     \
        ls_status status = LS_OK;                                                                                      \
        while (steps-- && status == LS_OK) {                                                                           \
            status = decrypts ? stem##_decrypt(ctx, buffer + out, buffer + in)                                         \
                              : stem##_encrypt(ctx, buffer + out, buffer + in);                                        \
        }                                                                                                              \
        return status;                                                                                                 \
    }

#define STREAM_HARNESS(name, stem, STEM)                                                                               \
    WIPE(name, stem)                                                                                                   \
    size_t name##_fact(const stem *ctx, int fact) {                                                                    \
        switch (fact) {                                                                                                \
            SHARED_FACTS(stem, STEM)                                                                                   \
        case PAYBACK:                                                                                                  \
            return STEM##_PAYBACK(ctx->engine);                                                                        \
        case HAS_TABLE:                                                                                                \
            return ctx->has_table;                                                                                     \
        }                                                                                                              \
        return 0;                                                                                                      \
    }                                                                                                                  \
    ls_status name##_within(stem *ctx, uint8_t *buffer, size_t out, size_t in, size_t len) {                           \
        return stem##_xor(ctx, buffer + out, buffer + in, len);                                                        \
    }
