/* The private operation, one prime at a time. Exponents are read from the blob, and what must outlast an exponentiation
 * waits in the output: q's half of it comes first. */
#include "ls_rsa_core.h"

int ls_rsa_find_half(ls_span *span, const ls_blob *blob, unsigned field) {
    return ls_blob_find(span, blob, field, LS_BLOB_VALUE, 0) && span->length == HALF_BYTES;
}

int ls_rsa_read_half(ls_limb *out, const ls_blob *blob, unsigned field) {
    ls_span span;
    return ls_rsa_find_half(&span, blob, field) && ls_span_decode(out, HALF_LIMBS, &span);
}

void ls_rsa_reduce(ls_limb *a, const ls_limb *prime, ls_limb *scratch) {
    for (unsigned multiples = 2U << ls_rsa_half_spare_bits(prime); --multiples;) {
        ls_rsa_half_subtract_if_able(a, prime, scratch);
    }
}

static int open_prime(ls_rsa_half_work *work, const ls_blob *blob, unsigned field) {
    return ls_rsa_half_open_whole(work->modulus, work->scratch.number[0], blob, field, work->scratch.number[1]);
}

/* The work's value = `in` modulo the prime, scaled. The other prime fits half of n, so the top half is below this one.
 */
static void read_input(ls_rsa_half_work *work, const uint8_t *in) {
    const ls_limb *const r_squared = work->scratch.number[0];
    ls_limb *const low = work->scratch.number[1];
    unsigned shift = LS_RSA_HALF_BITS;
    ls_decode(work->value, HALF_LIMBS, in, HALF_BYTES);
#if LS_RSA_HALF_R_BITS
    for (; shift >= LS_RSA_HALF_R_BITS; shift -= LS_RSA_HALF_R_BITS) {
        ls_rsa_half_modmul(work->value, work->value, r_squared, work->modulus);
        LS_PROGRESS();
    }
#endif
    for (; shift; shift--) {
        ls_rsa_half_modadd(work->value, work->value, work->value, work->modulus);
    }
    ls_decode(low, HALF_LIMBS, in + HALF_BYTES, HALF_BYTES);
    ls_rsa_reduce(low, work->modulus, work->scratch.number[2]);
    ls_rsa_half_modadd(work->value, work->value, low, work->modulus);
    ls_rsa_half_modmul(work->value, work->value, r_squared, work->modulus);
    LS_PROGRESS();
}

/* An exponent, which is odd, less one. */
typedef struct {
    ls_blob blob;
    const ls_blob *source;
    size_t end;
} even_exponent;

static void read_even(uint8_t *out, const ls_blob *blob, size_t offset, size_t len) {
    const even_exponent *const even = (const even_exponent *)(const void *)blob;
    even->source->read(out, even->source, offset, len);
    if (offset + len == even->end) {
        out[len - 1] &= 0xfeU;
    }
}

/* Blinding without an inversion: if x = c r^(e - 1) and y = x r, then y^(d - 1) x = c^d r^(ed - 1), which is c^d.
 * This makes the value y, and replaces the random bytes with x. */
static LS_NOINLINE int blind(ls_rsa_half_work *work, const ls_blob *blob, uint8_t *parked) {
    ls_limb *const r = work->scratch.number[1];
    ls_limb *const factor = work->scratch.number[2];
    /* One byte shorter than the prime and odd, it is in range whatever was drawn. */
    ls_decode(r, HALF_LIMBS, parked + 1, HALF_BYTES - 1);
    r[0] |= 1U;
    if (!ls_rsa_half_power_below_e(factor, r, blob, work->modulus)) {
        return 0;
    }
    ls_rsa_half_modmul(work->value, work->value, factor, work->modulus);
    LS_PROGRESS();
    ls_encode(parked, HALF_BYTES, work->value);
    ls_rsa_half_modmul(work->value, work->value, r, work->modulus);
    LS_PROGRESS();
    return 1;
}

