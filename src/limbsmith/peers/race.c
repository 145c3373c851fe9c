/* usage: race OPERATION CURVE A B MESSAGE SIGNATURE DOMAIN MILLISECONDS CONTESTANT.so...
 *
 * The contestants take turns at short runs, so that all meet the same clock speed and the same neighbours. Prints a
 * line for each: its best nanoseconds per call, its result in hex, and its version. */
#include "contestant.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FIRST_CONTESTANT = 9, MOST_CONTESTANTS = 16, RUN_NANOSECONDS = 200000 };

struct contestant {
    const char *path;
    void *library;
    int (*run)(const struct work *, long);
    long calls;
    double best;
};

static struct work work;

static void require(int condition, const char *subject, const char *complaint) {
    if (!condition) {
        (void)fprintf(stderr, "error: %s %s\n", subject, complaint);
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    require(clock_gettime(CLOCK_MONOTONIC, &time) == 0, "the clock", "cannot be read");
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static size_t read_hex(uint8_t *bytes, const char *text) {
    const size_t size = strlen(text) / 2;
    require(size <= MOST_BYTES, "an operand", "is too long");
    for (size_t index = 0; index < size; index++) {
        const char digits[3] = {text[2 * index], text[2 * index + 1], 0};
        bytes[index] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return size;
}

static void *function(const struct contestant *contestant, const char *name) {
    void *address = dlsym(contestant->library, name);
    require(address != NULL, name, "is not defined");
    return address;
}

static double time_run(const struct contestant *contestant) {
    const double start = now();
    require(contestant->run(&work, contestant->calls), contestant->path, "failed at its work");
    return now() - start;
}

static struct contestant enter(const char *path) {
    struct contestant contestant = {path, dlopen(path, RTLD_NOW | RTLD_LOCAL), NULL, 1, 0};
    require(contestant.library != NULL, dlerror(), "");
    int (*prepare)(const struct work *) = function(&contestant, "contestant_prepare");
    require(prepare(&work), path, "failed to prepare");
    contestant.run = function(&contestant, "contestant_run");
    /* The first call may set things up, and one slow run may be an interruption. */
    for (int long_runs = 0; long_runs < 3;) {
        contestant.best = time_run(&contestant);
        long_runs = contestant.best < RUN_NANOSECONDS ? 0 : long_runs + 1;
        contestant.calls *= long_runs ? 1 : 2;
    }
    return contestant;
}

static void report(const struct contestant *contestant) {
    const char *(*version)(void) = function(contestant, "contestant_version");
    int (*result)(const struct work *, uint8_t *) = function(contestant, "contestant_result");
    uint8_t bytes[2 * MOST_BYTES] = {0};
    require(result(&work, bytes), contestant->path, "gave no result");
    printf("%.3f ", contestant->best / (double)contestant->calls);
    for (size_t index = 0; index < result_size(&work); index++) {
        printf("%02x", bytes[index]);
    }
    printf(" %s\n", version());
}

int main(int argc, char **argv) {
    struct contestant contestants[MOST_CONTESTANTS];
    const int count = argc - FIRST_CONTESTANT;
    require(count > 0 && count <= MOST_CONTESTANTS, "the number of arguments", "is wrong");
    work.operation = (enum operation)strtol(argv[1], NULL, 10);
    work.curve = (enum curve)strtol(argv[2], NULL, 10);
    work.size = read_hex(work.a, argv[3]);
    read_hex(work.b, argv[4]);
    read_hex(work.message, argv[5]);
    read_hex(work.signature, argv[6]);
    read_hex(work.domain, argv[7]);
    for (int index = 0; index < count; index++) {
        contestants[index] = enter(argv[FIRST_CONTESTANT + index]);
    }
    const double end = now() + strtod(argv[8], NULL) * 1e6;
    while (now() < end) {
        for (struct contestant *each = contestants; each < contestants + count; each++) {
            const double elapsed = time_run(each);
            each->best = elapsed < each->best ? elapsed : each->best;
        }
    }
    for (int index = 0; index < count; index++) {
        report(&contestants[index]);
    }
    return 0;
}
