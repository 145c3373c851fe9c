#include "ls_cpu.h"

#include <cpuid.h>

#define EXTENDED_FEATURES_LEAF 7U

unsigned ls_cpu_level = LS_CPU_UNKNOWN;

unsigned ls_cpu_detect(void) {
    /* MULX belongs to BMI2. Neither extension has state that the operating system must enable. */
    const unsigned needed = bit_BMI2 | bit_ADX;
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    const int has_leaf = __get_cpuid_count(EXTENDED_FEATURES_LEAF, 0, &eax, &ebx, &ecx, &edx);
    const unsigned level = has_leaf && (ebx & needed) == needed ? LS_CPU_ADX : LS_CPU_BASELINE;
    __atomic_store_n(&ls_cpu_level, level, __ATOMIC_RELAXED);
    return level;
}
