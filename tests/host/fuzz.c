/* libFuzzer's entry to the runtime's parsers. The first byte picks a parser, and the rest is its input. Every buffer is
 * on the heap at its exact size. An input that is accepted must also be the one encoding of what it was read as. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "keys.h"
#include "limbsmith.h"

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "check failed: %s\n", #holds), abort()))

enum { RSA_BYTES = 64, P_BYTES = 64, Q_BYTES = 17, SHA1_BYTES = 20, MOST_BUFFERS = 16 };

static void *buffers[MOST_BUFFERS];
static size_t buffers_used;

/* Not zeros, so that a refusal is seen to wipe it. */
static uint8_t *room(size_t len) {
    CHECK(buffers_used < MOST_BUFFERS);
    return memset(buffers[buffers_used++] = malloc(len), 0xa5, len);
}

/* The input, cut or filled with zeros to this length. */
static uint8_t *fitted(size_t wanted, const uint8_t *data, size_t len) {
    return memcpy(memset(room(wanted), 0, wanted), data, len < wanted ? len : wanted);
}

static int is_zero(const uint8_t *bytes, size_t len) {
    return !len || (!bytes[0] && !memcmp(bytes, bytes + 1, len - 1));
}

static int draw(void *state, uint8_t *out, size_t len) {
    (void)state;
    for (size_t i = 0; i < len; i++) {
        out[i] = (uint8_t)(i + 1);
    }
    return 0;
}

static const ls_rng rng = {draw, NULL};
static const uint8_t digest[SHA1_BYTES] = {0};

typedef ls_status converter(uint8_t *out, const uint8_t *in, size_t in_len);

static int signature(converter *from_der, ls_status (*to_der)(uint8_t *, size_t *, const uint8_t *), size_t sig_len,
                     size_t most, const uint8_t *data, size_t len) {
    uint8_t *const sig = room(sig_len), *const der = room(most);
    size_t der_len = 0;
    if (from_der(sig, data, len) != LS_OK) {
        CHECK(is_zero(sig, sig_len));
        return 0;
    }
    CHECK(to_der(der, &der_len, sig) == LS_OK && der_len == len && !memcmp(der, data, len));
    return 1;
}

static int ecdsa_der(const uint8_t *data, size_t len) {
    return signature(ls_short_ecdsa_from_der, ls_short_ecdsa_to_der, 2 * 9, LS_SHORT_DER_BYTES, data, len);
}

static int dsa_der(const uint8_t *data, size_t len) {
    return signature(ls_group512_130_dsa_from_der, ls_group512_130_dsa_to_der, 2 * Q_BYTES, LS_GROUP512_130_DER_BYTES,
                     data, len);
}

static int point(ls_status (*check)(const uint8_t *, size_t), converter *compress, converter *decompress, size_t width,
                 const uint8_t *data, size_t len) {
    uint8_t *const brief = room(1 + width), *const whole = room(1 + 2 * width), *const again = room(1 + 2 * width);
    const ls_status status = check(data, len);
    CHECK(compress(brief, data, len) == status && decompress(whole, data, len) == status);
    if (status != LS_OK) {
        CHECK(is_zero(brief, 1 + width) && is_zero(whole, 1 + 2 * width));
        return 0;
    }
    CHECK((len == 1 + width && !memcmp(data, brief, len)) || (len == 1 + 2 * width && !memcmp(data, whole, len)));
    CHECK(decompress(again, brief, 1 + width) == LS_OK && !memcmp(again, whole, 1 + 2 * width));
    return 1;
}

/* This curve has a cofactor, and the other takes square roots the long way. */
static int short_point(const uint8_t *data, size_t len) {
    const int is_point = point(ls_short_check_public_key, ls_short_compress, ls_short_decompress, 21, data, len);
    CHECK((ls_short_ecdh(room(21), fitted(9, (const uint8_t *)"\1", 1), data, len) == LS_OK) == is_point);
    return is_point;
}

static int small_point(const uint8_t *data, size_t len) {
    return point(ls_small_check_public_key, ls_small_compress, ls_small_decompress, 5, data, len);
}

/* A handle that is made without a load trusts only the length in the blob's header. */
static int points_at(ls_blob *blob, const uint8_t *data, size_t len) {
    blob->read = ls_read_ram;
    blob->at.pointer = data;
    return len >= 6 && ((size_t)data[4] << 8 | data[5]) <= len;
}

