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

/* Once the numbers are done with, their room holds the signature's encoding and the one that it should be. */
static uint8_t *found(ls_rsa_full_work *work) {
    return (uint8_t *)work->scaled;
}

static uint8_t *expected(ls_rsa_full_work *work) {
    return (uint8_t *)work->power;
}

static ls_status recover(ls_rsa_full_work *work, const ls_rsa_public *key, const uint8_t *sig) {
    const ls_status status = ls_rsa_raise_to_e(work, &key->blob, sig);
    if (status == LS_OK) {
        ls_encode(found(work), BYTES, work->power);
    }
    return status == LS_ERR_RANGE ? LS_ERR_SIGNATURE : status;
}

static ls_status compare(ls_rsa_full_work *work) {
    return ls_publicly_equal(work->scaled, work->power, LIMBS) ? LS_OK : LS_ERR_SIGNATURE;
}

ls_status ls_rsa_pkcs1_verify(const ls_rsa_public *key, const ls_hash *hash, const uint8_t *digest, size_t digest_len,
                              const uint8_t *sig, size_t sig_len) {
    ls_rsa_full_work work;
    ls_status status = check_arguments(key, hash, digest, digest_len, sig, sig_len);
    if (status == LS_OK) {
        status = ls_pkcs1_length(hash) <= BYTES ? recover(&work, key, sig) : LS_ERR_LENGTH;
    }
    if (status != LS_OK) {
        return status;
    }
    ls_pkcs1_encode(expected(&work), BYTES, hash, digest);
    return compare(&work);
}

ls_status ls_rsa_pss_verify(const ls_rsa_public *key, const ls_hash *hash, const uint8_t *digest, size_t digest_len,
                            size_t salt_len, const uint8_t *sig, size_t sig_len) {
    ls_rsa_full_work work;
    ls_pss pss;
    ls_status status = check_arguments(key, hash, digest, digest_len, sig, sig_len);
    if (status == LS_OK) {
        status =
            ls_pss_lay_out(&pss, ls_rsa_bits(&key->blob), hash, salt_len) ? recover(&work, key, sig) : LS_ERR_LENGTH;
    }
    if (status != LS_OK) {
        return status;
    }
    /* Only the salt is taken from the signature, from the place that its length gives it. */
    ls_copy_bytes(expected(&work), found(&work), BYTES);
    ls_pss_mask(expected(&work), &pss);
    ls_pss_encode(expected(&work), &pss, digest);
    return compare(&work);
}
