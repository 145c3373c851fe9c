#include "ls_memory.h"

/* Room for the C frames above a kernel, even at -O0. */
#define C_FRAME_BYTES (96 * sizeof(void *))

#if !LS_FLASH_IS_MAPPED
void ls_load(ls_limb *out, const ls_limb *constant, unsigned limbs) {
    const uint8_t *from = (const uint8_t *)constant;
    for (uint8_t *to = (uint8_t *)out; to != (uint8_t *)(out + limbs); to++) {
        *to = LS_FLASH_BYTE(from++);
    }
}
#endif

void ls_copy(ls_limb *out, const ls_limb *a, unsigned limbs) {
    const ls_limb *const end = a + limbs;
    do {
        *out++ = *a++;
    } while (a != end);
}

void ls_copy_bytes(uint8_t *out, const uint8_t *bytes, size_t size) {
    while (size--) {
        *out++ = *bytes++;
    }
}

void ls_zero(ls_limb *out, unsigned limbs) {
    for (volatile ls_limb *limb = out; limb != out + limbs; limb++) {
        *limb = 0;
    }
}

void ls_wipe(void *memory, size_t size) {
    volatile uint8_t *bytes = (volatile uint8_t *)memory;
    while (size--) {
        *bytes++ = 0;
    }
}

LS_NOINLINE void ls_wipe_stack(void) {
    volatile ls_limb area[(LS_KERNEL_STACK_BYTES + C_FRAME_BYTES) / sizeof(ls_limb)];
    for (size_t i = 0; i < sizeof area / sizeof area[0]; i++) {
        area[i] = 0;
    }
}
