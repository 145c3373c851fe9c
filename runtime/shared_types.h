/* A source of random bytes. fill writes len of them and returns 0, or returns anything else if it cannot. */
typedef struct {
    int (*fill)(void *state, uint8_t *out, size_t len);
    void *state;
} ls_rng;

#define LS_MAX_DIGEST_BYTES 64
#define LS_MAX_BLOCK_BYTES 128

typedef struct ls_hash_state ls_hash_state;

/* A hash function. Callers may read id, digest_bytes and block_bytes; the rest is the library's. */
typedef struct ls_hash {
    /* TLS 1.2's HashAlgorithm: 2 for SHA-1, then 3 to 6 for SHA-224, SHA-256, SHA-384 and SHA-512. */
    uint8_t id;
    uint8_t digest_bytes;
    uint8_t block_bytes;
    /* The first chaining value: block_bytes / 8 words, in program memory on AVR. */
    const uint32_t *initial;
    /* Folds a block into state->chain, and overwrites state->buffer. The block may be that buffer. */
    void (*compress)(ls_hash_state *state, const uint8_t *block);
} ls_hash;

/* A hash in progress. Its fields are the library's. A copy carries on from the same point. */
struct ls_hash_state {
    /* The unfinished block, and then its message schedule. */
    union {
        uint8_t bytes[LS_MAX_BLOCK_BYTES];
        uint32_t words[LS_MAX_BLOCK_BYTES / 4];
        uint64_t long_words[LS_MAX_BLOCK_BYTES / 8];
    } buffer;
    /* A 64-bit word is kept as its high half, then its low half. */
    uint32_t chain[LS_MAX_DIGEST_BYTES / 4];
    /* The bytes so far. */
    uint32_t length_low, length_high;
    /* Null once the state is wiped. */
    const ls_hash *hash;
};

/* An HMAC in progress. It is as secret as the key. */
typedef struct {
    ls_hash_state inner;
    /* The outer hash's chaining value after its block of key. */
    uint32_t outer[LS_MAX_DIGEST_BYTES / 4];
} ls_hmac_state;
