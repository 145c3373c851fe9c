/* Secret powers of g: by a comb for a named group, and by fixed windows for any other. */
#ifndef LS_GROUP_BASE_H
#define LS_GROUP_BASE_H

#include "ls_group.h"

/* Of the table that ls_group_raise_base needs. */
#if LS_GROUP_IS_NAMED
#define LS_GROUP_BASE_LIMBS (2 * LS_GROUP_P_LIMBS)
#else
#define LS_GROUP_BASE_LIMBS LS_GROUP_P_TABLE_LIMBS
#endif

typedef struct {
    ls_group_p_modulus modulus;
    ls_group_p_number power;
    ls_blob blob;
    ls_span exponent;
} ls_group_power;

/* work->power = g^exponent, not scaled, for an exponent of at most LS_GROUP_PRIVATE_BYTES. These return 0 if the group
 * is malformed. */
int ls_group_raise_base(ls_group_power *work, const ls_blob *blob, const uint8_t *exponent, size_t length,
                        ls_limb *table);

#ifdef LS_GROUP_P_WINDOW
/* The same for an exponent of any length, with a table of LS_GROUP_P_TABLE_LIMBS. */
int ls_group_raise_by_windows(ls_group_power *work, const ls_blob *blob, const uint8_t *exponent, size_t length,
                              ls_limb *table);
#endif

#endif
