/* A cache of the functions whose modules are already pinned. A pinned module is never unloaded, so
 * a cached address can never come to belong to another module. */
#include "base/pin.h"

#include <stdatomic.h>
#include <stdint.h>

#ifndef PIER_STAYS_LOADED
#define PIER_STAYS_LOADED 0
#endif

void pier__pin(pier__code *function)
{
    enum { SLOTS = 61 };
    static atomic_uintptr_t pinned[SLOTS];
    uintptr_t address = (uintptr_t)function;
    atomic_uintptr_t *slot = &pinned[address % SLOTS];
    if (address && atomic_load(slot) != address) {
        pier__pin_module_at((const void *)address);
        atomic_store(slot, address);
    }
}

void pier__pin_self(void)
{
    if (!PIER_STAYS_LOADED)
        PIER__PIN(pier__pin_self);
}
