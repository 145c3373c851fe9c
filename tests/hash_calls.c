/* Hash calls for test_hashes.py, each with at most four arguments and a hash named by its index. */
#include "limbsmith.h"
#include "ls_hash.h"
#include "ls_rfc6979.h"

static const ls_hash *const hashes[] = {&ls_sha1, &ls_sha224, &ls_sha256, &ls_sha384, &ls_sha512};

int digest(uint8_t *out, size_t hash, const uint8_t *data, size_t len) {
    return ls_hash_digest(out, hashes[hash], data, len);
}

/* The key is the first half of the data, and the message is all of it. */
int mac(uint8_t *out, size_t hash, const uint8_t *data, size_t len) {
    return ls_hmac(out, hashes[hash], data, len / 2, data, len);
}

int hash_init(ls_hash_state *state, size_t hash) {
    return ls_hash_init(state, hashes[hash]);
}

int hmac_init(ls_hmac_state *state, size_t hash, const uint8_t *key, size_t len) {
    return ls_hmac_init(state, hashes[hash], key, len);
}

/* The deepest chain of internal calls, with nothing wiped. */
int unwiped_hmac_start(ls_hmac_state *state, size_t hash, const uint8_t *key, size_t len) {
    ls_hmac_start(state, hashes[hash], key, len);
    return (int)LS_HASH_STACK_BYTES;
}

/* The seed is the key and the digest. Two nonces of len bytes each go to out. */
int nonces(uint8_t *out, size_t hash, const uint8_t *seed, size_t len) {
    ls_rfc6979_state state;
    ls_rfc6979_start(&state, hashes[hash], seed, seed + len, len);
    ls_rfc6979_next(&state, out, len);
    ls_rfc6979_next(&state, out + len, len);
    return (int)(LS_RFC6979_STACK_BYTES + sizeof state);
}

/* Replaces the seed with the next checkpoint of SHAVS's Monte Carlo test. */
int monte_carlo(uint8_t *seed, size_t hash) {
    const size_t size = hashes[hash]->digest_bytes;
    uint8_t last[3][LS_MAX_DIGEST_BYTES];
    int status = 0;
    for (size_t i = 0; i < 1000; i++) {
        ls_hash_state state;
        status |= ls_hash_init(&state, hashes[hash]);
        for (size_t j = i; j < i + 3; j++) {
            status |= ls_hash_update(&state, j < 3 ? seed : last[j % 3], size);
        }
        status |= ls_hash_final(i == 999 ? seed : last[i % 3], &state);
    }
    return status;
}
