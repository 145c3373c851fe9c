/* Plain multi-precision C. BITS is the width of a limb, and each FAULT is a mistake that no proof may pass. */
#include <stdint.h>

#if BITS == 8
typedef uint8_t limb;
typedef uint16_t wide;
#elif BITS == 16
typedef uint16_t limb;
typedef uint32_t wide;
#elif BITS == 32
typedef uint32_t limb;
typedef uint64_t wide;
#else
typedef uint64_t limb;
typedef unsigned __int128 wide;
#endif

#ifdef __AVR__
#define CONSTANT const __flash
#else
#define CONSTANT const
#endif

#ifndef FAULT
#define FAULT 0
#endif

#ifndef LIMBS
#define LIMBS 4
#endif

static CONSTANT limb modulus[LIMBS] = {MODULUS};

unsigned add_wide(limb *out, const limb *a, const limb *b) {
    wide sum = 0;
    for (int i = 0; i < LIMBS; i++) {
        sum += (wide)a[i] + b[i];
        out[i] = (limb)sum;
        sum = FAULT && i == 2 ? 0 : sum >> BITS;
    }
    return (unsigned)sum;
}

unsigned add_compare(limb *out, const limb *a, const limb *b) {
    limb carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        limb first = a[i] + carry;
        limb sum = first + b[i];
        carry = (!FAULT && first < carry) | (sum < first);
        out[i] = sum;
    }
    return (unsigned)carry;
}

unsigned sub_wide(limb *out, const limb *a, const limb *b) {
    limb borrow = 0;
    for (int i = 0; i < LIMBS; i++) {
        wide difference = (wide)a[i] - b[i] - borrow;
        out[i] = (limb)difference;
        borrow = (limb)(difference >> (BITS - FAULT)) & 1;
    }
    return (unsigned)borrow;
}

unsigned sub_compare(limb *out, const limb *a, const limb *b) {
    limb borrow = 0;
    for (int i = 0; i < LIMBS; i++) {
        limb x = a[i], y = b[i], first = x - y;
        out[i] = first - borrow;
        borrow = (x < y) + (FAULT ? first <= borrow : first < borrow);
    }
    return (unsigned)borrow;
}

void mul_rows(limb *out, const limb *a, const limb *b) {
    for (int i = 0; i < LIMBS; i++) {
        limb carry = 0;
        for (int j = 0; j < LIMBS; j++) {
            wide sum = (wide)a[i] * b[j] + (i ? out[i + j] : 0) + carry;
            out[i + j] = (limb)sum;
            carry = (limb)(sum >> BITS);
        }
        out[i + LIMBS] = FAULT ? carry & (limb)~1 : carry;
    }
}

void mul_columns(limb *out, const limb *a, const limb *b) {
    wide sum = 0;
    for (int k = 0; k < 2 * LIMBS - 1; k++) {
        limb top = 0;
        for (int i = k < LIMBS ? 0 : k - LIMBS + 1; i <= k && i < LIMBS; i++) {
            wide product = (wide)a[i] * b[k - i];
            wide low = (wide)(limb)sum + (limb)product;
            wide high = (sum >> BITS) + (product >> BITS) + (low >> BITS);
            sum = (wide)(high << BITS) | (limb)low;
            top += FAULT && k == 1 ? 0 : (limb)(high >> BITS);
        }
        out[k] = (limb)sum;
        sum = sum >> BITS | (wide)top << BITS;
    }
    out[2 * LIMBS - 1] = (limb)sum;
}

#define ACCUMULATE(x, y)                                                                                               \
    do {                                                                                                               \
        wide product = (wide)(x) * (y);                                                                                \
        limb low = (limb)product, high = (limb)(product >> BITS);                                                      \
        c0 += low;                                                                                                     \
        high += c0 < low;                                                                                              \
        c1 += high;                                                                                                    \
        c2 += c1 < high;                                                                                               \
    } while (0)
