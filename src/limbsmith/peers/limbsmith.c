/* Limbsmith. Exactly one of MUL_SYMBOL, SQR_SYMBOL and ECDH_SYMBOL names the function. */
#include "contestant.h"

#include <string.h>

#if defined(MUL_SYMBOL)
void MUL_SYMBOL(uint64_t *out, const uint64_t *a, const uint64_t *b);
#define CALL() (MUL_SYMBOL(out, a, b), 1)
#elif defined(SQR_SYMBOL)
void SQR_SYMBOL(uint64_t *out, const uint64_t *a);
#define CALL() (SQR_SYMBOL(out, a), 1)
#else
int ECDH_SYMBOL(uint8_t *secret, const uint8_t *priv, const uint8_t *peer, size_t peer_len);
#define CALL() (ECDH_SYMBOL((uint8_t *)out, work->a, work->b, P256_POINT_BYTES) == 0)
#endif

static uint64_t a[MOST_LIMBS], b[MOST_LIMBS], out[2 * MOST_LIMBS];

const char *contestant_version(void) {
    return "";
}

int contestant_prepare(const struct work *work) {
    copy_reversed(a, work->a, work->size);
    copy_reversed(b, work->b, work->size);
    return 1;
}

int contestant_run(const struct work *work, long calls) {
    int ok = 1;
    (void)work;
    while (calls--) {
        ok &= CALL();
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *result) {
    if (work->operation == P256_ECDH) {
        memcpy(result, out, P256_BYTES);
    } else {
        copy_reversed(result, out, result_size(work));
    }
    return 1;
}
