/* How public functions end, and how they draw random bytes. */
#ifndef LS_CALL_H
#define LS_CALL_H

#include "limbsmith.h"
#include "ls_memory.h"

/* An honest generator gives a usable value at least every other draw. */
#define LS_DRAWS 64U

/* Zeroes the output, which may be null, unless the status is LS_OK. Returns the status. */
ls_status ls_outcome(ls_status status, void *output, size_t length);

/* Wipes a structure that holds limbs, and what the caller's callees left on the stack. */
#define LS_FORGET(work) (ls_zero((ls_limb *)(void *)&(work), sizeof(work) / sizeof(ls_limb)), ls_wipe_stack())

static inline int ls_is_rng(const ls_rng *rng) {
    return rng && rng->fill;
}

#endif
