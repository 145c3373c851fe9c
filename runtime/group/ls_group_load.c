/* Checks a stored group. That p and q are prime would cost far more, and is the caller's to ensure. */
#include "ls_group.h"
#if LS_GROUP_HAS_SIGNATURES
#include "ls_group_scalar.h"

static LS_NOINLINE int has_sound_order(const ls_blob *blob) {
    ls_group_order order;
    ls_limb scratch[3 * LS_GROUP_Q_LIMBS];
    return ls_group_open_order(&order, blob) && ls_group_q_is_consistent(order.modulus, order.r_squared, scratch);
}
#else
#define has_sound_order(blob) 1
#endif

static LS_NOINLINE int has_sound_generator(const ls_blob *blob) {
    ls_group_p_modulus modulus;
    ls_group_p_number power;
    union {
        ls_limb scratch[3 * LS_GROUP_P_LIMBS];
        ls_group_p_term term;
    } stage;
    if (!ls_group_open(modulus, power, blob, stage.scratch) ||
        !ls_group_p_is_consistent(modulus, power, stage.scratch) || !ls_group_read_generator(stage.scratch, blob) ||
        !ls_group_is_in_range(stage.scratch, modulus, stage.scratch + LS_GROUP_P_LIMBS)) {
        return 0;
    }
    ls_group_p_modmul(power, power, stage.scratch, modulus);
    ls_copy(stage.term.powers, power, LS_GROUP_P_LIMBS);
    return ls_group_find_order(&stage.term.exponent, blob) && ls_group_power_is_one(&stage.term, modulus, power);
}

ls_status ls_group_load(ls_group *group, const uint8_t *blob, size_t blob_len) {
    if (!group || !blob) {
        return ls_outcome(LS_ERR_NULL, group, sizeof *group);
    }
    ls_wipe(group, sizeof *group);
    group->blob.read = ls_read_ram;
    group->blob.at.pointer = blob;
    const ls_blob *const stored = &group->blob;
    const int is_sound = ls_blob_is_whole(stored, blob_len) && has_sound_order(stored) && has_sound_generator(stored);
    return ls_outcome(is_sound ? LS_OK : LS_ERR_KEY, group, sizeof *group);
}
