/* The functions that have secrets. Their output is their workspace, and is zeroed unless the result passes its check.
 */
#include "ls_rsa_core.h"

/* What is kept of the input, to check the result against. Where RAM is short, that is the sum of its 16-byte pieces:
 * the e-th power of a wrong result is as good as random, so it matches by a chance of 2^-128. */
#define KEPT_BYTES (SAVES_RAM ? 16U : BYTES)

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define HALF_PHASE_BYTES (sizeof(ls_rsa_half_work) + LS_RSA_HALF_STACK_BYTES)
#define FULL_PHASE_BYTES (sizeof(ls_rsa_full_work) + LS_RSA_FULL_STACK_BYTES)
#define PADDING_PHASE_BYTES (BYTES + LS_PADDING_STACK_BYTES)
#define PHASE_BYTES LARGER(LARGER(HALF_PHASE_BYTES, FULL_PHASE_BYTES), PADDING_PHASE_BYTES)
/* Room for the C frames above a kernel. */
#if SAVES_RAM && defined(__OPTIMIZE__)
#define C_FRAME_BYTES (76 * sizeof(void *))
#else
#define C_FRAME_BYTES (192 * sizeof(void *))
#endif
#define DEEPEST_BYTES (KEPT_BYTES + LS_MAX_DIGEST_BYTES + PHASE_BYTES + C_FRAME_BYTES)

LS_NOINLINE void ls_rsa_forget(void) {
    volatile ls_limb area[DEEPEST_BYTES / sizeof(ls_limb)];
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
    return LS_PUBLIC(ls_rsa_full_is_below(value, n, value)) ? LS_OK : LS_ERR_RANGE;
}

static void add_pieces(uint8_t *kept, const uint8_t *number) {
    for (size_t i = 0; i < BYTES; i++) {
        kept[i % KEPT_BYTES] ^= number[i];
    }
}

/* Whether root^e mod n is the number that was kept. */
static LS_NOINLINE int is_root(const uint8_t *root, const ls_blob *blob, uint8_t *kept) {
    ls_rsa_full_work work;
    uint8_t *const power = (uint8_t *)work.scaled;
    unsigned difference = 0;
    if (ls_rsa_raise_to_e(&work, blob, root) != LS_OK) {
        return 0;
    }
    ls_encode(power, BYTES, work.power);
    add_pieces(kept, power);
    for (size_t i = 0; i < KEPT_BYTES; i++) {
        difference |= kept[i];
    }
    return LS_PUBLIC(!difference);
}

LS_NOINLINE ls_status ls_rsa_apply_private(uint8_t *out, const ls_blob *blob, const uint8_t *in, const ls_rng *rng) {
    uint8_t kept[KEPT_BYTES];
    ls_status status = check_range(blob, in);
    if (status == LS_OK) {
        ls_wipe(kept, sizeof kept);
        add_pieces(kept, in);
        status = ls_rsa_by_primes(out, blob, in, rng);
    }
    return status == LS_OK && !is_root(out, blob, kept) ? LS_ERR_KEY : status;
}

static unsigned differ(ls_limb *a, const ls_limb *b, ls_limb *scratch) {
    (void)ls_rsa_half_sub(a, a, b);
    return LS_PUBLIC(ls_rsa_half_is_nonzero(a, scratch));
}

typedef struct {
    ls_rsa_half_modulus modulus;
    ls_rsa_half_number value;
    ls_limb operands[LIMBS], product[LIMBS];
} load_work;

/* All but the two exponents' values, which it would take a private operation to check. */
static LS_NOINLINE int are_primes_consistent(load_work *work, const ls_blob *blob) {
    ls_limb *const q = work->operands;
    ls_limb *const inverse = work->operands + HALF_LIMBS;
    ls_limb *const n = work->operands;
    ls_span span;
    if (!ls_rsa_find_half(&span, blob, LS_BLOB_DP) || !ls_rsa_find_half(&span, blob, LS_BLOB_DQ) ||
        !ls_rsa_half_open_checked(work->modulus, work->value, blob, LS_BLOB_Q, q) ||
        !ls_rsa_half_open_checked(work->modulus, work->value, blob, LS_BLOB_P, q) ||
        !ls_rsa_read_half(q, blob, LS_BLOB_Q) || !ls_rsa_read_half(inverse, blob, LS_BLOB_Q_INVERSE) ||
        !LS_PUBLIC(ls_rsa_half_is_below(inverse, work->modulus, work->product))) {
        return 0;
    }
    ls_rsa_half_modmul(work->value, work->value, inverse, work->modulus);
    ls_rsa_half_mul(work->product, work->modulus, q);
    ls_rsa_reduce(q, work->modulus, inverse);
    ls_rsa_half_modmul(work->value, work->value, q, work->modulus);
    ls_rsa_half_set(q, 1);
    return !differ(work->value, q, inverse) && ls_blob_find(&span, blob, LS_BLOB_N, LS_BLOB_VALUE, 0) &&
           ls_span_decode(n, LIMBS, &span) && !differ(n, work->product, work->value) &&
           !differ(n + HALF_LIMBS, work->product + HALF_LIMBS, work->value);
}

/* It wipes less than ls_rsa_forget, to leave RAM for the blob. */
static LS_NOINLINE int check_primes(const ls_blob *blob) {
    load_work work;
    const int are_consistent = are_primes_consistent(&work, blob);
    LS_FORGET(work);
    return are_consistent;
}

