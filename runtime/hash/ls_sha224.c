#include <stdint.h>

#include "limbsmith.h"
#include "ls_hash.h"
#include "ls_memory.h"

/* The second 32 bits of the fractions of the square roots of the ninth to sixteenth primes. */
static const uint32_t initial[8] LS_FLASH = {
    0xc1059ed8, 0x367cd507, 0x3070dd17, 0xf70e5939, 0xffc00b31, 0x68581511, 0x64f98fa7, 0xbefa4fa4,
};

const ls_hash ls_sha224 = {3, 28, 64, initial, ls_sha256_compress};
