#include "ls_der.h"

#include <stddef.h>
#include <stdint.h>

struct reader {
    const uint8_t *next;
    size_t left;
};

/* Steps over a header and returns the size of its content, which the input is then known to hold.
 * Returns 0 for a bad header; nothing in a signature is empty. */
static size_t take_header(struct reader *in, uint8_t tag) {
    const uint8_t *const header = in->next;
    /* No element is shorter, and one with a second length byte is far longer. */
    if (in->left < 3 || header[0] != tag) {
        return 0;
    }
    size_t size = header[1];
    size_t header_size = 2;
    if (size == LS_DER_LONG + 1 && header[2] >= LS_DER_LONG) {
        size = header[2];
        header_size = 3;
    } else if (size == LS_DER_LONG + 2 && header[2] != 0 && in->left > 3) {
        size = (size_t)header[2] << 8 | header[3];
        header_size = 4;
    } else if (size >= LS_DER_LONG) {
        return 0;
    }
    in->next += header_size;
    in->left -= header_size;
    return size <= in->left ? size : 0;
}

static int take_integer(uint8_t *number, size_t half, struct reader *in) {
    size_t size = take_header(in, LS_DER_INTEGER);
    const uint8_t *digits = in->next;
    if (size == 0 || digits[0] >= 0x80) {
        return 0;
    }
    in->next += size;
    in->left -= size;
    if (digits[0] == 0 && size > 1) {
        digits++;
        size--;
        if (digits[0] < 0x80) {
            return 0;
        }
    }
    if (size > half) {
        return 0;
    }
    /* Volatile, so that no compiler turns the loop into memset and memcpy. */
    for (volatile uint8_t *out = number; half > 0; half--) {
        *out++ = half > size ? 0 : *digits++;
    }
    return 1;
}

int ls_der_decode(uint8_t *sig, size_t half, const uint8_t *der, size_t der_len) {
    struct reader in;
    in.next = der;
    in.left = der_len;
    const size_t size = take_header(&in, LS_DER_SEQUENCE);
    return size != 0 && size == in.left && take_integer(sig, half, &in) && take_integer(sig + half, half, &in) &&
           in.left == 0;
}
