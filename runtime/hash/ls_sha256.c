#include <stdint.h>

#include "limbsmith.h"
#include "ls_hash.h"
#include "ls_memory.h"

/* The first 32 bits of the fractions of the square roots of the first eight primes. */
static const uint32_t initial[8] LS_FLASH = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

const ls_hash ls_sha256 = {4, 32, 64, initial, ls_sha256_compress};