/* A length of zero in the header is filled in, so that a mutation can change a blob's size and still be read on. */
static const uint8_t *with_length(const uint8_t *data, size_t len) {
    uint8_t *const blob = fitted(len, data, len);
    if (len >= 6 && is_zero(blob + 4, 2)) {
        blob[4] = (uint8_t)(len >> 8);
        blob[5] = (uint8_t)len;
    }
    return blob;
}

static int rsa_blob(const uint8_t *data, size_t len) {
    data = with_length(data, len);
    uint8_t *const in = fitted(RSA_BYTES, (const uint8_t *)"\0\7", 2), *const out = room(RSA_BYTES);
    ls_rsa512_public public_key;
    ls_rsa512_private key;
    const int is_public = ls_rsa512_public_load(&public_key, data, len) == LS_OK;
    CHECK(ls_rsa512_private_load(&key, data, len) != LS_OK || is_public);
    if (points_at(&key.blob, data, len) && points_at(&public_key.blob, data, len)) {
        CHECK(ls_rsa512_pss_verify(&public_key, &ls_sha1, digest, SHA1_BYTES, 0, in, RSA_BYTES) != LS_OK);
        /* However the key is damaged, a wrong root must not come out. */
        if (ls_rsa512_private_raw(out, &key, in, RSA_BYTES, &rng) == LS_OK) {
            CHECK(ls_rsa512_public_raw(out, &public_key, out, RSA_BYTES) == LS_OK && !memcmp(out, in, RSA_BYTES));
        } else {
            CHECK(is_zero(out, RSA_BYTES));
        }
    }
    return is_public;
}

/* n, then e. */
static int rsa_numbers(const uint8_t *data, size_t len) {
    uint8_t *const blob = room(LS_RSA512_PUBLIC_BYTES);
    size_t blob_len = 0;
    ls_rsa512_public key;
    if (len < RSA_BYTES || ls_rsa512_public_import(blob, &blob_len, data, data + RSA_BYTES, len - RSA_BYTES) != LS_OK) {
        return 0;
    }
    CHECK(ls_rsa512_public_load(&key, blob, blob_len) == LS_OK);
    return 1;
}

static int group_blob(const uint8_t *data, size_t len) {
    data = with_length(data, len);
    uint8_t *const priv = fitted(Q_BYTES, (const uint8_t *)"\1", 1), *const pub = room(P_BYTES);
    uint8_t *const sig = room(2 * Q_BYTES);
    ls_group512_130 group;
    const int is_loaded = ls_group512_130_load(&group, data, len) == LS_OK;
    if (points_at(&group.blob, data, len)) {
        const int has_key = ls_group512_130_dsa_public_key(pub, &group, priv) == LS_OK;
        const int is_signed = ls_group512_130_dsa_sign(sig, &group, priv, digest, SHA1_BYTES, &rng) == LS_OK;
        const ls_status verdict =
            ls_group512_130_dsa_verify(&group, pub, P_BYTES, digest, SHA1_BYTES, sig, 2 * Q_BYTES);
        CHECK(!is_loaded || (has_key && is_signed && verdict == LS_OK));
    }
    return is_loaded;
}

/* p, q and g. */
static int group_numbers(const uint8_t *data, size_t len) {
    const uint8_t *const p = fitted(2 * P_BYTES + Q_BYTES, data, len);
    size_t blob_len = 0;
    return ls_group512_130_import(room(LS_GROUP512_130_BYTES), &blob_len, p, p + P_BYTES, p + P_BYTES + Q_BYTES) ==
           LS_OK;
}

/* MGF1. The input is an OAEP block before its masks, where a mutation changes one thing at a time. */
static void add_mask(uint8_t *out, size_t len, const uint8_t *seed, size_t seed_len) {
    uint8_t *const counted = fitted(seed_len + 4, seed, seed_len);
    uint8_t mask[SHA1_BYTES];
    for (size_t i = 0; i < len; i++) {
        if (i % SHA1_BYTES == 0) {
            counted[seed_len + 3] = (uint8_t)(i / SHA1_BYTES);
            CHECK(ls_hash_digest(mask, &ls_sha1, counted, seed_len + 4) == LS_OK);
        }
        out[i] ^= mask[i % SHA1_BYTES];
    }
}

