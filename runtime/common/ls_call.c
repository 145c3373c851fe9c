#include "ls_call.h"

ls_status ls_outcome(ls_status status, void *output, size_t length) {
    if (status != LS_OK && output) {
        ls_wipe(output, length);
    }
    return status;
}
