/* Constant-time inversion modulo an odd prime, by Bernstein and Yang's divsteps. */
#ifndef LS_RING_DIVSTEPS_H
#define LS_RING_DIVSTEPS_H

#include "ls_ring_kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A signed number has one more limb, which is zero or all ones. */
#define LS_RING_SIGNED_LIMBS (LS_RING_LIMBS + 1)

/* All of it is secret, and the caller wipes it. */
typedef struct {
    /* A batch's matrix (u, v, q, r), and then its count of -delta - 1/2. */
    ls_limb state[LS_RING_STATE_LIMBS];
    /* (f, g), (d, e) and room for the next of either, in turns. */
    ls_limb pairs[3][2 * LS_RING_SIGNED_LIMBS];
} ls_ring_inverter;

/* a = 1 / a, for a reduced a, with the ring's scaling on both sides. Zero stays zero. */
void ls_ring_invert(ls_limb *a, ls_ring_inverter *scratch);

#ifdef __cplusplus
}
#endif

#endif
