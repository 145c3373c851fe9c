/* Powers with a fixed, public exponent, by an addition chain. */
#ifndef LS_RING_POWER_H
#define LS_RING_POWER_H

#include "ls_memory.h"
#include "ls_ring_kernels.h"

typedef struct {
    ls_ring_number kept[LS_RING_KEPT_POWERS];
} ls_ring_powers;

/* Raises a scaled number in place. The chain is in flash. */
void ls_ring_power(ls_limb *a, const uint8_t *chain, ls_ring_powers *powers);

#endif
