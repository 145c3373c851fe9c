/* Firmware that uses converted keys: key_calls COMMAND [BLOB] reads its input and writes its result as bytes. */
#include <stdio.h>
#include <string.h>

#include "device.h"
#include "legacy.h"

static uint8_t blob[4096];
static uint8_t in[128];
static uint8_t out[128];

static int counting(void *state, uint8_t *bytes, size_t len) {
    while (len--) {
        *bytes++ = ++*(uint8_t *)state;
    }
    return 0;
}

static ls_status call(const char *command, size_t blob_len, size_t in_len, size_t *out_len) {
    uint8_t counter = 0;
    const ls_rng rng = {counting, &counter};
    if (!strcmp(command, "sign")) {
        acme_rsa1024_private key = device;
        ls_status status = blob_len ? acme_rsa1024_private_load(&key, blob, blob_len) : LS_OK;
        status = status ? status : acme_rsa1024_pkcs1_sign(out, &key, &acme_sha256, in, in_len, &rng);
        return status ? status : acme_rsa1024_pkcs1_verify(&device_public, &acme_sha256, in, in_len, out, sizeof out);
    }
    if (!strcmp(command, "raw")) {
        acme_rsa1024_public key;
        const ls_status status = acme_rsa1024_public_load(&key, blob, blob_len);
        return status ? status : acme_rsa1024_public_raw(out, &key, in, in_len);
    }
    acme_group1024_160 group = legacy_group;
    ls_status status = blob_len ? acme_group1024_160_load(&group, blob, blob_len) : LS_OK;
    if (!strcmp(command, "power")) {
        return status ? status : acme_group1024_160_dsa_public_key(out, &group, in);
    }
    status = status ? status : acme_group1024_160_dsa_sign_deterministic(out, &group, legacy, in, in_len, &acme_sha256);
    *out_len = 2 * sizeof legacy;
    return status
               ? status
               : acme_group1024_160_dsa_verify(&group, legacy_public, sizeof legacy_public, in, in_len, out, *out_len);
}

int main(int argc, char **argv) {
    FILE *const file = argc > 2 ? fopen(argv[2], "rb") : NULL;
    const size_t blob_len = file ? fread(blob, 1, sizeof blob, file) : 0;
    size_t out_len = sizeof out;
    const ls_status status = call(argv[1], blob_len, fread(in, 1, sizeof in, stdin), &out_len);
    return fwrite(out, 1, out_len, stdout) == out_len ? (int)status : -1;
}
