/* libgcrypt. It squares by multiplying. */
#include "contestant.h"

#include <gcrypt.h>
#include <string.h>

static const char *const curve_names[] = {"NIST P-256", "NIST P-192", "brainpoolP256r1"};

static gcry_mpi_t a, b, out;
static gcry_ctx_t curve;
static gcry_mpi_point_t peer, shared;
static gcry_sexp_t key, digest;
static uint8_t answer[MOST_BYTES];

const char *contestant_version(void) {
    return gcry_check_version(NULL);
}

static int write_number(uint8_t *bytes, size_t size, gcry_mpi_t number) {
    const size_t used = (gcry_mpi_get_nbits(number) + 7) / 8;
    memset(bytes, 0, size);
    return used <= size && !gcry_mpi_print(GCRYMPI_FMT_USG, bytes + size - used, used, NULL, number);
}

static int prepare_exchange(const struct work *work) {
    /* This flag selects the multiplication that is meant for private keys. */
    gcry_mpi_set_flag(a, GCRYMPI_FLAG_SECURE);
    peer = gcry_mpi_point_new(0);
    shared = gcry_mpi_point_new(0);
    gcry_mpi_set_opaque_copy(b, work->b, (unsigned)(8 * point_size(work)));
    return !gcry_mpi_ec_new(&curve, NULL, curve_names[work->curve]);
}

static int prepare_signatures(const struct work *work) {
    const char *const name = curve_names[work->curve];
    const int size = (int)point_size(work);
    return !gcry_sexp_build(&digest, NULL, "(data (flags raw) (value %b))", MESSAGE_BYTES, work->message) &&
           !(work->operation == ECDSA_SIGN
                 ? gcry_sexp_build(&key, NULL, "(private-key (ecc (curve %s) (q %b) (d %M)))", name, size, work->b, a)
                 : gcry_sexp_build(&key, NULL, "(public-key (ecc (curve %s) (q %b)))", name, size, work->b));
}

int contestant_prepare(const struct work *work) {
    if (!gcry_check_version(NULL) || gcry_control(GCRYCTL_INITIALIZATION_FINISHED, 0) ||
        gcry_mpi_scan(&a, GCRYMPI_FMT_USG, work->a, work->size, NULL) ||
        gcry_mpi_scan(&b, GCRYMPI_FMT_USG, work->b, work->size, NULL)) {
        return 0;
    }
    out = gcry_mpi_new(0);
    return is_product(work) || (work->operation == ECDH ? prepare_exchange(work) : prepare_signatures(work));
}

static int exchange(const struct work *work) {
    if (gcry_mpi_ec_decode_point(peer, b, curve) || !gcry_mpi_ec_curve_point(peer, curve)) {
        return 0;
    }
    gcry_mpi_ec_mul(shared, a, peer, curve);
    return !gcry_mpi_ec_get_affine(out, NULL, shared, curve) && write_number(answer, work->size, out);
}

static int sign(const struct work *work) {
    gcry_sexp_t made = NULL;
    gcry_mpi_t r = NULL;
    gcry_mpi_t s = NULL;
    const int ok = !gcry_pk_sign(&made, digest, key) && !gcry_sexp_extract_param(made, NULL, "rs", &r, &s, NULL) &&
                   write_number(answer, work->size, r) && write_number(answer + work->size, work->size, s);
    gcry_mpi_release(r);
    gcry_mpi_release(s);
    gcry_sexp_release(made);
    return ok;
}

/* gcry_pk_verify parses the key on every call. */
static int verify(const struct work *work) {
    const int size = (int)work->size;
    const uint8_t *const r = work->signature;
    gcry_sexp_t given = NULL;
    if (gcry_sexp_build(&given, NULL, "(sig-val (ecdsa (r %b) (s %b)))", size, r, size, r + size)) {
        return 0;
    }
    answer[0] = !gcry_pk_verify(given, digest, key);
    gcry_sexp_release(given);
    return 1;
}

int contestant_run(const struct work *work, long calls) {
    int ok = 1;
    while (calls--) {
        if (is_product(work)) {
            gcry_mpi_mul(out, a, work->operation == SQR ? a : b);
        } else {
            ok &= work->operation == ECDH ? exchange(work) : work->operation == ECDSA_SIGN ? sign(work) : verify(work);
        }
    }
    return ok;
}

int contestant_result(const struct work *work, uint8_t *result) {
    if (is_product(work)) {
        return write_number(result, result_size(work), out);
    }
    memcpy(result, answer, result_size(work));
    return 1;
}
