/* The loop that every emulator driver shares.
 *
 * The driver first sends the bounds of its free memory. Each request is then three 64-bit words:
 * a command, an address and a size. emulator.py is the other end. */
#ifndef LIMBSMITH_DRIVER_H
#define LIMBSMITH_DRIVER_H

#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum command { WRITE, READ, LOAD, CALL };
enum fault { NO_FAULT, CRASHED, BROKE_CONVENTION };
enum { ARGUMENT_COUNT = 6 };

struct outcome {
    uint64_t fault, result, cycles;
};

/* Where these bytes are in the driver's own memory, or NULL. */
static uint8_t *locate(enum command command, uint64_t address, uint64_t size);
static struct outcome call(uint64_t entry, const uint64_t arguments[ARGUMENT_COUNT], uint64_t limit);

static int serve(uint64_t free_start, uint64_t free_end) {
    /* An emulator may print, so replies get a descriptor of their own. */
    FILE *replies = fdopen(dup(STDOUT_FILENO), "w");
    const uint64_t bounds[2] = {free_start, free_end};
    uint64_t request[3];
    if (!replies || dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || !fwrite(bounds, sizeof bounds, 1, replies)) {
        return 1;
    }
    while (fflush(replies) == 0 && fread(request, sizeof request, 1, stdin)) {
        const uint64_t size = request[2];
        if (request[0] == CALL) {
            uint64_t arguments[ARGUMENT_COUNT];
            if (!fread(arguments, sizeof arguments, 1, stdin)) {
                return 1;
            }
            const struct outcome outcome = call(request[1], arguments, size);
            if (!fwrite(&outcome, sizeof outcome, 1, replies)) {
                return 1;
            }
            continue;
        }
        uint8_t *bytes = locate((enum command)request[0], request[1], size);
        if (!bytes || size != (request[0] == READ ? fwrite(bytes, 1, size, replies) : fread(bytes, 1, size, stdin))) {
            return 1;
        }
    }
    return 0;
}

#endif
