/* Calls compiled functions inside this process, on any 64-bit Linux. The arena holds only their arguments. */
#include "driver.h"

#include <sys/mman.h>

/* Images are linked at CODE_START. */
enum {
    CODE_START = 0x10000000,
    CODE_SIZE = 0x1000000,
    ARENA_SIZE = 0x2000,
    ARENA_START = CODE_START + CODE_SIZE - ARENA_SIZE
};

typedef uint64_t word;
typedef word (*function)(word, word, word, word, word, word, word, word, word, word);

static uint8_t *memory;

static uint8_t *locate(enum command command, uint64_t address, uint64_t size) {
    (void)command;
    return address >= CODE_START && address + size <= CODE_START + CODE_SIZE ? memory + (address - CODE_START) : NULL;
}

static struct outcome call(uint64_t entry, const struct inputs *inputs, uint64_t limit) {
    const word *a = inputs->arguments;
    const function callee = (function)(uintptr_t)entry; /* NOLINT(performance-no-int-to-ptr) */
    alarm(seconds_allowed(limit));
    const uint64_t result = callee(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
    alarm(0);
    return (struct outcome){NO_FAULT, result, 0, 0};
}

int main(void) {
    const int access = PROT_READ | PROT_WRITE | PROT_EXEC;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    memory = mmap((void *)CODE_START, CODE_SIZE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return (uintptr_t)memory == CODE_START ? serve(ARENA_START, ARENA_START + ARENA_SIZE) : 1;
}
