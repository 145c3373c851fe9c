/* Calls every function that takes a secret, with the secrets undefined for Valgrind. Prints each call, and the errors
 * that it caused. An argument picks one topic. shape.h names the library's curve and group, and gives their sizes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/memcheck.h>

#include "limbsmith.h"
#include "ls_blob.h"
#include "shape.h"
#if DISPATCHES
#include "ls_aes_ctr_engines.h"
#include "ls_aes_engines.h"
#include "ls_camellia_ctr_engines.h"
#include "ls_camellia_engines.h"
#endif

enum { POINT_BYTES = 1 + 2 * FIELD_BYTES, RSA_BYTES = 64, MODEXP_BYTES = 16, DIGEST_BYTES = 32, BLOCK_BYTES = 16 };

static void require(int holds, const char *what) {
    if (!holds) {
        printf("failed %s\n", what);
        exit(2);
    }
}

/* Comparing the status is itself a branch, so a status that is still secret counts as an error. */
static void finish(const char *call, ls_status status, ls_status expected) {
    static unsigned errors_before;
    require(status == expected, call);
    const unsigned errors = VALGRIND_COUNT_ERRORS;
    printf("call %.*s %u\n", (int)strcspn(call, "("), call, errors - errors_before);
    errors_before = errors;
}

#define EXPANDED(call, status) finish(#call, call, status)
#define GIVES(call, status) EXPANDED(call, status)
#define WORKS(call) EXPANDED(call, LS_OK)

static int draw(void *state, uint8_t *out, size_t len) {
    uint64_t *const counter = state;
    for (size_t i = 0; i < len; i++) {
        *counter = *counter * 6364136223846793005U + 1442695040888963407U;
        out[i] = (uint8_t)(*counter >> 56);
    }
    (void)VALGRIND_MAKE_MEM_UNDEFINED(out, len);
    return 0;
}

static uint64_t rng_state = 1;
static const ls_rng rng = {draw, &rng_state};

static uint8_t *hide(uint8_t *bytes, size_t len) {
    (void)VALGRIND_MAKE_MEM_UNDEFINED(bytes, len);
    return bytes;
}

static uint8_t *secret(size_t len) {
    uint8_t *const bytes = malloc(len);
    (void)draw(&rng_state, bytes, len);
    return bytes;
}

static uint8_t *room(size_t len) {
    return calloc(len, 1);
}

/* Makes an output public. It must still be undefined, or Valgrind lost track of the secret on the way. */
static void reveal(const uint8_t *bytes, size_t len) {
    uint8_t undefined = 0;
    require(VALGRIND_GET_VBITS(bytes + len - 1, &undefined, 1) == 1 && undefined, "an output that follows the secret");
    (void)VALGRIND_MAKE_MEM_DEFINED(bytes, len);
}

static void curve(void) {
    uint8_t *const priv = room(ORDER_BYTES), *const pub = room(POINT_BYTES), *const shared = room(FIELD_BYTES);
    uint8_t *const sig = room(2 * ORDER_BYTES), *const digest = secret(DIGEST_BYTES);
    size_t sig_len = 0;
    ls_hash_state state;
    WORKS(CURVE(keygen)(priv, pub, &rng));
    reveal(pub, POINT_BYTES);
    WORKS(CURVE(public_key)(pub, hide(priv, ORDER_BYTES)));
    reveal(pub, POINT_BYTES);
    WORKS(CURVE(ecdh)(shared, priv, pub, POINT_BYTES));
    reveal(shared, FIELD_BYTES);
    GIVES(CURVE(ecdh)(shared, hide(room(ORDER_BYTES), ORDER_BYTES), pub, POINT_BYTES), LS_ERR_PRIVATE_KEY);
    WORKS(CURVE(ecdsa_sign)(sig, priv, digest, DIGEST_BYTES, &rng));
    reveal(sig, 2 * ORDER_BYTES);
    WORKS(CURVE(ecdsa_sign_deterministic)(sig, priv, digest, DIGEST_BYTES, &ls_sha256));
    reveal(sig, 2 * ORDER_BYTES);

    WORKS(CURVE(eckcdsa_keygen)(priv, pub, &rng));
    reveal(pub, POINT_BYTES);
    WORKS(CURVE(eckcdsa_public_key)(pub, hide(priv, ORDER_BYTES)));
    reveal(pub, POINT_BYTES);
    WORKS(CURVE(eckcdsa_sign)(sig, &sig_len, priv, pub, POINT_BYTES, &ls_sha256, digest, DIGEST_BYTES, &rng));
    reveal(sig, sig_len);
    WORKS(CURVE(eckcdsa_begin)(&state, pub, POINT_BYTES, &ls_sha512));
    WORKS(CURVE(eckcdsa_sign_end)(sig, &sig_len, priv, &state, &rng));
    reveal(sig, sig_len);
}

static void x25519(void) {
    uint8_t *const priv = room(32), *const pub = room(32), *const shared = room(32);
    WORKS(ls_x25519_keygen(priv, pub, &rng));
    reveal(pub, 32);
    WORKS(ls_x25519_public_key(pub, hide(priv, 32)));
    reveal(pub, 32);
    WORKS(ls_x25519(shared, priv, pub));
    reveal(shared, 32);
    GIVES(ls_x25519(shared, priv, room(32)), LS_ERR_POINT);
}

