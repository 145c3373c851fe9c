/* libgcrypt. It squares by multiplying. */
#include "contestant.h"

#include <gcrypt.h>
#include <string.h>

static gcry_mpi_t a, b, out;
static gcry_ctx_t curve;
static gcry_mpi_point_t peer, shared;
static uint8_t secret[P256_BYTES];

const char *contestant_version(void) {
    return gcry_check_version(NULL);
}

static int write_out(uint8_t *bytes, size_t size) {
    const size_t used = (gcry_mpi_get_nbits(out) + 7) / 8;
    memset(bytes, 0, size);
    return used <= size && !gcry_mpi_print(GCRYMPI_FMT_USG, bytes + size - used, used, NULL, out);
}

int contestant_prepare(const struct work *work) {
    if (!gcry_check_version(NULL) || gcry_control(GCRYCTL_INITIALIZATION_FINISHED, 0) ||
        gcry_mpi_scan(&a, GCRYMPI_FMT_USG, work->a, work->size, NULL) ||
        gcry_mpi_scan(&b, GCRYMPI_FMT_USG, work->b, work->size, NULL)) {
        return 0;
    }
    out = gcry_mpi_new(0);
    if (work->operation != P256_ECDH) {
        return 1;
    }
    /* This flag selects the multiplication that is meant for private keys. */
    gcry_mpi_set_flag(a, GCRYMPI_FLAG_SECURE);
    peer = gcry_mpi_point_new(0);
    shared = gcry_mpi_point_new(0);
    gcry_mpi_set_opaque_copy(b, work->b, 8 * P256_POINT_BYTES);
    return !gcry_mpi_ec_new(&curve, NULL, "NIST P-256");
}

static int exchange(void) {
    if (gcry_mpi_ec_decode_point(peer, b, curve) || !gcry_mpi_ec_curve_point(peer, curve)) {
        return 0;
    }
    gcry_mpi_ec_mul(shared, a, peer, curve);
    return !gcry_mpi_ec_get_affine(out, NULL, shared, curve) && write_out(secret, sizeof secret);
}

int contestant_run(const struct work *work, long calls) {
    int ok = 1;
    while (calls--) {
        if (work->operation == P256_ECDH) {
            ok &= exchange();
        } else {
            gcry_mpi_mul(out, a, work->operation == SQR ? a : b);
        }
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *result) {
    return write_out(result, result_size(work));
}
