#ifndef LS_WIPE_H
#define LS_WIPE_H

#include <stddef.h>

#if defined(_MSC_VER)
#define LS_NOINLINE __declspec(noinline)
#elif defined(__GNUC__)
#define LS_NOINLINE __attribute__((noinline))
#elif !defined(LS_NOINLINE)
#error "Define LS_NOINLINE as whatever stops this compiler from inlining a function: wiping the stack relies on it."
#endif

/* Zeroes memory in a way that the compiler must keep. */
void ls_wipe(void *memory, size_t size);

/* Zeroes what the caller's callees left on the stack. They must not have been inlined into it. */
void ls_wipe_stack(void);

#endif
