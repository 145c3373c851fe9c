#include "ls_ring.h"

unsigned ls_ring_is_nonzero(const ls_limb *a) {
    ls_ring_number difference;
    ls_zero(difference, LS_RING_LIMBS);
    return ls_ring_sub(difference, difference, a);
}

unsigned ls_ring_is_reduced(const ls_limb *a) {
    ls_ring_number difference;
    ls_load(difference, ls_ring_modulus, LS_RING_LIMBS);
    return ls_ring_sub(difference, a, difference);
}

void ls_ring_reduce_once(ls_limb *a) {
    ls_ring_number difference;
    ls_load(difference, ls_ring_modulus, LS_RING_LIMBS);
    ls_ring_select(a, difference, a, ls_ring_sub(difference, a, difference));
}
