/* The contestant's side of AES_CTR and CAMELLIA_CTR. A library includes this, and defines the two functions. */
#ifndef LIMBSMITH_STREAM_H
#define LIMBSMITH_STREAM_H

#include "contestant.h"

/* Enough that the answer comes from the code which a long stream runs. */
enum { CHECKED_CALLS = 4, CACHE_LINE = 64 };

/* These return 1 on success. */
static int start(const struct work *work);
static int encrypt_next(uint8_t *out, const uint8_t *in);

static _Alignas(CACHE_LINE) uint8_t plaintext[STREAM_BYTES], ciphertext[STREAM_BYTES];

int contestant_prepare(const struct work *work) {
    for (size_t index = 0; index < STREAM_BYTES; index++) {
        plaintext[index] = work->message[index % MESSAGE_BYTES];
    }
    return start(work);
}

int contestant_run(const struct work *work, long calls) {
    int ok = 1;
    (void)work;
    while (calls--) {
        ok &= encrypt_next(ciphertext, plaintext);
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *out) {
    return start(work) && contestant_run(work, CHECKED_CALLS - 1) && encrypt_next(out, plaintext);
}

#endif