static void open_keys(ls_rsa512_private *key, ls_rsa512_public *public_key) {
    static const uint8_t blob[] = {RSA_BLOB};
    CHECK(points_at(&key->blob, blob, sizeof blob) && points_at(&public_key->blob, blob, sizeof blob));
}

static int oaep(const uint8_t *data, size_t len) {
    uint8_t *const plain = fitted(RSA_BYTES, data, len), *const sealed = fitted(RSA_BYTES, data, len);
    uint8_t *const block = sealed + 1 + SHA1_BYTES, *const message = room(RSA_BYTES), *const label = room(SHA1_BYTES);
    size_t message_len = 0, start = 1 + 2 * SHA1_BYTES;
    ls_rsa512_private key;
    ls_rsa512_public public_key;
    open_keys(&key, &public_key);
    add_mask(block, RSA_BYTES - 1 - SHA1_BYTES, sealed + 1, SHA1_BYTES);
    add_mask(sealed + 1, SHA1_BYTES, block, RSA_BYTES - 1 - SHA1_BYTES);
    if (ls_rsa512_public_raw(sealed, &public_key, sealed, RSA_BYTES) != LS_OK) {
        return 0;
    }
    /* RFC 8017, 7.1.2, read the plain way. */
    CHECK(ls_hash_digest(label, &ls_sha1, NULL, 0) == LS_OK);
    while (start < RSA_BYTES && !plain[start]) {
        start++;
    }
    const int is_valid =
        !plain[0] && !memcmp(plain + 1 + SHA1_BYTES, label, SHA1_BYTES) && start < RSA_BYTES && plain[start++] == 1;
    const ls_status status =
        ls_rsa512_oaep_decrypt(message, &message_len, &key, &ls_sha1, NULL, 0, sealed, RSA_BYTES, &rng);
    CHECK(status == (is_valid ? LS_OK : LS_ERR_DECRYPTION) && message_len == (is_valid ? RSA_BYTES - start : 0));
    CHECK(!memcmp(message, plain + start, message_len) && is_zero(message + message_len, RSA_BYTES - message_len));
    return is_valid;
}

/* The length of a salt, then an encoding to be signed as it is. Without a salt, only one encoding is right. */
static int signed_padding(const uint8_t *data, size_t len) {
    const uint8_t *const input = fitted(1 + RSA_BYTES, data, len);
    uint8_t *const sig = room(RSA_BYTES), *const right = room(RSA_BYTES);
    ls_rsa512_private key;
    ls_rsa512_public public_key;
    open_keys(&key, &public_key);
    if (ls_rsa512_private_raw(sig, &key, input + 1, RSA_BYTES, &rng) != LS_OK) {
        return 0;
    }
    const int is_pkcs1 = ls_rsa512_pkcs1_verify(&public_key, &ls_sha1, digest, SHA1_BYTES, sig, RSA_BYTES) == LS_OK;
    const int is_pss = ls_rsa512_pss_verify(&public_key, &ls_sha1, digest, SHA1_BYTES, *input, sig, RSA_BYTES) == LS_OK;
    static const uint8_t pkcs1[] = {PKCS1_ENCODING};
    CHECK(is_pkcs1 == !memcmp(input + 1, pkcs1, RSA_BYTES));
    if (is_pss && !*input) {
        CHECK(ls_rsa512_pss_sign(right, &key, &ls_sha1, digest, SHA1_BYTES, 0, &rng) == LS_OK);
        CHECK(!memcmp(right, sig, RSA_BYTES));
    }
    return is_pkcs1 || is_pss;
}

#define PARSER(name)                                                                                                   \
    { #name, name, 0, 0 }
static struct {
    const char *name;
    int (*accepts)(const uint8_t *data, size_t len);
    unsigned long refused, accepted;
} parsers[] = {PARSERS};
#define COUNT (sizeof parsers / sizeof parsers[0])

__attribute__((destructor)) static void print_counts(void) {
    for (size_t i = 0; i < COUNT; i++) {
        printf("%s %lu %lu\n", parsers[i].name, parsers[i].accepted, parsers[i].refused);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size) {
        const size_t chosen = data[0] % COUNT;
        const int is_accepted = parsers[chosen].accepts(fitted(size - 1, data + 1, size - 1), size - 1);
        ++*(is_accepted ? &parsers[chosen].accepted : &parsers[chosen].refused);
    }
    while (buffers_used) {
        free(buffers[--buffers_used]);
    }
    return 0;
}
