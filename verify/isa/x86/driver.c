/* Calls x86 functions inside this process, on a stack that the caller can inspect. */
#include "driver.h"

#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

/* Images are linked at CODE_START. Only the top of the arena is ours: it holds the trampoline's frame. */
enum {
    CODE_START = 0x10000000,
    CODE_SIZE = 0x1000000,
    ARENA_SIZE = 0x8000,
    ARENA_START = CODE_START + CODE_SIZE - ARENA_SIZE,
    SECONDS_ALLOWED = 20
};

typedef uintptr_t (*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static uint8_t *memory;
static function callee;
static uint64_t callee_arguments[ARGUMENT_COUNT];
static uint64_t callee_result;

static uint8_t *locate(enum command command, uint64_t address, uint64_t size) {
    (void)command;
    return address >= CODE_START && address + size <= CODE_START + CODE_SIZE ? memory + (address - CODE_START) : NULL;
}

static void trampoline(void) {
    const uint64_t *a = callee_arguments;
    callee_result = callee(a[0], a[1], a[2], a[3], a[4], a[5]);
}

static int run_in_arena(void) {
    ucontext_t outer;
    ucontext_t inner;
    if (getcontext(&inner) != 0) {
        return -1;
    }
    inner.uc_stack.ss_sp = locate(WRITE, ARENA_START, ARENA_SIZE);
    inner.uc_stack.ss_size = ARENA_SIZE;
    inner.uc_link = &outer;
    makecontext(&inner, trampoline, 0);
    return swapcontext(&outer, &inner);
}

static struct outcome call(uint64_t entry, const uint64_t arguments[ARGUMENT_COUNT], uint64_t limit) {
    (void)limit;
    callee = (function)(uintptr_t)entry; /* NOLINT(performance-no-int-to-ptr) */
    memcpy(callee_arguments, arguments, sizeof callee_arguments);
    alarm(SECONDS_ALLOWED);
    const int status = run_in_arena();
    alarm(0);
    return (struct outcome){status == 0 ? NO_FAULT : CRASHED, callee_result, 0};
}

/* Returns the address just above its own return address. */
static uintptr_t find_stack_top(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) {
    return (uintptr_t)__builtin_frame_address(0) + 2 * sizeof(void *) + (a | b | c | d | e | f);
}

int main(void) {
    static const uint64_t zeros[ARGUMENT_COUNT];
    const int access = PROT_READ | PROT_WRITE | PROT_EXEC;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    memory = mmap((void *)CODE_START, CODE_SIZE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if ((uintptr_t)memory != CODE_START) {
        return 1;
    }
    return serve(ARENA_START, call((uintptr_t)find_stack_top, zeros, 0).result);
}