ls_status ls_rsa_private_load(ls_rsa_private *key, const uint8_t *blob, size_t blob_len) {
    ls_status status = LS_ERR_NULL;
    if (key && blob) {
        const int is_sound = ls_rsa_adopt(&key->blob, blob, blob_len, LS_BLOB_RSA_PRIVATE) && check_primes(&key->blob);
        status = is_sound ? LS_OK : LS_ERR_KEY;
    }
    return ls_outcome(status, key, sizeof *key);
}

ls_status ls_rsa_private_raw(uint8_t out[BYTES], const ls_rsa_private *key, const uint8_t *in, size_t in_len,
                             const ls_rng *blinding) {
    ls_status status = LS_ERR_NULL;
    if (out && key && in && ls_is_rng(blinding)) {
        status = in_len == BYTES ? ls_rsa_apply_private(out, &key->blob, in, blinding) : LS_ERR_LENGTH;
    }
    ls_rsa_forget();
    return ls_outcome(status, out, BYTES);
}

/* Each encoding is made apart from the output, which may overlap the inputs. */
static LS_NOINLINE ls_status pad_pkcs1(uint8_t *out, const ls_hash *hash, const uint8_t *digest, size_t digest_len) {
    uint8_t encoded[BYTES];
    if (digest_len != hash->digest_bytes || ls_pkcs1_length(hash) > BYTES) {
        return LS_ERR_LENGTH;
    }
    ls_pkcs1_encode(encoded, BYTES, hash, digest);
    ls_copy_bytes(out, encoded, BYTES);
    return LS_OK;
}

ls_status ls_rsa_pkcs1_sign(uint8_t sig[BYTES], const ls_rsa_private *key, const ls_hash *hash, const uint8_t *digest,
                            size_t digest_len, const ls_rng *blinding) {
    const int is_whole = sig && key && hash && digest && ls_is_rng(blinding);
    ls_status status = is_whole ? pad_pkcs1(sig, hash, digest, digest_len) : LS_ERR_NULL;
    if (status == LS_OK) {
        status = ls_rsa_apply_private(sig, &key->blob, sig, blinding);
    }
    ls_rsa_forget();
    return ls_outcome(status, sig, BYTES);
}

static LS_NOINLINE ls_status pad_pss(uint8_t *out, const ls_blob *blob, const ls_hash *hash, const uint8_t *digest,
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
    ls_copy_bytes(out, encoded, BYTES);
    return LS_OK;
}

ls_status ls_rsa_pss_sign(uint8_t sig[BYTES], const ls_rsa_private *key, const ls_hash *hash, const uint8_t *digest,
                          size_t digest_len, size_t salt_len, const ls_rng *rng) {
    ls_status status = LS_ERR_NULL;
    if (sig && key && hash && digest && ls_is_rng(rng)) {
        const int fits = digest_len == hash->digest_bytes;
        status = fits ? pad_pss(sig, &key->blob, hash, digest, salt_len, rng) : LS_ERR_LENGTH;
    }
    if (status == LS_OK) {
        status = ls_rsa_apply_private(sig, &key->blob, sig, rng);
    }
    ls_rsa_forget();
    return ls_outcome(status, sig, BYTES);
}

static LS_NOINLINE ls_status pad_oaep(uint8_t *out, const ls_hash *hash, const uint8_t *label, size_t label_len,
                                      const uint8_t *message, size_t message_len, const ls_rng *rng) {
    uint8_t encoded[BYTES];
    if (ls_oaep_overhead(hash) > BYTES || message_len > BYTES - ls_oaep_overhead(hash)) {
        return LS_ERR_LENGTH;
    }
    if (rng->fill(rng->state, encoded + 1, hash->digest_bytes)) {
        return LS_ERR_RNG;
    }
    ls_oaep_encode(encoded, BYTES, hash, label, label_len, message, message_len);
    ls_copy_bytes(out, encoded, BYTES);
    return LS_OK;
}

ls_status ls_rsa_oaep_encrypt(uint8_t out[BYTES], const ls_rsa_public *key, const ls_hash *hash, const uint8_t *label,
                              size_t label_len, const uint8_t *message, size_t message_len, const ls_rng *rng) {
    ls_status status = LS_ERR_NULL;
    if (out && key && hash && (label || !label_len) && (message || !message_len) && ls_is_rng(rng)) {
        status = pad_oaep(out, hash, label, label_len, message, message_len, rng);
    }
    if (status == LS_OK) {
        status = ls_rsa_apply_public(out, &key->blob, out);
    }
    ls_rsa_forget();
    return ls_outcome(status, out, BYTES);
}

static LS_NOINLINE ls_status oaep_decrypt(uint8_t *message, size_t *message_len, const ls_blob *blob,
                                          const ls_hash *hash, const uint8_t *label, size_t label_len,
                                          const uint8_t *in, const ls_rng *rng) {
    uint8_t label_hash[LS_MAX_DIGEST_BYTES];
    ls_oaep_hash_label(label_hash, hash, label, label_len);
    const ls_status status = ls_rsa_apply_private(message, blob, in, rng);
    if (status != LS_OK) {
        return status == LS_ERR_RANGE ? LS_ERR_DECRYPTION : status;
    }
    const size_t start = ls_oaep_decode(message, BYTES, hash, label_hash);
    if (!start) {
        return LS_ERR_DECRYPTION;
    }
    *message_len = BYTES - start;
    for (size_t i = 0; i < BYTES; i++) {
        ((volatile uint8_t *)message)[i] = start + i < BYTES ? message[start + i] : 0;
    }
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
