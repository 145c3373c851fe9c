/* Exponentiation modulo any odd number that fits. */
#include "ls_call.h"
#include "ls_modexp_ring.h"

#define BYTES LS_MODEXP_RING_BYTES
#define LIMBS LS_MODEXP_RING_LIMBS
/* So that a count of bits fits any size_t. */
#define MOST_EXPONENT_BYTES 4096U

/* out = the scaled base. */
static ls_status read_base(ls_limb *out, const uint8_t *base, size_t exponent_len, const ls_limb *modulus,
                           const ls_limb *r_squared, ls_limb *scratch) {
    if (exponent_len > MOST_EXPONENT_BYTES) {
        return LS_ERR_LENGTH;
    }
    ls_decode(out, LIMBS, base, BYTES);
    if (!LS_PUBLIC(ls_modexp_ring_is_below(out, modulus, scratch))) {
        return LS_ERR_RANGE;
    }
    ls_modexp_ring_modmul(out, out, r_squared, modulus);
    return LS_OK;
}

typedef struct {
    ls_modexp_ring_modulus modulus;
    ls_modexp_ring_number power;
    ls_limb table[LS_MODEXP_RING_TABLE_LIMBS];
} secret_power;

static LS_NOINLINE ls_status raise_secretly(secret_power *work, uint8_t *out, const uint8_t *base,
                                            const ls_span *exponent, const uint8_t *modulus) {
    ls_decode(work->modulus, LIMBS, modulus, BYTES);
    if (!ls_modexp_ring_prepare(work->modulus, work->table, work->power)) {
        return LS_ERR_RANGE;
    }
    const ls_status status =
        read_base(work->power, base, exponent->length, work->modulus, work->table, work->table + LIMBS);
    if (status == LS_OK) {
        ls_modexp_ring_power(work->power, exponent, work->modulus, work->table);
        ls_modexp_ring_unscale(work->power, work->modulus, work->table);
        ls_encode(out, BYTES, work->power);
    }
    return status;
}

ls_status ls_modexp(uint8_t out[BYTES], const uint8_t base[BYTES], const uint8_t *exponent, size_t exponent_len,
                    const uint8_t modulus[BYTES]) {
    secret_power work;
    ls_blob blob;
    ls_span span;
    ls_span_of(&span, &blob, exponent, exponent_len);
    const int is_whole = out && base && exponent && modulus;
    const ls_status status = is_whole ? raise_secretly(&work, out, base, &span, modulus) : LS_ERR_NULL;
    LS_FORGET(work);
    return ls_outcome(status, out, BYTES);
}

static ls_status raise_publicly(uint8_t *out, ls_modexp_ring_term *terms, const uint8_t *const *bases, unsigned count,
                                const uint8_t *modulus_bytes) {
    ls_modexp_ring_modulus modulus;
    ls_modexp_ring_number product;
    ls_modexp_ring_number scratch;
    ls_decode(modulus, LIMBS, modulus_bytes, BYTES);
    ls_status status = ls_modexp_ring_prepare(modulus, product, scratch) ? LS_OK : LS_ERR_RANGE;
    for (unsigned i = 0; i < count && status == LS_OK; i++) {
        status = read_base(terms[i].powers, bases[i], terms[i].exponent.length, modulus, product, scratch);
    }
    if (status != LS_OK) {
        return status;
    }
    if (ls_modexp_ring_powers_publicly(product, terms, count, modulus)) {
        ls_modexp_ring_unscale(product, modulus, scratch);
    } else {
        ls_modexp_ring_set(product, 1);
    }
    ls_encode(out, BYTES, product);
    return LS_OK;
}

ls_status ls_modexp_public(uint8_t out[BYTES], const uint8_t base[BYTES], const uint8_t *exponent, size_t exponent_len,
                           const uint8_t modulus[BYTES]) {
    ls_modexp_ring_term term;
    ls_blob blob;
    const uint8_t *const bases = base;
    ls_span_of(&term.exponent, &blob, exponent, exponent_len);
    const int is_whole = out && base && exponent && modulus;
    return ls_outcome(is_whole ? raise_publicly(out, &term, &bases, 1, modulus) : LS_ERR_NULL, out, BYTES);
}

ls_status ls_modexp_two_bases(uint8_t out[BYTES], const uint8_t a[BYTES], const uint8_t *x, size_t x_len,
                              const uint8_t b[BYTES], const uint8_t *y, size_t y_len, const uint8_t modulus[BYTES]) {
    ls_modexp_ring_term terms[2];
    ls_blob blobs[2];
    const uint8_t *bases[2];
    bases[0] = a;
    bases[1] = b;
    ls_span_of(&terms[0].exponent, blobs, x, x_len);
    ls_span_of(&terms[1].exponent, blobs + 1, y, y_len);
    const int is_whole = out && a && x && b && y && modulus;
    return ls_outcome(is_whole ? raise_publicly(out, terms, bases, 2, modulus) : LS_ERR_NULL, out, BYTES);
}
