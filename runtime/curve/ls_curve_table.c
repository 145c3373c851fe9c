#include "ls_curve_point.h"

/* Each addition leaves 2P on the sum's Z, so the next needs no aligning. The ratios between one Z and the next then let
 * one inversion serve every entry. P is public, and its order is far above the largest multiple. */
void ls_curve_odd_multiples(ls_limb *table, unsigned entries, ls_curve_work *work) {
    ls_limb *const slots = work->slots;
    ls_limb *const last = table + (size_t)(entries - 1) * LS_CURVE_AFFINE_LIMBS;
    ls_limb *entry = table;
    ls_limb *ratio = last + LS_CURVE_AFFINE_LIMBS;
    if (entries == 1) {
        ls_copy(table, slots + LS_CURVE_U, LS_CURVE_AFFINE_LIMBS);
        return;
    }
    ls_curve_start(slots);
    ls_curve_public_double(slots);
    ls_curve_public_align(slots);
    ls_swap(slots + LS_CURVE_X, slots + LS_CURVE_U, LS_CURVE_AFFINE_LIMBS);
    for (;;) {
        ls_copy(entry, slots + LS_CURVE_X, LS_CURVE_AFFINE_LIMBS);
        LS_PROGRESS();
        if (entry == last) {
            break;
        }
        ls_curve_public_add(slots);
        ls_copy(ratio, slots + LS_CURVE_RATIO, LS_CURVE_LIMBS);
        entry += LS_CURVE_AFFINE_LIMBS;
        ratio += LS_CURVE_LIMBS;
    }
    ls_curve_invert(slots + LS_CURVE_Z, &work->scratch.inverter);
    for (;;) {
        ls_copy(slots + LS_CURVE_U, entry, LS_CURVE_AFFINE_LIMBS);
        ls_curve_public_align(slots);
        ls_copy(entry, slots + LS_CURVE_U, LS_CURVE_AFFINE_LIMBS);
        LS_PROGRESS();
        if (entry == table) {
            break;
        }
        entry -= LS_CURVE_AFFINE_LIMBS;
        ratio -= LS_CURVE_LIMBS;
        ls_curve_modmul(slots + LS_CURVE_Z, slots + LS_CURVE_Z, ratio);
    }
}
