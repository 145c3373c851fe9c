#include <stdint.h>

#include "limbsmith.h"
#include "ls_hash.h"
#include "ls_memory.h"

/* The first 64 bits of the fractions of the square roots of the ninth to sixteenth primes. */
static const uint32_t initial[16] LS_FLASH = {
    0xcbbb9d5d, 0xc1059ed8, 0x629a292a, 0x367cd507, 0x9159015a, 0x3070dd17, 0x152fecd8, 0xf70e5939,
    0x67332667, 0xffc00b31, 0x8eb44a87, 0x68581511, 0xdb0c2e0d, 0x64f98fa7, 0x47b5481d, 0xbefa4fa4,
};

const ls_hash ls_sha384 = {5, 48, 128, initial, ls_sha512_compress};