/* The work's value = in^d modulo the prime. `parked` is null, or random bytes that it overwrites. */
static int raise_modulo(ls_rsa_half_work *work, const ls_blob *blob, unsigned prime, const uint8_t *in,
                        uint8_t *parked) {
    ls_limb *const spare = work->scratch.number[0];
    even_exponent even;
    ls_span exponent;
    if (!open_prime(work, blob, prime) ||
        !ls_rsa_find_half(&exponent, blob, prime == LS_BLOB_P ? LS_BLOB_DP : LS_BLOB_DQ)) {
        return 0;
    }
    read_input(work, in);
    if (parked) {
        if (!blind(work, blob, parked)) {
            return 0;
        }
        even.blob.read = read_even;
        even.source = blob;
        even.end = exponent.offset + HALF_BYTES;
        exponent.blob = &even.blob;
    }
    ls_rsa_half_power(work->value, &exponent, work->modulus, work->scratch.table);
    if (parked) {
        ls_decode(spare, HALF_LIMBS, parked, HALF_BYTES);
        ls_rsa_half_modmul(work->value, work->value, spare, work->modulus);
        LS_PROGRESS();
    }
    ls_rsa_half_unscale(work->value, work->modulus, spare);
    LS_PROGRESS();
    return 1;
}

/* Garner's formula, m_q + q ((m_p - m_q) / q mod p), for m_p in the work and m_q at the start of `out`. */
static LS_NOINLINE int recombine(ls_rsa_half_work *work, const ls_blob *blob, uint8_t *out) {
    ls_limb *const r_squared = work->scratch.number[0];
    ls_limb *const operand = work->scratch.number[1];
    ls_limb *const product = work->scratch.pair[1];
    if (!open_prime(work, blob, LS_BLOB_P)) {
        return 0;
    }
    ls_decode(operand, HALF_LIMBS, out, HALF_BYTES);
    ls_rsa_reduce(operand, work->modulus, product);
    ls_rsa_half_modsub(work->value, work->value, operand, work->modulus);
    ls_rsa_half_modmul(work->value, work->value, r_squared, work->modulus);
    LS_PROGRESS();
    if (!ls_rsa_read_half(operand, blob, LS_BLOB_Q_INVERSE)) {
        return 0;
    }
    ls_rsa_half_modmul(work->value, work->value, operand, work->modulus);
    LS_PROGRESS();
    if (!ls_rsa_read_half(operand, blob, LS_BLOB_Q)) {
        return 0;
    }
    ls_rsa_half_mul(product, work->value, operand);
    ls_decode(operand, HALF_LIMBS, out, HALF_BYTES);
    ls_rsa_half_set(operand, (ls_limb)ls_rsa_half_add(product, product, operand));
    (void)ls_rsa_half_add(product + HALF_LIMBS, product + HALF_LIMBS, operand);
    ls_encode(out, BYTES, product);
    return 1;
}

LS_NOINLINE int ls_rsa_by_primes(uint8_t *out, const ls_blob *blob, const uint8_t *in, int blinded) {
    ls_rsa_half_work work;
    if (!ls_rsa_is_key(blob, LS_BLOB_RSA_PRIVATE) || !raise_modulo(&work, blob, LS_BLOB_Q, in, blinded ? out : NULL)) {
        return 0;
    }
    ls_encode(out, HALF_BYTES, work.value);
    return raise_modulo(&work, blob, LS_BLOB_P, in, blinded ? out + HALF_BYTES : NULL) && recombine(&work, blob, out);
}

ls_status ls_rsa_crt(uint8_t *out, const ls_rsa_private *key, const uint8_t *in) {
    ls_status status = LS_ERR_NULL;
    if (out && key && in) {
        status = ls_rsa_by_primes(out, &key->blob, in, 0) ? LS_OK : LS_ERR_KEY;
    }
    return ls_outcome(status, out, BYTES);
}
