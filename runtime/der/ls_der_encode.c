#include "ls_der.h"

#include <stddef.h>
#include <stdint.h>

/* The size of a number as an INTEGER's content: no leading zeros, bar one to keep it from looking negative. */
static size_t content_size(const uint8_t *number, size_t size) {
    while (size > 1 && *number == 0) {
        number++;
        size--;
    }
    return size + (*number >> 7);
}

static uint8_t *put_header(uint8_t *out, uint8_t tag, size_t size) {
    *out++ = tag;
    if (size > 0xff) {
        *out++ = LS_DER_LONG + 2;
        *out++ = (uint8_t)(size >> 8);
    } else if (size >= LS_DER_LONG) {
        *out++ = LS_DER_LONG + 1;
    }
    *out++ = (uint8_t)size;
    return out;
}

static uint8_t *put_integer(uint8_t *out, const uint8_t *number, size_t half, size_t size) {
    out = put_header(out, LS_DER_INTEGER, size);
    for (; size > 0; size--) {
        *out++ = size > half ? 0 : number[half - size];
    }
    return out;
}

size_t ls_der_encode(uint8_t *der, const uint8_t *sig, size_t half) {
    const size_t r_size = content_size(sig, half);
    const size_t s_size = content_size(sig + half, half);
    uint8_t *out = put_header(der, LS_DER_SEQUENCE, LS_DER_ELEMENT_BYTES(r_size) + LS_DER_ELEMENT_BYTES(s_size));
    out = put_integer(out, sig, half, r_size);
    out = put_integer(out, sig + half, half, s_size);
    return (size_t)(out - der);
}
