/* What this x86-64 processor can run. */
#ifndef LS_CPU_H
#define LS_CPU_H

#define LS_CPU_UNKNOWN 0U
#define LS_CPU_BASELINE 1U
#define LS_CPU_ADX 2U

/* The library's only mutable global. Threads that race to fill it store the same value. */
extern unsigned ls_cpu_level;

/* Asks CPUID, and caches the answer. */
unsigned ls_cpu_detect(void);

static inline int ls_cpu_has_adx(void) {
    const unsigned level = __atomic_load_n(&ls_cpu_level, __ATOMIC_RELAXED);
    return (level == LS_CPU_UNKNOWN ? ls_cpu_detect() : level) == LS_CPU_ADX;
}

#endif
