/* Unicorn hooks that add up cycles and keep a trace. They ask counter.py once for the cost of each step between two
 * blocks. */
#include <stdint.h>

#include "trace.h"

enum { TABLE_BITS = 15, PROBES = 8, POLL_INTERVAL = 1 << 16 };
/* Unicorn's UC_MEM_WRITE, and where an Arm status register holds the state of an IT block. */
enum { WRITE_ACCESS = 17, IT_BITS = 0x0600FC00 };

/* A block is its size above its 32-bit address. Zero is no block. */
struct step {
    uint64_t earlier, block, cost;
};

struct counter {
    uint64_t cycles, last_sighting, longest_gap, watched, earlier, blocks;
    uint64_t (*cost)(uint64_t earlier, uint64_t block);
    void (*poll)(void);
    /* Unicorn's own functions, and its numbers for two registers. A core with no IT blocks gives no status. */
    int (*read_register)(void *engine, int number, void *value);
    int (*write_register)(void *engine, int number, const void *value);
    int pc_register, status_register;
    /* Memory from this address up is RAM. */
    uint64_t ram;
    /* For a profile: the cycles spent in the block at each of the first halfwords of memory. */
    uint32_t *spent;
    uint64_t halfwords;
    struct trace trace;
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
    if (counter->trace.scope) {
        struct sample *sample = note_event(&counter->trace, ENTERED, address, size);
        if (sample) {
            sample->origin = counter->earlier;
        }
    }
    const uint64_t cost = counter->cost ? cost_of(counter, counter->earlier, block) : 1;
    counter->cycles += cost;
    if (address / 2 < counter->halfwords) {
        counter->spent[address / 2] += (uint32_t)cost;
    }
    counter->earlier = block;
    if (++counter->blocks % POLL_INTERVAL == 0) {
        counter->poll();
    }
}

/* Before it calls a memory hook, Unicorn stores the state of an IT block, and nothing clears it: the next block of code
 * would run under the same condition. Translated code expects to find zero there. Returns whether it was set. */
static int clear_it_state(void *engine, const struct counter *counter) {
    uint32_t status = 0;
    counter->read_register(engine, counter->status_register, &status);
    const int was_set = (status & IT_BITS) != 0;
    if (was_set) {
        status &= ~(uint32_t)IT_BITS;
        counter->write_register(engine, counter->status_register, &status);
    }
    return was_set;
}

void access_memory(void *engine, int access, uint64_t address, int size, int64_t value, struct counter *counter) {
    (void)value;
    const int is_conditional = counter->status_register && clear_it_state(engine, counter);
    const int is_traced = (counter->trace.scope & (address < counter->ram ? TRACE_FLASH : TRACE_RAM)) != 0;
    /* An access takes time even where its address may be secret, so it must not hang on a secret condition. */
    if (is_traced || (is_conditional && counter->trace.scope)) {
        const enum event_kind kind = access == WRITE_ACCESS ? STORED : LOADED;
        struct sample *sample = note_event(&counter->trace, kind, is_traced ? address : 0, size);
        if (sample) {
            counter->read_register(engine, counter->pc_register, &sample->origin);
        }
    }
}