static void group(void) {
    uint8_t *const priv = room(Q_BYTES), *const pub = room(P_BYTES), *const shared = room(P_BYTES);
    uint8_t *const sig = room(2 * Q_BYTES), *const digest = secret(DIGEST_BYTES);
    size_t sig_len = 0;
    ls_hash_state state;
#ifdef GROUP_BLOB
    static const uint8_t blob[] = {GROUP_BLOB};
    GROUP_TYPE loaded;
    WORKS(GROUP(load)(&loaded, blob, sizeof blob));
#define GIVEN &loaded,
#else
#define GIVEN
#endif
    WORKS(GROUP(dh_keygen)(priv, pub, GIVEN & rng));
    reveal(pub, P_BYTES);
    WORKS(GROUP(dh_public_key)(pub, GIVEN hide(priv, Q_BYTES), Q_BYTES));
    reveal(pub, P_BYTES);
    /* A longer key takes windows in place of the comb. */
    WORKS(GROUP(dh_public_key)(pub, GIVEN secret(Q_BYTES + 1), Q_BYTES + 1));
    reveal(pub, P_BYTES);
    WORKS(GROUP(dh)(shared, GIVEN priv, Q_BYTES, pub, P_BYTES));
    reveal(shared, P_BYTES);

    WORKS(GROUP(dsa_keygen)(priv, pub, GIVEN & rng));
    reveal(pub, P_BYTES);
    WORKS(GROUP(dsa_public_key)(pub, GIVEN hide(priv, Q_BYTES)));
    reveal(pub, P_BYTES);
    WORKS(GROUP(dsa_sign)(sig, GIVEN priv, digest, DIGEST_BYTES, &rng));
    reveal(sig, 2 * Q_BYTES);
    WORKS(GROUP(dsa_sign_deterministic)(sig, GIVEN priv, digest, DIGEST_BYTES, &ls_sha256));
    reveal(sig, 2 * Q_BYTES);

    WORKS(GROUP(kcdsa_keygen)(priv, pub, GIVEN & rng));
    reveal(pub, P_BYTES);
    WORKS(GROUP(kcdsa_public_key)(pub, GIVEN hide(priv, Q_BYTES)));
    reveal(pub, P_BYTES);
    WORKS(GROUP(kcdsa_sign)(sig, &sig_len, GIVEN priv, pub, P_BYTES, &ls_sha256, digest, DIGEST_BYTES, &rng));
    reveal(sig, sig_len);
    WORKS(GROUP(kcdsa_begin)(&state, GIVEN pub, P_BYTES, &ls_sha256));
    WORKS(GROUP(kcdsa_sign_end)(sig, &sig_len, GIVEN priv, &state, &rng));
    reveal(sig, sig_len);
}

/* Leaves the layout, n and e public, and hides every bit of the other fields. */
static void hide_private_fields(uint8_t *blob, size_t len) {
    (void)VALGRIND_MAKE_MEM_DEFINED(blob, len);
    for (uint8_t *record = blob + LS_BLOB_HEADER_BYTES; record < blob + len;) {
        const size_t length = (size_t)record[4] << 8 | record[5];
        if (record[0] != LS_BLOB_N && record[0] != LS_BLOB_E) {
            hide(record + LS_BLOB_RECORD_BYTES, length);
        }
        record += LS_BLOB_RECORD_BYTES + length;
    }
}

static void rsa(void) {
    uint8_t *const blob = room(LS_RSA512_PRIVATE_BYTES), *const out = room(RSA_BYTES), *const in = secret(RSA_BYTES);
    uint8_t *const digest = secret(DIGEST_BYTES), *const message = room(RSA_BYTES);
    size_t len = 0;
    ls_rsa512_private key;
    ls_rsa512_public public_key;
    WORKS(ls_rsa512_keygen(blob, &len, out, &rng));
    reveal(out, RSA_BYTES);
    hide_private_fields(blob, len);
    WORKS(ls_rsa512_public_load(&public_key, blob, len));
    WORKS(ls_rsa512_private_load(&key, blob, len));
    in[0] = 0;
    WORKS(ls_rsa512_private_raw(out, &key, hide(in, RSA_BYTES), RSA_BYTES, &rng));
    reveal(out, RSA_BYTES);
    WORKS(ls_rsa512_pkcs1_sign(out, &key, &ls_sha256, digest, DIGEST_BYTES, &rng));
    reveal(out, RSA_BYTES);
    WORKS(ls_rsa512_pss_sign(out, &key, &ls_sha256, digest, DIGEST_BYTES, 16, &rng));
    reveal(out, RSA_BYTES);
    WORKS(ls_rsa512_oaep_encrypt(out, &public_key, &ls_sha1, NULL, 0, digest, 9, &rng));
    reveal(out, RSA_BYTES);
    WORKS(ls_rsa512_oaep_decrypt(message, &len, &key, &ls_sha1, NULL, 0, out, RSA_BYTES, &rng));
    require(len == 9, "the decrypted length");
    reveal(message, len);
    out[RSA_BYTES - 1] ^= 1;
    GIVES(ls_rsa512_oaep_decrypt(message, &len, &key, &ls_sha1, NULL, 0, out, RSA_BYTES, &rng), LS_ERR_DECRYPTION);
}

