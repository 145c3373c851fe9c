/* A running hash of the code that a call enters and the addresses that it touches. trace.py is the other end. */
#ifndef LIMBSMITH_TRACE_H
#define LIMBSMITH_TRACE_H

#include <stdint.h>

enum { TRACE_CODE = 1, TRACE_RAM = 2, TRACE_FLASH = 4 };
enum event_kind { ENTERED, LOADED, STORED };
enum { SAMPLE_COUNT = 2048 };

/* `origin` is the block that led to a block, or the instruction that made an access. */
struct sample {
    uint64_t hash, event, origin;
};

struct trace {
    uint64_t scope, hash, events, next_sample, stride, taken;
    struct sample samples[SAMPLE_COUNT];
};

/* Returns the sample that is due, for the caller to give its origin, or null. */
static inline struct sample *note_event(struct trace *trace, enum event_kind kind, uint64_t address, uint64_t size) {
    const uint64_t event = (uint64_t)kind << 60 | size << 32 | address;
    /* Both steps can be undone, so traces that differ in one event never collide. */
    const uint64_t product = (trace->hash ^ event) * UINT64_C(0x9E3779B97F4A7C15);
    trace->hash = product ^ product >> 29;
    if (++trace->events != trace->next_sample || trace->taken == SAMPLE_COUNT) {
        return 0;
    }
    trace->next_sample += trace->stride;
    trace->samples[trace->taken] = (struct sample){trace->hash, event, 0};
    return &trace->samples[trace->taken++];
}

#endif
