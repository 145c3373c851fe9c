#include "ls_number.h"

void ls_decode(ls_limb *out, unsigned limbs, const uint8_t *bytes, unsigned length) {
    ls_zero(out, limbs);
    while (length--) {
        ls_limb *const limb = out + length / sizeof(ls_limb);
        *limb = (ls_limb)(1U * *limb << 8 | *bytes++);
    }
}

void ls_encode(uint8_t *bytes, unsigned length, const ls_limb *a) {
    while (length--) {
        *bytes++ = (uint8_t)(a[length / sizeof(ls_limb)] >> (8 * (length % sizeof(ls_limb))));
    }
}

void ls_swap(ls_limb *a, ls_limb *b, unsigned limbs) {
    while (limbs--) {
        const ls_limb kept = a[limbs];
        a[limbs] = b[limbs];
        b[limbs] = kept;
    }
}

int ls_publicly_equal(const ls_limb *a, const ls_limb *b, unsigned limbs) {
    while (limbs--) {
        if (a[limbs] != b[limbs]) {
            return 0;
        }
    }
    return 1;
}

int ls_publicly_zero(const ls_limb *a, unsigned limbs) {
    while (limbs--) {
        if (a[limbs]) {
            return 0;
        }
    }
    return 1;
}