static void modexp(void) {
    uint8_t *const modulus = secret(MODEXP_BYTES), *const base = secret(MODEXP_BYTES), *const out = room(MODEXP_BYTES);
    base[0] = 0;
    modulus[0] = 5;
    modulus[MODEXP_BYTES - 1] |= 1;
    WORKS(ls_modexp128(out, hide(base, MODEXP_BYTES), secret(11), 11, hide(modulus, MODEXP_BYTES)));
    reveal(out, MODEXP_BYTES);
}

static void hashes(void) {
    const ls_hash *const all[] = {&ls_sha1, &ls_sha256, &ls_sha512};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) {
        const size_t len = all[i]->digest_bytes;
        uint8_t *const out = room(len), *const data = secret(300);
        ls_hmac_state state;
        WORKS(ls_hash_digest(out, all[i], data, 300));
        reveal(out, len);
        WORKS(ls_hmac(out, all[i], secret(20), 20, data, 300));
        reveal(out, len);
        WORKS(ls_hmac_init(&state, all[i], secret(200), 200));
        WORKS(ls_hmac_update(&state, data, 119));
        WORKS(ls_hmac_final(out, &state));
        reveal(out, len);
    }
}

/* Long enough for a counter's cache to be filled again, and with pieces of a block and of a batch left over. */
static const size_t pieces[] = {5, 40, 4500};

#define TRY_CIPHER(block, stream, key_len)                                                                             \
    do {                                                                                                               \
        block keys;                                                                                                    \
        stream context;                                                                                                \
        uint8_t *const out = room(BLOCK_BYTES);                                                                        \
        WORKS(block##_init(&keys, secret(key_len), key_len));                                                          \
        WORKS(block##_encrypt(&keys, out, secret(BLOCK_BYTES)));                                                       \
        reveal(out, BLOCK_BYTES);                                                                                      \
        WORKS(block##_decrypt(&keys, out, secret(BLOCK_BYTES)));                                                       \
        reveal(out, BLOCK_BYTES);                                                                                      \
        WORKS(stream##_init(&context, secret(key_len), key_len, room(BLOCK_BYTES)));                                   \
        for (size_t i = 0; i < sizeof pieces / sizeof pieces[0]; i++) {                                                \
            WORKS(stream##_xor(&context, room(pieces[i]), secret(pieces[i]), pieces[i]));                              \
        }                                                                                                              \
        WORKS(stream##_restart(&context, out));                                                                        \
        WORKS(stream##_seek(&context, 1000003));                                                                       \
        WORKS(stream##_xor(&context, out, out, BLOCK_BYTES));                                                          \
        reveal(out, BLOCK_BYTES);                                                                                      \
    } while (0)

static void ciphers(void) {
    for (size_t key_len = 16; key_len <= 32; key_len += 8) {
        TRY_CIPHER(ls_aes, ls_aes_ctr, key_len);
        TRY_CIPHER(ls_camellia, ls_camellia_ctr, key_len);
    }
#if DISPATCHES
    printf("engine aes %u\nengine aes_ctr %u\n", ls_aes_pick_engine(), ls_aes_ctr_pick_engine());
    printf("engine camellia %u\n", ls_camellia_pick_engine());
    printf("engine camellia_ctr %u\n", ls_camellia_ctr_pick_engine());
#endif
}

static void run(const char *wanted) {
    static const struct {
        const char *name;
        void (*run)(void);
    } topics[] = {{"curve", curve},   {"x25519", x25519}, {"group", group},    {"rsa", rsa},
                  {"modexp", modexp}, {"hashes", hashes}, {"ciphers", ciphers}};
    for (size_t i = 0; i < sizeof topics / sizeof topics[0]; i++) {
        if (!wanted || !strcmp(wanted, topics[i].name)) {
            topics[i].run();
        }
    }
}

int main(int count, char **arguments) {
    require(RUNNING_ON_VALGRIND, "running under Valgrind");
    run(count > 1 ? arguments[1] : NULL);
#if DISPATCHES
    const unsigned found = ls_cpu_detect();
    printf("cpuid %u\n", found);
    if (count > 1) {
        return 0;
    }
    /* Valgrind's CPUID hides ADX, but it runs those instructions wherever it offers AVX2. */
    if (found & LS_CPU_AVX2) {
        ls_cpu_level = found & LS_CPU_ADX ? LS_CPU_BASELINE : LS_CPU_ADX;
        run(NULL);
    }
    const unsigned older[] = {0, LS_CPU_SSSE3, LS_CPU_SSSE3 | LS_CPU_AES};
    for (size_t i = 0; i < sizeof older / sizeof older[0]; i++) {
        ls_cpu_level = LS_CPU_BASELINE | (found & older[i]);
        ciphers();
    }
#endif
    return 0;
}
