/* Copying and wiping memory, and reading constants, which on AVR stay in flash. */
#ifndef LS_MEMORY_H
#define LS_MEMORY_H

#include <stddef.h>

#include "ls_config.h"

#if defined(_MSC_VER)
#define LS_NOINLINE __declspec(noinline)
#elif defined(__GNUC__)
#define LS_NOINLINE __attribute__((noinline))
#elif !defined(LS_NOINLINE)
#error "Define LS_NOINLINE as whatever stops this compiler from inlining a function: wiping the stack relies on it."
#endif

/* Marks each value that comes from a secret and is public by design: a status, a rejected candidate, a decrypted
 * length, or a modulus's length in bits. Nothing else that comes from a secret may reach a branch. A test defines this
 * to tell Valgrind. */
#ifndef LS_PUBLIC
#define LS_PUBLIC(value) (value)
#endif

/* LS_FETCH declares `name` as the limbs of a constant, in memory that a kernel can read. */
#if defined(__AVR__)
#include <avr/pgmspace.h>
#define LS_FLASH_IS_MAPPED 0
#define LS_FLASH PROGMEM
#define LS_FLASH_BYTE(address) pgm_read_byte(address)
#define LS_FLASH_WORD32(address) pgm_read_dword(address)
#define LS_FETCH(name, constant, limbs)                                                                                \
    ls_limb name[limbs];                                                                                               \
    ls_load(name, constant, limbs)
void ls_load(ls_limb *out, const ls_limb *constant, unsigned limbs);
#else
#define LS_FLASH_IS_MAPPED 1
#define LS_FLASH
#define LS_FLASH_BYTE(address) (*(address))
#define LS_FLASH_WORD32(address) (*(address))
#define LS_FETCH(name, constant, limbs) const ls_limb *const name = (constant)
#define ls_load ls_copy
#endif

void ls_copy(ls_limb *out, const ls_limb *a, unsigned limbs);
void ls_copy_bytes(uint8_t *out, const uint8_t *bytes, size_t size);

/* These two zero memory in a way that the compiler must keep. */
void ls_zero(ls_limb *out, unsigned limbs);
void ls_wipe(void *memory, size_t size);

/* Zeroes what the caller's callees left on the stack. They must not have been inlined into it. */
void ls_wipe_stack(void);

#endif
