#include "ls_ring_power.h"

/* A step is two bytes: a count of squarings, then a kept power to multiply by and a place to keep the result, four bits
 * each. The base starts in place 0, and a step that does nothing ends the chain. */
#define NOWHERE 0xFU
/* As a count: take the kept power in place of the running one. */
#define RESTART 0xFFU

void ls_ring_power(ls_limb *a, const uint8_t *chain, ls_ring_powers *powers) {
    unsigned place = 0;
    for (;; chain += 2) {
        if (place != NOWHERE) {
            ls_copy(powers->kept[place], a, LS_RING_LIMBS);
        }
        unsigned squarings = LS_FLASH_BYTE(chain);
        const unsigned factor = LS_FLASH_BYTE(chain + 1) >> 4;
        place = LS_FLASH_BYTE(chain + 1) & NOWHERE;
        if (squarings == RESTART) {
            ls_copy(a, powers->kept[factor], LS_RING_LIMBS);
            continue;
        }
        if (!squarings && factor == NOWHERE) {
            return;
        }
        while (squarings--) {
            ls_ring_modsqr(a, a);
            LS_PROGRESS();
        }
        if (factor != NOWHERE) {
            ls_ring_modmul(a, a, powers->kept[factor]);
            LS_PROGRESS();
        }
    }
}
