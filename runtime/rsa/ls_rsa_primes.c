/* The private operation, one prime at a time. Exponents are read from the blob, and what must outlast an exponentiation
 * waits in the output, which has a half for each prime. */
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
 * This makes the value y, and parks x. */
static LS_NOINLINE ls_status blind(ls_rsa_half_work *work, const ls_blob *blob, uint8_t *parked, const ls_rng *rng) {
    ls_limb *const r = work->scratch.number[1];
    ls_limb *const factor = work->scratch.number[2];
    /* One byte shorter than the prime and odd, it is in range whatever is drawn. */
    if (rng->fill(rng->state, parked, HALF_BYTES - 1)) {
        return LS_ERR_RNG;
    }
    ls_decode(r, HALF_LIMBS, parked, HALF_BYTES - 1);
    r[0] |= 1U;
    if (!ls_rsa_half_power_below_e(factor, r, blob, work->modulus)) {
        return LS_ERR_KEY;
    }
    ls_rsa_half_modmul(work->value, work->value, factor, work->modulus);
    LS_PROGRESS();
    ls_encode(parked, HALF_BYTES, work->value);
    ls_rsa_half_modmul(work->value, work->value, r, work->modulus);
    LS_PROGRESS();
    return LS_OK;
}

/* Raises the work's value to an exponent of the key, and unscales it. The prime must have just been opened. */
static ls_status raise_to(ls_rsa_half_work *work, const ls_blob *blob, unsigned field, uint8_t *parked,
                          const ls_rng *rng) {
    ls_limb *const spare = work->scratch.number[0];
    even_exponent even;
    ls_span exponent;
    if (!ls_rsa_find_half(&exponent, blob, field)) {
        return LS_ERR_KEY;
    }
    if (rng) {
        const ls_status status = blind(work, blob, parked, rng);
        if (status != LS_OK) {
            return status;
        }
        even.blob.read = read_even;
        even.source = blob;
        even.end = exponent.offset + HALF_BYTES;
        exponent.blob = &even.blob;
    }
    ls_rsa_half_power(work->value, &exponent, work->modulus, work->scratch.table);
    if (rng) {
        ls_decode(spare, HALF_LIMBS, parked, HALF_BYTES);
        ls_rsa_half_modmul(work->value, work->value, spare, work->modulus);
        LS_PROGRESS();
    }
    ls_rsa_half_unscale(work->value, work->modulus, spare);
    LS_PROGRESS();
    return LS_OK;
}

/* Opens q with the input modulo q as the value, and parks the input modulo p. Only then is the output written. */
static int split(ls_rsa_half_work *work, const ls_blob *blob, const uint8_t *in, uint8_t *parked) {
    ls_limb *const modulo_p = work->scratch.number[3];
    if (!open_prime(work, blob, LS_BLOB_P)) {
        return 0;
    }
    read_input(work, in);
    ls_copy(modulo_p, work->value, HALF_LIMBS);
    if (!open_prime(work, blob, LS_BLOB_Q)) {
        return 0;
    }
    read_input(work, in);
    ls_encode(parked, HALF_BYTES, modulo_p);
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

LS_NOINLINE ls_status ls_rsa_by_primes(uint8_t *out, const ls_blob *blob, const uint8_t *in, const ls_rng *rng) {
    ls_rsa_half_work work;
    uint8_t *const of_p = out + HALF_BYTES;
    if (!ls_rsa_is_key(blob, LS_BLOB_RSA_PRIVATE) || !split(&work, blob, in, of_p)) {
        return LS_ERR_KEY;
    }
    ls_status status = raise_to(&work, blob, LS_BLOB_DQ, out, rng);
    if (status != LS_OK) {
        return status;
    }
    ls_encode(out, HALF_BYTES, work.value);
    ls_decode(work.value, HALF_LIMBS, of_p, HALF_BYTES);
    status = open_prime(&work, blob, LS_BLOB_P) ? raise_to(&work, blob, LS_BLOB_DP, of_p, rng) : LS_ERR_KEY;
    return status == LS_OK && !recombine(&work, blob, out) ? LS_ERR_KEY : status;
}

ls_status ls_rsa_crt(uint8_t *out, const ls_rsa_private *key, const uint8_t *in) {
    return ls_outcome(out && key && in ? ls_rsa_by_primes(out, &key->blob, in, NULL) : LS_ERR_NULL, out, BYTES);
}
