#ifndef LS_WIPE_H
#define LS_WIPE_H

#include <stddef.h>

#define LS_NOINLINE __attribute__((noinline))

/* Zeroes memory in a way that the compiler must keep. */
void ls_wipe(void *memory, size_t size);

/* Zeroes what the caller's callees left on the stack. They must not have been inlined into it. */
void ls_wipe_stack(void);

#endif
