#include "ls_wipe.h"

#include "ls_config.h"

/* Room for the C frames above a kernel, even at -O0. They hold pointers and digits, never whole numbers. */
#define C_FRAME_BYTES (96 * sizeof(void *))

void ls_wipe(void *memory, size_t size) {
    volatile uint8_t *bytes = memory;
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
