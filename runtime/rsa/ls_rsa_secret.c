/* The functions that have secrets. A private result is made on the stack, and reaches the caller once it is checked. */
#include "ls_rsa_core.h"

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define HALF_PHASE_BYTES (sizeof(ls_rsa_half_work) + LS_RSA_HALF_STACK_BYTES)
#define FULL_PHASE_BYTES (sizeof(ls_rsa_full_work) + LS_RSA_FULL_STACK_BYTES)
/* Room for the C frames above a kernel, even at -O0. */
#define C_FRAME_BYTES (112 * sizeof(void *))
/* No function holds more than one encoded message above a phase. */
#define DEEPEST_BYTES (BYTES + LARGER(LARGER(HALF_PHASE_BYTES, FULL_PHASE_BYTES), LS_PADDING_STACK_BYTES))

LS_NOINLINE void ls_rsa_forget(void) {
    volatile ls_limb area[(DEEPEST_BYTES + C_FRAME_BYTES) / sizeof(ls_limb)];
    for (size_t i = 0; i < sizeof area / sizeof area[0]; i++) {
        area[i] = 0;
    }
}

static LS_NOINLINE ls_status check_range(const ls_blob *blob, const uint8_t *in) {
    ls_rsa_full_number n;
    ls_rsa_full_number value;
    ls_span span;
    if (!ls_rsa_is_key(blob, LS_BLOB_RSA_PRIVATE) || !ls_blob_find(&span, blob, LS_BLOB_N, LS_BLOB_VALUE, 0) ||
        !ls_span_decode(n, LIMBS, &span) || ls_rsa_full_spare_bits(n) == 8) {
        return LS_ERR_KEY;
    }
    ls_decode(value, LIMBS, in, BYTES);
    return ls_rsa_full_is_below(value, n, value) ? LS_OK : LS_ERR_RANGE;
}

ls_status ls_rsa_apply_private(uint8_t *out, const ls_blob *blob, const uint8_t *in, const ls_rng *rng) {
    const ls_status status = check_range(blob, in);
    if (status != LS_OK) {
        return status;
    }
    if (rng->fill(rng->state, out, BYTES)) {
        return LS_ERR_RNG;
    }
    return ls_rsa_by_primes(out, blob, in, 1) && ls_rsa_is_root(out, blob, in) ? LS_OK : LS_ERR_KEY;
}

static unsigned differ(ls_limb *a, const ls_limb *b, ls_limb *scratch) {
    (void)ls_rsa_half_sub(a, a, b);
    return ls_rsa_half_is_nonzero(a, scratch);
}

static int open_checked(ls_rsa_half_work *work, const ls_blob *blob, unsigned field) {
    return ls_rsa_half_open_whole(work->modulus, work->value, blob, field, work->scratch.table) &&
           ls_rsa_half_is_consistent(work->modulus, work->value, work->scratch.table);
}

/* All but the two exponents' values, which it would take a private operation to check. */
static LS_NOINLINE int are_primes_consistent(const ls_blob *blob) {
    ls_rsa_half_work work;
    ls_limb *const q = work.scratch.number[0];
    ls_limb *const inverse = work.scratch.number[1];
    ls_limb *const spare = work.scratch.pair[1];
    ls_span span;
    if (!ls_rsa_find_half(&span, blob, LS_BLOB_DP) || !ls_rsa_find_half(&span, blob, LS_BLOB_DQ) ||
        !open_checked(&work, blob, LS_BLOB_Q) || !open_checked(&work, blob, LS_BLOB_P) ||
        !ls_rsa_read_half(q, blob, LS_BLOB_Q) || !ls_rsa_read_half(inverse, blob, LS_BLOB_Q_INVERSE) ||
        !ls_rsa_half_is_below(inverse, work.modulus, spare)) {
        return 0;
    }
    ls_rsa_half_modmul(work.value, work.value, inverse, work.modulus);
    ls_rsa_half_mul(spare, work.modulus, q);
    ls_rsa_reduce(q, work.modulus, inverse);
    ls_rsa_half_modmul(work.value, work.value, q, work.modulus);
    ls_rsa_half_set(q, 1);
    ls_limb *const n = work.scratch.pair[0];
    if (differ(work.value, q, inverse) || !ls_blob_find(&span, blob, LS_BLOB_N, LS_BLOB_VALUE, 0) ||
        !ls_span_decode(n, LIMBS, &span)) {
        return 0;
    }
    return !differ(n, spare, work.value) && !differ(n + HALF_LIMBS, spare + HALF_LIMBS, work.value);
}

