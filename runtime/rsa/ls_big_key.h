/* What RSA needs of a ring, whether its modulus is n or a prime. */
#ifndef LS_BIG_KEY_H
#define LS_BIG_KEY_H

#include "ls_big.h"

/* How many of the modulus's top eight bits are clear, up to its highest one. */
unsigned ls_big_spare_bits(const ls_limb *modulus);

/* As ls_big_open, but it also returns 0 unless the modulus has the ring's length in bytes. */
int ls_big_open_whole(ls_limb *modulus, ls_limb *r_squared, const ls_blob *blob, unsigned field, ls_limb *scratch);

/* The same, but it computes every constant, and also returns 0 if the blob has a different one. */
int ls_big_open_checked(ls_limb *modulus, ls_limb *r_squared, const ls_blob *blob, unsigned field, ls_limb *scratch);

/* Appends a prepared modulus to a blob, with the constants that this build takes. */
void ls_big_store(uint8_t *blob, unsigned field, const ls_limb *modulus, const ls_limb *r_squared);

/* out = base^(e - 1), both scaled, for the key's public exponent. Time depends on e alone, and the two must not
 * overlap. Returns 0 unless e is odd and at least 3. */
int ls_big_power_below_e(ls_limb *out, const ls_limb *base, const ls_blob *blob, const ls_limb *modulus);

#endif
