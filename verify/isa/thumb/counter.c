/* A Unicorn block hook that adds up cycles. It asks counter.py once for the cost of each step between two blocks. */
#include <stdint.h>

enum { TABLE_BITS = 15, PROBES = 8, POLL_INTERVAL = 1 << 16 };

/* A block is its size above its 32-bit address. Zero is no block. */
struct step {
    uint64_t earlier, block, cost;
};

struct counter {
    uint64_t cycles, last_sighting, longest_gap, watched, earlier, blocks;
    uint64_t (*cost)(uint64_t earlier, uint64_t block);
    void (*poll)(void);
    struct step steps[1 << TABLE_BITS];
};

const uint64_t counter_bytes = sizeof(struct counter);

static uint64_t cost_of(struct counter *counter, uint64_t earlier, uint64_t block) {
    const uint64_t home = ((earlier << 13) + block) * UINT64_C(0x9E3779B97F4A7C15) >> (64 - TABLE_BITS);
    struct step *step = &counter->steps[home];
    for (uint64_t probe = 1; step->block != block || step->earlier != earlier; probe++) {
        if (step->block == 0 || probe == PROBES) {
            *step = (struct step){earlier, block, counter->cost(earlier, block)};
            break;
        }
        step = &counter->steps[(home + probe) % (1 << TABLE_BITS)];
    }
    return step->cost;
}

void enter_block(void *engine, uint64_t address, uint32_t size, struct counter *counter) {
    const uint64_t block = (uint64_t)size << 32 | address;
    (void)engine;
    if (address == counter->watched) {
        const uint64_t gap = counter->cycles - counter->last_sighting;
        counter->longest_gap = gap > counter->longest_gap ? gap : counter->longest_gap;
        counter->last_sighting = counter->cycles;
    }
    counter->cycles += cost_of(counter, counter->earlier, block);
    counter->earlier = block;
    if (++counter->blocks % POLL_INTERVAL == 0) {
        counter->poll();
    }
}
