/* Signatures between raw r || s, of `half` bytes each, and the DER of SEQUENCE { INTEGER r, INTEGER s }.
 * half is from 1 to 128. The buffers must not overlap. Signatures are public, so the time depends on them. */
#ifndef LS_DER_H
#define LS_DER_H

#include <stddef.h>
#include <stdint.h>

#define LS_DER_INTEGER 0x02
#define LS_DER_SEQUENCE 0x30
/* The first length that needs the long form, whose first byte is this plus the count of the bytes that follow. */
#define LS_DER_LONG 0x80U

/* The size of an element with this much content, and of the longest signature. */
#define LS_DER_ELEMENT_BYTES(content) ((content) + 2 + ((content) >= LS_DER_LONG) + ((content) > 0xff))
#define LS_DER_MAX_BYTES(half) LS_DER_ELEMENT_BYTES(2 * LS_DER_ELEMENT_BYTES((half) + 1))

/* Returns the length written, which is at most LS_DER_MAX_BYTES(half). */
size_t ls_der_encode(uint8_t *der, const uint8_t *sig, size_t half);

/* Returns 1 if der is exactly what ls_der_encode gives for some signature. Otherwise returns 0, and sig may be
 * partly written. */
int ls_der_decode(uint8_t *sig, size_t half, const uint8_t *der, size_t der_len);

#endif
