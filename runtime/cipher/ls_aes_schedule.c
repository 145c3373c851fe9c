/* FIPS 197's key expansion. A word's first byte is its lowest. */
#include "ls_cipher.h"

static uint32_t substituted(unsigned engine, uint32_t *state, uint32_t word) {
    state[0] = word;
    ls_cipher_call_substitute(engine, state);
    return state[0];
}

void ls_cipher_schedule(unsigned engine, uint32_t *state, const uint8_t *key, unsigned key_len) {
    const unsigned key_words = key_len / 4;
    const unsigned rounds = key_words + 6;
    uint32_t *const words = state + LS_CIPHER_KEYS_AT(engine) / 4;
    for (unsigned i = 0; i < key_len; i++) {
        *ls_cipher_byte(words, i) = key[i];
    }
    uint32_t word = words[key_words - 1];
    unsigned constant = 1;
    unsigned column = 0;
    for (unsigned i = key_words; i < 4 * (rounds + 1); i++) {
        if (column == 0) {
            word = substituted(engine, state, word >> 8 | word << 24) ^ constant;
            constant = constant << 1 ^ (constant & 0x80U ? 0x11BU : 0U);
        } else if (column == 4 && key_words == 8) {
            word = substituted(engine, state, word);
        }
        word ^= words[i - key_words];
        words[i] = word;
        column = column + 1 == key_words ? 0 : column + 1;
    }
    state[LS_CIPHER_ROUNDS_WORD] = rounds;
}
