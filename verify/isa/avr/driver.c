/* Calls functions on simavr. Usage: driver MCU */
#include "driver.h"

#include <simavr/sim_avr.h>
#include <string.h>

enum { REGISTER_COUNT = 32, FIRST_ARGUMENT = 24, REGISTER_FILL = 0x40 };
/* Arguments fill r25 down to r8. The rest go at the top of RAM. */
enum { IN_REGISTERS = 9, STACKED_BYTES = 2 * (ARGUMENT_COUNT - IN_REGISTERS) };

static avr_t *chip;

static uint8_t *locate(enum command command, uint64_t address, uint64_t size) {
    const uint64_t last = command == LOAD ? chip->flashend : chip->ramend;
    if (address + size > last + 1) {
        return NULL;
    }
    return (command == LOAD ? chip->flash : chip->data) + address;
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
        if (avr_run(chip) != cpu_Running || chip->cycle - start > limit) {
            return (struct outcome){CRASHED, 0, 0, 0};
        }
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
