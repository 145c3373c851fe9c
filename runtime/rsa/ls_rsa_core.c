/* The public operation, and the public part of a key. */
#include "ls_rsa_core.h"

int ls_rsa_is_key(const ls_blob *blob, unsigned kind) {
    const unsigned found = blob->read ? ls_blob_kind(blob) : 0;
    return found == kind || found == LS_BLOB_RSA_PRIVATE;
}

unsigned ls_rsa_bits(const ls_blob *blob) {
    ls_span n;
    if (!ls_rsa_is_key(blob, LS_BLOB_RSA_PUBLIC) || !ls_blob_find(&n, blob, LS_BLOB_N, LS_BLOB_VALUE, 0) ||
        n.length != BYTES) {
        return 0;
    }
    unsigned bits = LS_RSA_FULL_BITS;
    while (bits > LS_RSA_FULL_BITS - 8 && !ls_span_bits(&n, bits - 1, 1)) {
        bits--;
    }
    return bits > LS_RSA_FULL_BITS - 8 ? bits : 0;
}

#if SAVES_RAM
#define INPUT_PLACE(work) ((work)->power)
#define INPUT_AGAIN(work, spare, in) (ls_decode(spare, LIMBS, in, BYTES), spare)
#else
#define INPUT_PLACE(work) ((work)->input)
#define INPUT_AGAIN(work, spare, in) ((work)->input)
#endif

/* The last factor is not scaled, so neither is the product. */
ls_status ls_rsa_raise_to_e(ls_rsa_full_work *work, const ls_blob *blob, const uint8_t *in) {
    if (!ls_rsa_is_key(blob, LS_BLOB_RSA_PUBLIC) ||
        !ls_rsa_full_open_whole(work->modulus, work->scaled, blob, LS_BLOB_N, work->power)) {
        return LS_ERR_KEY;
    }
    ls_decode(INPUT_PLACE(work), LIMBS, in, BYTES);
    if (!LS_PUBLIC(ls_rsa_full_is_below(INPUT_PLACE(work), work->modulus, work->power))) {
        return LS_ERR_RANGE;
    }
    ls_rsa_full_modmul(work->scaled, work->scaled, INPUT_AGAIN(work, work->power, in), work->modulus);
    LS_PROGRESS();
    if (!ls_rsa_full_power_below_e(work->power, work->scaled, blob, work->modulus)) {
        return LS_ERR_KEY;
    }
    ls_rsa_full_modmul(work->power, work->power, INPUT_AGAIN(work, work->scaled, in), work->modulus);
    LS_PROGRESS();
    return LS_OK;
}

LS_NOINLINE ls_status ls_rsa_apply_public(uint8_t *out, const ls_blob *blob, const uint8_t *in) {
    ls_rsa_full_work work;
    const ls_status status = ls_rsa_raise_to_e(&work, blob, in);
    if (status == LS_OK) {
        ls_encode(out, BYTES, work.power);
    }
    return status;
}

static int is_public_exponent(const ls_limb *e, const ls_limb *modulus, ls_limb *scratch) {
    ls_rsa_full_set(scratch, 1);
    return ls_bit(e, 0) && !ls_publicly_equal(e, scratch, LIMBS) && ls_rsa_full_is_below(e, modulus, scratch);
}

LS_NOINLINE int ls_rsa_adopt(ls_blob *blob, const uint8_t *bytes, size_t length, unsigned kind) {
    ls_rsa_full_work work;
    ls_span e;
    ls_span_of(&e, blob, bytes, length);
    return ls_blob_is_whole(blob, length) && ls_rsa_is_key(blob, kind) &&
           ls_rsa_full_open_checked(work.modulus, work.scaled, blob, LS_BLOB_N, work.power) &&
           ls_blob_find(&e, blob, LS_BLOB_E, LS_BLOB_VALUE, 0) && ls_span_decode(work.scaled, LIMBS, &e) &&
           is_public_exponent(work.scaled, work.modulus, work.power);
}

LS_NOINLINE ls_status ls_rsa_store_public(uint8_t *blob, const uint8_t *n, const uint8_t *e, size_t e_len) {
    ls_rsa_full_work work;
    for (; e_len > 1 && !*e; e_len--) {
        e++;
    }
    if (!e_len || e_len > BYTES) {
        return LS_ERR_LENGTH;
    }
    ls_decode(work.modulus, LIMBS, n, BYTES);
    ls_decode(work.scaled, LIMBS, e, (unsigned)e_len);
    if (!n[0] || !is_public_exponent(work.scaled, work.modulus, work.power)) {
        return LS_ERR_KEY;
    }
    ls_blob_begin(blob, LS_BLOB_RSA_PUBLIC);
    ls_encode(ls_blob_append(blob, LS_BLOB_E, LS_BLOB_VALUE, 0, e_len), (unsigned)e_len, work.scaled);
    if (!ls_rsa_full_prepare(work.modulus, work.scaled, work.power)) {
        return LS_ERR_KEY;
    }
    ls_rsa_full_store(blob, LS_BLOB_N, work.modulus, work.scaled);
    return LS_OK;
}
