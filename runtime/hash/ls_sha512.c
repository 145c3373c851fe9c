#include <stdint.h>

#include "limbsmith.h"
#include "ls_hash.h"
#include "ls_memory.h"

/* The first 64 bits of the fractions of the square roots of the first eight primes. */
static const uint32_t initial[16] LS_FLASH = {
    0x6a09e667, 0xf3bcc908, 0xbb67ae85, 0x84caa73b, 0x3c6ef372, 0xfe94f82b, 0xa54ff53a, 0x5f1d36f1,
    0x510e527f, 0xade682d1, 0x9b05688c, 0x2b3e6c1f, 0x1f83d9ab, 0xfb41bd6b, 0x5be0cd19, 0x137e2179,
};

const ls_hash ls_sha512 = {6, 64, 128, initial, ls_sha512_compress};
