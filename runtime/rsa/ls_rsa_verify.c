/* The functions that have no secrets. A signature is never parsed: it is compared with a fresh encoding. */
#include "ls_rsa_core.h"

ls_status ls_rsa_public_load(ls_rsa_public *key, const uint8_t *blob, size_t blob_len) {
    ls_status status = LS_ERR_NULL;
    if (key && blob) {
        status = ls_rsa_adopt(&key->blob, blob, blob_len, LS_BLOB_RSA_PUBLIC) ? LS_OK : LS_ERR_KEY;
    }
    return ls_outcome(status, key, sizeof *key);
}

ls_status ls_rsa_public_import(uint8_t blob[LS_RSA_PUBLIC_BYTES], size_t *blob_len, const uint8_t n[BYTES],
                               const uint8_t *e, size_t e_len) {
    const int is_whole = blob && blob_len && n && e;
    const ls_status status = is_whole ? ls_rsa_store_public(blob, n, e, e_len) : LS_ERR_NULL;
    if (blob_len) {
        *blob_len = status == LS_OK ? ls_blob_length(blob) : 0;
    }
    return ls_outcome(status, blob, LS_RSA_PUBLIC_BYTES);
}

ls_status ls_rsa_public_raw(uint8_t out[BYTES], const ls_rsa_public *key, const uint8_t *in, size_t in_len) {
    ls_status status = LS_ERR_NULL;
    if (out && key && in) {
        status = in_len == BYTES ? ls_rsa_apply_public(out, &key->blob, in) : LS_ERR_LENGTH;
    }
    return ls_outcome(status, out, BYTES);
}

static ls_status check_arguments(const ls_rsa_public *key, const ls_hash *hash, const uint8_t *digest,
                                 size_t digest_len, const uint8_t *sig, size_t sig_len) {
    if (!key || !hash || !digest || !sig) {
        return LS_ERR_NULL;
    }
    if (digest_len != hash->digest_bytes || sig_len != BYTES) {
        return LS_ERR_LENGTH;
    }
    return ls_rsa_bits(&key->blob) ? LS_OK : LS_ERR_KEY;
}

static ls_status recover(uint8_t *encoded, const ls_rsa_public *key, const uint8_t *sig) {
    const ls_status status = ls_rsa_apply_public(encoded, &key->blob, sig);
    return status == LS_ERR_RANGE ? LS_ERR_SIGNATURE : status;
}

static ls_status compare(const uint8_t *encoded, const uint8_t *expected) {
    unsigned difference = 0;
    for (size_t i = 0; i < BYTES; i++) {
        difference |= (unsigned)(encoded[i] ^ expected[i]);
    }
    return difference ? LS_ERR_SIGNATURE : LS_OK;
}

static LS_NOINLINE ls_status compare_pkcs1(const uint8_t *encoded, const ls_hash *hash, const uint8_t *digest) {
    uint8_t expected[BYTES];
    return ls_pkcs1_encode(expected, BYTES, hash, digest) ? compare(encoded, expected) : LS_ERR_LENGTH;
}

ls_status ls_rsa_pkcs1_verify(const ls_rsa_public *key, const ls_hash *hash, const uint8_t *digest, size_t digest_len,
                              const uint8_t *sig, size_t sig_len) {
    uint8_t encoded[BYTES];
    ls_status status = check_arguments(key, hash, digest, digest_len, sig, sig_len);
    if (status == LS_OK) {
        status = recover(encoded, key, sig);
    }
    return status == LS_OK ? compare_pkcs1(encoded, hash, digest) : status;
}

/* Only the salt is taken from the signature, from the place that its length gives it. */
static LS_NOINLINE ls_status compare_pss(const uint8_t *encoded, const ls_pss *pss, const uint8_t *digest) {
    uint8_t expected[BYTES];
    ls_copy_bytes(expected, encoded, BYTES);
    ls_pss_mask(expected, pss);
    ls_pss_encode(expected, pss, digest);
    return compare(encoded, expected);
}

ls_status ls_rsa_pss_verify(const ls_rsa_public *key, const ls_hash *hash, const uint8_t *digest, size_t digest_len,
                            size_t salt_len, const uint8_t *sig, size_t sig_len) {
    uint8_t encoded[BYTES];
    ls_pss pss;
    ls_status status = check_arguments(key, hash, digest, digest_len, sig, sig_len);
    if (status == LS_OK) {
        status = ls_pss_lay_out(&pss, ls_rsa_bits(&key->blob), hash, salt_len) ? LS_OK : LS_ERR_LENGTH;
    }
    if (status == LS_OK) {
        status = recover(encoded, key, sig);
    }
    return status == LS_OK ? compare_pss(encoded, &pss, digest) : status;
}
