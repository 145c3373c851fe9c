/* What firmware would supply: a random generator, which here replays a script. Only test images link it.
 * firmware.py puts the library's one include before this text. */
#include <stddef.h>
#include <stdint.h>

/* A script is these bytes, then the opening draw, then the draw that follows it. client.py writes it. */
enum { CALLS, DRAW_BYTES, OPENING_DRAWS, FAILS, DRAWS };
/* Its low byte is zero, so that a caller who narrows it sees success. */
enum { FAILURE = 0x100 };

int limbsmith_harness_fill(void *state, uint8_t *out, size_t len) {
    uint8_t *script = (uint8_t *)state;
    if (len != script[DRAW_BYTES]) {
        return FAILURE;
    }
    const int opening = script[CALLS] < script[OPENING_DRAWS];
    const volatile uint8_t *draw = script + DRAWS + (opening ? 0 : len);
    for (size_t i = 0; i < len; i++) {
        out[i] = draw[i];
    }
    if (script[CALLS] < UINT8_MAX) {
        script[CALLS]++;
    }
    return !opening && script[FAILS] ? FAILURE : 0;
}

#ifdef LS_MAX_DIGEST_BYTES
size_t limbsmith_harness_state_bytes(int of_hmac) {
    return of_hmac ? sizeof(ls_hmac_state) : sizeof(ls_hash_state);
}
#endif