ls_status ls_rsa_private_load(ls_rsa_private *key, const uint8_t *blob, size_t blob_len) {
    ls_status status = LS_ERR_NULL;
    if (key && blob) {
        const int is_sound =
            ls_rsa_adopt(&key->blob, blob, blob_len, LS_BLOB_RSA_PRIVATE) && are_primes_consistent(&key->blob);
        status = is_sound ? LS_OK : LS_ERR_KEY;
    }
    ls_rsa_forget();
    return ls_outcome(status, key, sizeof *key);
}

static ls_status release(uint8_t *out, uint8_t *result, const ls_blob *blob, const uint8_t *in, const ls_rng *rng) {
    const ls_status status = ls_rsa_apply_private(result, blob, in, rng);
    if (status == LS_OK) {
        ls_copy_bytes(out, result, BYTES);
    }
    return status;
}

static LS_NOINLINE ls_status private_raw(uint8_t *out, const ls_blob *blob, const uint8_t *in, const ls_rng *rng) {
    uint8_t result[BYTES];
    return release(out, result, blob, in, rng);
}

ls_status ls_rsa_private_raw(uint8_t out[BYTES], const ls_rsa_private *key, const uint8_t *in, size_t in_len,
                             const ls_rng *blinding) {
    ls_status status = LS_ERR_NULL;
    if (out && key && in && ls_is_rng(blinding)) {
        status = in_len == BYTES ? private_raw(out, &key->blob, in, blinding) : LS_ERR_LENGTH;
    }
    ls_rsa_forget();
    return ls_outcome(status, out, BYTES);
}

/* The encoding, which the signature reveals anyway, waits in `sig`, so that its room can take the result. */
static LS_NOINLINE ls_status pkcs1_sign(uint8_t *sig, const ls_blob *blob, const ls_hash *hash, const uint8_t *digest,
                                        const ls_rng *rng) {
    uint8_t encoded[BYTES];
    if (!ls_pkcs1_encode(encoded, BYTES, hash, digest)) {
        return LS_ERR_LENGTH;
    }
    ls_copy_bytes(sig, encoded, BYTES);
    return release(sig, encoded, blob, sig, rng);
}

ls_status ls_rsa_pkcs1_sign(uint8_t sig[BYTES], const ls_rsa_private *key, const ls_hash *hash, const uint8_t *digest,
                            size_t digest_len, const ls_rng *blinding) {
    ls_status status = LS_ERR_NULL;
    if (sig && key && hash && digest && ls_is_rng(blinding)) {
        status = digest_len == hash->digest_bytes ? pkcs1_sign(sig, &key->blob, hash, digest, blinding) : LS_ERR_LENGTH;
    }
    ls_rsa_forget();
    return ls_outcome(status, sig, BYTES);
}

static LS_NOINLINE ls_status pss_sign(uint8_t *sig, const ls_blob *blob, const ls_hash *hash, const uint8_t *digest,
                                      size_t salt_len, const ls_rng *rng) {
    uint8_t encoded[BYTES];
    ls_pss pss;
    const unsigned bits = ls_rsa_bits(blob);
    if (!bits) {
        return LS_ERR_KEY;
    }
    if (!ls_pss_lay_out(&pss, bits, hash, salt_len)) {
        return LS_ERR_LENGTH;
    }
    if (salt_len && rng->fill(rng->state, encoded + pss.salt, salt_len)) {
        return LS_ERR_RNG;
    }
    ls_pss_encode(encoded, &pss, digest);
    ls_copy_bytes(sig, encoded, BYTES);
    return release(sig, encoded, blob, sig, rng);
}

