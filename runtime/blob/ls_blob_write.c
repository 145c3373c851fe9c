#include "ls_blob.h"

static void put_two_bytes(uint8_t *bytes, size_t value) {
    bytes[0] = (uint8_t)(value >> 8);
    bytes[1] = (uint8_t)value;
}

void ls_blob_begin(uint8_t *blob, unsigned kind) {
    blob[0] = 'L';
    blob[1] = 'S';
    blob[2] = LS_BLOB_VERSION;
    blob[3] = (uint8_t)kind;
    put_two_bytes(blob + 4, LS_BLOB_HEADER_BYTES);
}

size_t ls_blob_length(const uint8_t *blob) {
    return (size_t)blob[4] << 8 | blob[5];
}

uint8_t *ls_blob_append(uint8_t *blob, unsigned field, unsigned form, unsigned parameter, size_t length) {
    uint8_t *const record = blob + ls_blob_length(blob);
    record[0] = (uint8_t)field;
    record[1] = (uint8_t)form;
    put_two_bytes(record + 2, parameter);
    put_two_bytes(record + 4, length);
    put_two_bytes(blob + 4, ls_blob_length(blob) + LS_BLOB_RECORD_BYTES + length);
    return record + LS_BLOB_RECORD_BYTES;
}
