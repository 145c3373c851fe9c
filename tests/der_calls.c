/* Converts for test_der.py, in buffers of exactly the promised size so that a sanitizer sees any overrun.
 * Each input line is "e" or "d", half, a length and that many bytes in hex. Each output line is hex, or "refused". */
#include <stdio.h>
#include <stdlib.h>

#include "ls_der.h"

int main(void) {
    char action;
    size_t half, len;
    while (scanf(" %c %zu %zu", &action, &half, &len) == 3) {
        uint8_t *const in = malloc(len);
        uint8_t *const out = malloc(action == 'e' ? LS_DER_MAX_BYTES(half) : 2 * half);
        for (size_t i = 0; i < len; i++) {
            if (scanf("%2hhx", &in[i]) != 1) {
                exit(1);
            }
        }
        const size_t size = action == 'e' ? ls_der_encode(out, in, half) : 2 * half * ls_der_decode(out, half, in, len);
        for (size_t i = 0; i < size; i++) {
            printf("%02x", out[i]);
        }
        puts(size ? "" : "refused");
        free(in);
        free(out);
    }
    return 0;
}
