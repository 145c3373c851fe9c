/* Numbers modulo q. They are plain unless a comment says scaled, and all of this takes constant time. */
#ifndef LS_GROUP_SCALAR_H
#define LS_GROUP_SCALAR_H

#include "ls_group.h"
#include "ls_group_q.h"

typedef struct {
    ls_group_q_modulus modulus;
    ls_group_q_number r_squared;
    ls_limb scratch[2 * LS_GROUP_Q_LIMBS];
} ls_group_order;

typedef struct {
    ls_group_q_term term;
    ls_blob blob;
    uint8_t exponent[LS_GROUP_ORDER_BYTES];
} ls_group_inverter;

/* Returns 0 if the group is malformed. */
int ls_group_open_order(ls_group_order *order, const ls_blob *blob);

/* Whether 0 < a < q. */
unsigned ls_group_is_scalar(const ls_limb *a, ls_group_order *order);

/* Reads LS_GROUP_ORDER_BYTES, and returns ls_group_is_scalar. */
unsigned ls_group_read_scalar(ls_limb *out, const uint8_t *bytes, ls_group_order *order);

/* As many leading bits as q has, which may come to q or more. */
void ls_group_leading_bits(ls_limb *out, const uint8_t *bytes, size_t length);

/* A big-endian number of any length, modulo q. */
void ls_group_reduce(ls_limb *out, const uint8_t *bytes, unsigned length, ls_group_order *order);

/* a = 1 / a, which comes out scaled: its product with a plain number is plain. */
void ls_group_invert(ls_limb *a, ls_group_order *order, ls_group_inverter *inverter);

#endif