#define EMIT(k) (out[k] = c0, c0 = c1, c1 = FAULT && k == 1 ? 0 : c2, c2 = 0)
#define TWICE(x, y)                                                                                                    \
    ACCUMULATE(x, y);                                                                                                  \
    ACCUMULATE(x, y)

void sqr_unrolled(limb *out, const limb *a) {
    limb c0 = 0, c1 = 0, c2 = 0;
    ACCUMULATE(a[0], a[0]);
    EMIT(0);
    TWICE(a[0], a[1]);
    EMIT(1);
    TWICE(a[0], a[2]);
    ACCUMULATE(a[1], a[1]);
    EMIT(2);
    TWICE(a[0], a[3]);
    TWICE(a[1], a[2]);
    EMIT(3);
    TWICE(a[1], a[3]);
    ACCUMULATE(a[2], a[2]);
    EMIT(4);
    TWICE(a[2], a[3]);
    EMIT(5);
    ACCUMULATE(a[3], a[3]);
    EMIT(6);
    out[7] = c0;
}

void select_masked(limb *out, const limb *a, const limb *b, unsigned pick_b) {
    limb mask = (limb)0 - (limb)((FAULT ? pick_b << 1 : pick_b | (0U - pick_b)) >> (8 * sizeof pick_b - 1));
    for (int i = 0; i < LIMBS; i++) {
        out[i] = a[i] ^ (mask & (a[i] ^ b[i]));
    }
}

/* out = value - N, unless that is negative. `top` is the value's limb above the others. */
static inline __attribute__((always_inline)) void reduce_once(limb *out, const limb *value, limb top) {
    limb less[LIMBS], borrow = 0;
    for (int i = 0; i < LIMBS; i++) {
        wide difference = (wide)value[i] - modulus[i] - borrow;
        less[i] = (limb)difference;
        borrow = (limb)(difference >> BITS) & 1;
    }
    limb keep = (limb)(((wide)(FAULT ? 0 : top) - borrow) >> BITS);
    for (int i = 0; i < LIMBS; i++) {
        out[i] = (value[i] & keep) | (less[i] & (limb)~keep);
    }
}

void modadd_select(limb *out, const limb *a, const limb *b) {
    limb sum[LIMBS], carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        wide total = (wide)a[i] + b[i] + carry;
        sum[i] = (limb)total;
        carry = (limb)(total >> BITS);
    }
    reduce_once(out, sum, carry);
}

void modsub_masked(limb *out, const limb *a, const limb *b) {
    limb borrow = 0, carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        wide difference = (wide)a[i] - b[i] - borrow;
        out[i] = (limb)difference;
        borrow = (limb)(difference >> BITS) & 1;
    }
    limb mask = (limb)0 - borrow;
    for (int i = 0; i < LIMBS; i++) {
        wide total = (wide)out[i] + (modulus[i] & mask) + carry;
        out[i] = (limb)total;
        carry = FAULT && i == 1 ? 0 : (limb)(total >> BITS);
    }
}

void montgomery(limb *out, const limb *a, const limb *b) {
    limb t[LIMBS], top = 0;
    for (int i = 0; i < LIMBS; i++) {
        limb carry = 0;
        for (int j = 0; j < LIMBS; j++) {
            wide sum = (wide)a[i] * b[j] + (i ? t[j] : 0) + carry;
            t[j] = (limb)sum;
            carry = (limb)(sum >> BITS);
        }
        wide upper = (wide)top + carry;
        limb quotient = (limb)((wide)t[0] * INVERSE);
        carry = (limb)(((wide)quotient * modulus[0] + t[0]) >> BITS);
        for (int j = 1; j < LIMBS; j++) {
            wide sum = (wide)quotient * modulus[j] + t[j] + carry;
            t[j - 1] = (limb)sum;
            carry = (limb)(sum >> BITS);
        }
        upper += carry;
        t[LIMBS - 1] = (limb)upper;
        top = (limb)(upper >> BITS);
    }
    reduce_once(out, t, top);
}