ls_status ls_rsa_pss_sign(uint8_t sig[BYTES], const ls_rsa_private *key, const ls_hash *hash, const uint8_t *digest,
                          size_t digest_len, size_t salt_len, const ls_rng *rng) {
    ls_status status = LS_ERR_NULL;
    if (sig && key && hash && digest && ls_is_rng(rng)) {
        const int fits = digest_len == hash->digest_bytes;
        status = fits ? pss_sign(sig, &key->blob, hash, digest, salt_len, rng) : LS_ERR_LENGTH;
    }
    ls_rsa_forget();
    return ls_outcome(status, sig, BYTES);
}

static LS_NOINLINE ls_status oaep_encrypt(uint8_t *out, const ls_blob *blob, const ls_hash *hash, const uint8_t *label,
                                          size_t label_len, const uint8_t *message, size_t message_len,
                                          const ls_rng *rng) {
    uint8_t encoded[BYTES];
    if (ls_oaep_overhead(hash) > BYTES || message_len > BYTES - ls_oaep_overhead(hash)) {
        return LS_ERR_LENGTH;
    }
    if (rng->fill(rng->state, encoded + 1, hash->digest_bytes)) {
        return LS_ERR_RNG;
    }
    ls_oaep_encode(encoded, BYTES, hash, label, label_len, message, message_len);
    return ls_rsa_apply_public(out, blob, encoded);
}

ls_status ls_rsa_oaep_encrypt(uint8_t out[BYTES], const ls_rsa_public *key, const ls_hash *hash, const uint8_t *label,
                              size_t label_len, const uint8_t *message, size_t message_len, const ls_rng *rng) {
    ls_status status = LS_ERR_NULL;
    if (out && key && hash && (label || !label_len) && (message || !message_len) && ls_is_rng(rng)) {
        status = oaep_encrypt(out, &key->blob, hash, label, label_len, message, message_len, rng);
    }
    ls_rsa_forget();
    return ls_outcome(status, out, BYTES);
}

static LS_NOINLINE ls_status oaep_decrypt(uint8_t *message, size_t *message_len, const ls_blob *blob,
                                          const ls_hash *hash, const uint8_t *label, size_t label_len,
                                          const uint8_t *in, const ls_rng *rng) {
    uint8_t encoded[BYTES];
    const ls_status status = ls_rsa_apply_private(encoded, blob, in, rng);
    if (status != LS_OK) {
        return status == LS_ERR_RANGE ? LS_ERR_DECRYPTION : status;
    }
    const size_t start = ls_oaep_decode(encoded, BYTES, hash, label, label_len);
    if (!start) {
        return LS_ERR_DECRYPTION;
    }
    *message_len = BYTES - start;
    ls_copy_bytes(message, encoded + start, BYTES - start);
    return LS_OK;
}

ls_status ls_rsa_oaep_decrypt(uint8_t message[BYTES], size_t *message_len, const ls_rsa_private *key,
                              const ls_hash *hash, const uint8_t *label, size_t label_len, const uint8_t *in,
                              size_t in_len, const ls_rng *blinding) {
    ls_status status = LS_ERR_NULL;
    if (message_len) {
        *message_len = 0;
    }
    if (message && message_len && key && hash && (label || !label_len) && in && ls_is_rng(blinding)) {
        status = in_len == BYTES && ls_oaep_overhead(hash) <= BYTES
                     ? oaep_decrypt(message, message_len, &key->blob, hash, label, label_len, in, blinding)
                     : LS_ERR_LENGTH;
    }
    ls_rsa_forget();
    return ls_outcome(status, message, BYTES);
}
