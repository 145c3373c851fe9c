/* Calls functions on simavr. Usage: driver MCU */
#include "driver.h"
#include "trace.h"

#include <simavr/sim_avr.h>
#include <string.h>

enum { REGISTER_COUNT = 32, FIRST_ARGUMENT = 24, REGISTER_FILL = 0x40 };
/* Arguments fill r25 down to r8. The rest go at the top of RAM. */
enum { IN_REGISTERS = 9, STACKED_BYTES = 2 * (ARGUMENT_COUNT - IN_REGISTERS) };

/* The trace is read and written as if it lay at this address. */
#define TRACE_ADDRESS (UINT64_C(1) << 32)
/* So are the cycles spent at each word of flash. */
#define PROFILE_ADDRESS (UINT64_C(1) << 33)
enum { FLASH_WORDS = 1 << 17 };

static avr_t *chip;
static uint32_t spent[FLASH_WORDS];
static struct trace trace;

static uint8_t *locate(enum command command, uint64_t address, uint64_t size) {
    if (address == TRACE_ADDRESS) {
        return size == sizeof trace ? (uint8_t *)&trace : NULL;
    }
    if (address == PROFILE_ADDRESS) {
        return size == sizeof spent ? (uint8_t *)spent : NULL;
    }
    const uint64_t last = command == LOAD ? chip->flashend : chip->ramend;
    if (address + size > last + 1) {
        return NULL;
    }
    return (command == LOAD ? chip->flash : chip->data) + address;
}

static void note(unsigned scope, enum event_kind kind, uint32_t address, uint32_t origin) {
    struct sample *sample = trace.scope & scope ? note_event(&trace, kind, address, 0) : NULL;
    if (sample) {
        sample->origin = origin;
    }
}

static uint16_t pair_at(int low) {
    return (uint16_t)(chip->data[low] | chip->data[low + 1] << 8);
}

/* simavr has no hook for memory, so this decodes the next instruction. LDS and STS hold their address themselves. */
static void note_access(void) {
    const uint32_t pc = chip->pc;
    const unsigned opcode = chip->flash[pc] | chip->flash[pc + 1] << 8;
    const enum event_kind kind = opcode & 0x200 ? STORED : LOADED;
    const unsigned mode = opcode & 0xF;
    const int has_mode = (opcode & 0xFC00) == 0x9000;
    if ((opcode & 0xD000) == 0x8000) { /* LDD and STD */
        const unsigned displacement = (opcode >> 8 & 0x20) | (opcode >> 7 & 0x18) | (opcode & 7);
        note(TRACE_RAM, kind, pair_at(opcode & 8 ? R_YL : R_ZL) + displacement, pc);
    } else if ((opcode & 0xFFEF) == 0x95C8 || (has_mode && (mode & 0xC) == 4)) { /* LPM and ELPM */
        const int is_far = chip->rampz && (has_mode ? mode & 2 : opcode & 0x10);
        note(TRACE_FLASH, LOADED, (is_far ? (uint32_t)chip->data[chip->rampz] << 16 : 0) | pair_at(R_ZL), pc);
    } else if (has_mode && mode == 0xF) { /* PUSH and POP */
        note(TRACE_RAM, kind, pair_at(R_SPL) + (kind == LOADED), pc);
    } else if (has_mode && mode != 0) { /* LD and ST, which may decrement first */
        static const int pointers[] = {R_ZL, R_ZL, R_YL, R_XL};
        note(TRACE_RAM, kind, pair_at(pointers[mode >> 2]) - ((mode & 3) == 2), pc);
    }
}

static int traced_step(void) {
    const uint32_t pc = chip->pc;
    if (trace.scope != TRACE_CODE && pc < chip->flashend) {
        note_access();
    }
    const int state = avr_run(chip);
    note(TRACE_CODE, ENTERED, chip->pc, pc);
    return state;
}

static struct outcome call(uint64_t entry, const struct inputs *inputs, uint64_t limit) {
    uint8_t *const data = chip->data;
    const uint16_t top = chip->ramend - STACKED_BYTES;
    uint8_t before[REGISTER_COUNT];
    for (int i = 0; i < REGISTER_COUNT; i++) {
        data[i] = i == 1 ? 0 : (uint8_t)(REGISTER_FILL + i);
    }
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        const int place = i < IN_REGISTERS ? FIRST_ARGUMENT - 2 * i : top + 1 + 2 * (i - IN_REGISTERS);
        data[place] = (uint8_t)inputs->arguments[i];
        data[place + 1] = (uint8_t)(inputs->arguments[i] >> 8);
    }
    memcpy(before, data, sizeof before);

    /* The function returns to the last word of flash, where no code is. */
    const uint32_t finish = chip->flashend - 1;
    uint16_t stack = top;
    for (int i = 0; i < chip->address_size; i++) {
        data[stack--] = (uint8_t)(finish >> (1 + 8 * i));
    }
    data[R_SPL] = (uint8_t)stack;
    data[R_SPH] = (uint8_t)(stack >> 8);
    chip->pc = (avr_flashaddr_t)entry;
    chip->state = cpu_Running;
    const uint64_t start = chip->cycle;
    uint64_t last_sighting = start;
    uint64_t longest_gap = 0;
    while (chip->pc != finish) {
        const uint32_t word = chip->pc / 2 % FLASH_WORDS;
        const uint64_t earlier = chip->cycle;
        if ((trace.scope ? traced_step() : avr_run(chip)) != cpu_Running || chip->cycle - start > limit) {
            return (struct outcome){CRASHED, 0, 0, 0};
        }
        spent[word] += (uint32_t)(chip->cycle - earlier);
        if (chip->pc == inputs->watched || chip->pc == finish) {
            const uint64_t gap = chip->cycle - last_sighting;
            longest_gap = gap > longest_gap ? gap : longest_gap;
            last_sighting = chip->cycle;
        }
    }
    enum fault fault = NO_FAULT;
    if (data[1] != 0 || (data[R_SPL] | data[R_SPH] << 8) != top) {
        fault = BROKE_CONVENTION;
    } else if (memcmp(data + 2, before + 2, 16) != 0 || memcmp(data + 28, before + 28, 2) != 0) {
        fault = CHANGED_SAVED_REGISTERS;
    }
    const uint64_t result = (uint64_t)data[FIRST_ARGUMENT + 1] << 8 | data[FIRST_ARGUMENT];
    return (struct outcome){fault, result, chip->cycle - start, longest_gap};
}

int main(int argc, char **argv) {
    chip = argc == 2 ? avr_make_mcu_by_name(argv[1]) : NULL;
    if (!chip || avr_init(chip) != 0) {
        return 1;
    }
    chip->codeend = chip->flashend;
    return serve(chip->ioend + 1U, chip->ramend + 1U - STACKED_BYTES);
}
