/* Limbsmith's counter mode. One of the _SYMBOL macros below is defined, and is the name of the context's type. */
#include "stream.h"

#if defined(AES_CTR_SYMBOL)
#define STEM AES_CTR_SYMBOL
#elif defined(CAMELLIA_CTR_SYMBOL)
#define STEM CAMELLIA_CTR_SYMBOL
#else
#define STEM ls_aes_ctr
#endif
#define JOINED(stem, ending) stem##ending
#define FUNCTION(stem, ending) JOINED(stem, ending)

/* More than any context. */
static _Alignas(CACHE_LINE) uint8_t context[STREAM_BYTES];

int FUNCTION(STEM, _init)(void *ctx, const uint8_t *key, size_t key_len, const uint8_t *counter);
int FUNCTION(STEM, _xor)(void *ctx, uint8_t *out, const uint8_t *in, size_t len);

const char *contestant_version(void) {
    return "";
}

static int start(const struct work *work) {
    return FUNCTION(STEM, _init)(context, work->a, work->size, work->b) == 0;
}

static int encrypt_next(uint8_t *out, const uint8_t *in) {
    return FUNCTION(STEM, _xor)(context, out, in, STREAM_BYTES) == 0;
}
