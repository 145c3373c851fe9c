/* What race.c asks of each library. One shared object wraps each, and does one piece of work in its lifetime. */
#ifndef LIMBSMITH_CONTESTANT_H
#define LIMBSMITH_CONTESTANT_H

#include <stddef.h>
#include <stdint.h>

enum operation { MUL, SQR, P256_ECDH };
enum { MOST_BYTES = 1024, MOST_LIMBS = MOST_BYTES / 8, P256_BYTES = 32, P256_POINT_BYTES = 65 };

/* Numbers are big-endian, and `a` is `size` bytes long.
 *
 * MUL, SQR: operands and product are in the library's own form, and converting them is not timed.
 * P256_ECDH: `a` is the private key, loaded once. `b` is a SEC 1 point, which every call must parse and check before it
 * writes the secret as bytes. */
struct work {
    enum operation operation;
    size_t size;
    uint8_t a[MOST_BYTES];
    uint8_t b[MOST_BYTES];
};

const char *contestant_version(void);
/* These return 1 on success. The work outlives the calls. */
int contestant_prepare(const struct work *work);
int contestant_run(const struct work *work, long calls);
int contestant_result(const struct work *work, uint8_t *out);

static inline size_t result_size(const struct work *work) {
    return work->operation == P256_ECDH ? P256_BYTES : 2 * work->size;
}

/* Between big-endian bytes and the limbs of a little-endian machine. */
static inline void copy_reversed(void *to, const void *from, size_t size) {
    for (size_t index = 0; index < size; index++) {
        ((uint8_t *)to)[index] = ((const uint8_t *)from)[size - 1 - index];
    }
}

#endif
