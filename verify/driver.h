/* The loop that every emulator driver shares.
 *
 * The driver first sends the bounds of its free memory. Each request is then three 64-bit words:
 * a command, an address and a size. emulator.py is the other end. */
#ifndef LIMBSMITH_DRIVER_H
#define LIMBSMITH_DRIVER_H

#include <stddef.h>
#include <stdint.h>

#ifndef DRIVER_WITHOUT_LIBC
#include <stdio.h>
#include <unistd.h>
#else
/* A driver that has no C library defines these. */
static long read(int descriptor, void *bytes, size_t size);
static long write(int descriptor, const void *bytes, size_t size);
static int dup(int descriptor);
static int dup2(int descriptor, int copy);
enum { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
#endif

enum command { WRITE, READ, LOAD, CALL };
enum fault { NO_FAULT, CRASHED, BROKE_CONVENTION, CHANGED_SAVED_REGISTERS };
enum { ARGUMENT_COUNT = 10 };

/* Follows a CALL request. A driver that counts cycles notes each arrival at the watched address. */
struct inputs {
    uint64_t watched, arguments[ARGUMENT_COUNT];
};

struct outcome {
    uint64_t fault, result, cycles, longest_gap;
};

/* For a driver that counts no cycles. */
static inline unsigned seconds_allowed(uint64_t cycles) {
    return 1 + (unsigned)(cycles >> 25);
}

/* Where these bytes are in the driver's own memory, or NULL. */
static uint8_t *locate(enum command command, uint64_t address, uint64_t size);
static struct outcome call(uint64_t entry, const struct inputs *inputs, uint64_t limit);

/* Reads from standard input, or writes to any other descriptor. Returns whether every byte went through. */
static int transfer(int descriptor, void *bytes, size_t size) {
    for (uint8_t *next = bytes; size > 0;) {
        const long done = descriptor == STDIN_FILENO ? read(descriptor, next, size) : write(descriptor, next, size);
        if (done <= 0) {
            return 0;
        }
        next += done;
        size -= (size_t)done;
    }
    return 1;
}

static int serve(uint64_t free_start, uint64_t free_end) {
    /* An emulator may print, so replies get a descriptor of their own. */
    const int replies = dup(STDOUT_FILENO);
    uint64_t bounds[2] = {free_start, free_end};
    uint64_t request[3] = {0};
    if (replies < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || !transfer(replies, bounds, sizeof bounds)) {
        return 1;
    }
    while (transfer(STDIN_FILENO, request, sizeof request)) {
        const uint64_t size = request[2];
        if (request[0] == CALL) {
            struct inputs inputs = {0};
            if (!transfer(STDIN_FILENO, &inputs, sizeof inputs)) {
                return 1;
            }
            struct outcome outcome = call(request[1], &inputs, size);
            if (!transfer(replies, &outcome, sizeof outcome)) {
                return 1;
            }
            continue;
        }
        uint8_t *bytes = locate((enum command)request[0], request[1], size);
        if (!bytes || !transfer(request[0] == READ ? replies : STDIN_FILENO, bytes, (size_t)size)) {
            return 1;
        }
    }
    return 0;
}

#endif
