/* GMP, at the level of limbs, where it is fastest. */
#include "contestant.h"

#include <gmp.h>

static mp_limb_t a[MOST_LIMBS], b[MOST_LIMBS], out[2 * MOST_LIMBS];

const char *contestant_version(void) {
    return gmp_version;
}

int contestant_prepare(const struct work *work) {
    copy_reversed(a, work->a, work->size);
    copy_reversed(b, work->b, work->size);
    return 1;
}

int contestant_run(const struct work *work, long calls) {
    const mp_size_t limbs = (mp_size_t)((work->size + sizeof *a - 1) / sizeof *a);
    if (work->operation == SQR) {
        while (calls--) {
            mpn_sqr(out, a, limbs);
        }
    } else {
        while (calls--) {
            mpn_mul_n(out, a, b, limbs);
        }
    }
    return 1;
}

int contestant_result(const struct work *work, uint8_t *result) {
    copy_reversed(result, out, result_size(work));
    return 1;
}
