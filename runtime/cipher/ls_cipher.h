/* What a cipher's blocks and its counter mode share. An engine is a set of kernels, numbered from 1. */
#ifndef LS_CIPHER_H
#define LS_CIPHER_H

#include "limbsmith.h"
#include "ls_cipher_engines.h"
#include "ls_memory.h"

#define LS_CIPHER_BLOCK 16U
/* The state opens with the counter block. This word follows it. */
#define LS_CIPHER_ROUNDS_WORD 4U

/* The widest piece of memory that the core moves at once, and whether it may lie at any address. */
#if defined(__GNUC__) && defined(__SSE2__)
typedef uint32_t ls_cipher_word __attribute__((vector_size(16), may_alias, aligned(1)));
#define LS_CIPHER_WORDS_LIE_ANYWHERE 1
#elif defined(__GNUC__) && (defined(__i386__) || defined(__ARM_FEATURE_UNALIGNED))
typedef uint32_t ls_cipher_word __attribute__((may_alias, aligned(1)));
#define LS_CIPHER_WORDS_LIE_ANYWHERE 1
#elif defined(__GNUC__)
typedef uint32_t ls_cipher_word __attribute__((may_alias));
#define LS_CIPHER_WORDS_LIE_ANYWHERE 0
#else
typedef uint32_t ls_cipher_word;
#define LS_CIPHER_WORDS_LIE_ANYWHERE 0
#endif

/* Room for the frame of one C function above a kernel. */
#if !defined(__OPTIMIZE__)
#define LS_CIPHER_FRAME_BYTES (48 * sizeof(void *))
#elif defined(__AVR__) || defined(__thumb__)
#define LS_CIPHER_FRAME_BYTES (16 * sizeof(void *))
#elif defined(__x86_64__)
#define LS_CIPHER_FRAME_BYTES (12 * sizeof(void *))
#else
#define LS_CIPHER_FRAME_BYTES (24 * sizeof(void *))
#endif

/* Defines a function that zeroes this much of what its caller's callees left on the stack. On Cortex-M0, gcc makes part
 * of a frame of about 512 bytes by pushing scratch registers, which may hold secrets. */
#define LS_CIPHER_STACK_WIPER(name, bytes)                                                                             \
    static LS_NOINLINE void name(void) {                                                                               \
        ls_cipher_word                                                                                                 \
            area[((bytes) > 480 && (bytes) < 544 ? 544 : ((bytes) + 15) / 16 * 16) / sizeof(ls_cipher_word)];          \
        ls_cipher_clear(area, sizeof area);                                                                            \
    }

/* Zeroes a multiple of 16 bytes, above 0, in a way that the compiler must keep. */
static inline void ls_cipher_clear(void *words, size_t size) {
    const ls_cipher_word zero = {0};
    volatile ls_cipher_word *word = (volatile ls_cipher_word *)words;
    const volatile ls_cipher_word *const end = word + size / sizeof zero;
    do {
        *word++ = zero;
        if (sizeof zero < LS_CIPHER_BLOCK) {
            *word++ = zero;
            *word++ = zero;
            *word++ = zero;
        }
    } while (word != end);
}

/* The state's bytes are numbered as a little-endian machine holds them. The compiler folds the test. */
static inline uint8_t *ls_cipher_byte(uint32_t *state, unsigned index) {
    const uint32_t one = 1;
    return (uint8_t *)state + (*(const uint8_t *)&one ? index : index ^ 3U);
}

static inline int ls_cipher_is_engine(unsigned engine) {
    return engine - 1U < LS_CIPHER_ENGINES;
}

static inline int ls_cipher_is_aligned(unsigned engine, const uint8_t *out, const uint8_t *in) {
    (void)engine;
    return !(((uintptr_t)out | (uintptr_t)in) & (LS_CIPHER_DATA_ALIGNMENT(engine) - 1U));
}

/* Whether they share some bytes and not others, which no kernel allows. */
static inline int ls_cipher_overlap(const uint8_t *out, const uint8_t *in, size_t len) {
    return out != in && ((uintptr_t)out - (uintptr_t)in < len || (uintptr_t)in - (uintptr_t)out < len);
}

/* Writes the standard round keys into the state, and their number of rounds. The key has 16, 24 or 32 bytes. */
void ls_cipher_schedule(unsigned engine, uint32_t *state, const uint8_t *key, unsigned key_len);

/* Picks an engine, and gives it the key. */
ls_status ls_cipher_set_key(ls_cipher *ctx, const uint8_t *key, size_t key_len);

#endif
