/* Included ahead of every source, so that what the runtime marks as public becomes defined for Valgrind. */
#include <valgrind/memcheck.h>

#define LS_PUBLIC(value)                                                                                               \
    __extension__({                                                                                                    \
        __typeof__(+(value)) revealed = (value);                                                                       \
        (void)VALGRIND_MAKE_MEM_DEFINED(&revealed, sizeof revealed);                                                   \
        revealed;                                                                                                      \
    })
