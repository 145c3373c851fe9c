/* Calls x86 functions inside this process, on a stack that the caller can inspect. Built with TIMED, it also times
 * them. It uses no C library, so that i386 needs no multilib. */
#define DRIVER_WITHOUT_LIBC
#include "driver.h"

/* Images are linked at CODE_START. Above the arena is room for arguments that go on the stack. */
enum { CODE_START = 0x10000000, CODE_SIZE = 0x1000000, ARENA_SIZE = 0x8000, ARENA_END = CODE_START + CODE_SIZE - 64 };

#ifdef __x86_64__
enum { SYS_READ = 0, SYS_WRITE = 1, SYS_MMAP = 9, SYS_DUP = 32, SYS_DUP2 = 33, SYS_ALARM = 37, SYS_CLOCK = 228 };
#else
enum { SYS_READ = 3, SYS_WRITE = 4, SYS_MMAP = 192, SYS_DUP = 41, SYS_DUP2 = 63, SYS_ALARM = 27, SYS_CLOCK = 265 };
#endif
enum { READ_WRITE_EXECUTE = 7, PRIVATE_ANONYMOUS = 0x22, MONOTONIC = 1 };

long system_call(const long request[7]);
uintptr_t call_on_stack(uintptr_t entry, const uintptr_t arguments[ARGUMENT_COUNT], uintptr_t top);

static long read(int descriptor, void *bytes, size_t size) {
    return system_call((const long[7]){SYS_READ, descriptor, (long)bytes, (long)size});
}

static long write(int descriptor, const void *bytes, size_t size) {
    return system_call((const long[7]){SYS_WRITE, descriptor, (long)bytes, (long)size});
}

static int dup(int descriptor) {
    return (int)system_call((const long[7]){SYS_DUP, descriptor});
}

static int dup2(int descriptor, int copy) {
    return (int)system_call((const long[7]){SYS_DUP2, descriptor, copy});
}

static uint8_t *locate(enum command command, uint64_t address, uint64_t size) {
    (void)command;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return address >= CODE_START && address + size <= CODE_START + CODE_SIZE ? (uint8_t *)(uintptr_t)address : NULL;
}

#ifdef TIMED
enum { RUN_NANOSECONDS = 100000, TOTAL_NANOSECONDS = 50000000 };

void call_repeatedly(uintptr_t entry, const uintptr_t arguments[ARGUMENT_COUNT], uintptr_t count);

static uint64_t now(void) {
    long time[2] = {0};
    system_call((const long[7]){SYS_CLOCK, MONOTONIC, (long)time});
    return (uint64_t)time[0] * 1000000000U + (uint64_t)time[1];
}

static uint64_t time_run(uintptr_t callee, const uintptr_t arguments[ARGUMENT_COUNT], unsigned doublings) {
    const uint64_t start = now();
    call_repeatedly(callee, arguments, (uintptr_t)1 << doublings);
    return now() - start;
}

/* The best of many runs, each too short to be interrupted often. Calls double in number until a run is long enough. */
static uint64_t picoseconds_per_call(uintptr_t callee, const uintptr_t arguments[ARGUMENT_COUNT]) {
    const uint64_t end = now() + TOTAL_NANOSECONDS;
    uint64_t best = UINT64_MAX;
    unsigned doublings = 0;
    while (best == UINT64_MAX || now() < end) {
        const uint64_t elapsed = time_run(callee, arguments, doublings);
        if (elapsed < RUN_NANOSECONDS) {
            doublings++;
            best = UINT64_MAX;
        } else if (elapsed < best) {
            best = elapsed;
        }
    }
    return best * 1000 >> doublings;
}
#endif

static struct outcome call(uint64_t entry, const struct inputs *inputs, uint64_t limit) {
    struct outcome outcome = {NO_FAULT, 0, 0, 0};
    uintptr_t words[ARGUMENT_COUNT];
    for (int index = 0; index < ARGUMENT_COUNT; index++) {
        words[index] = (uintptr_t)inputs->arguments[index];
    }
    system_call((const long[7]){SYS_ALARM, (long)seconds_allowed(limit)});
    outcome.result = call_on_stack((uintptr_t)entry, words, ARENA_END);
#ifdef TIMED
    outcome.cycles = picoseconds_per_call((uintptr_t)entry, words);
#endif
    system_call((const long[7]){SYS_ALARM, 0});
    return outcome;
}

int main(void) {
    const long request[7] = {SYS_MMAP, CODE_START, CODE_SIZE, READ_WRITE_EXECUTE, PRIVATE_ANONYMOUS, -1, 0};
    return system_call(request) == CODE_START ? serve(ARENA_END - ARENA_SIZE, ARENA_END) : 1;
}
