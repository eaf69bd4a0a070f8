/* The compiler built-ins that pier uses, so that a port to another compiler changes one file. */
#ifndef PIER_BASE_BUILTINS_H
#define PIER_BASE_BUILTINS_H

#include <stdint.h>

/* Returns the index of the highest bit that is set. `bits` must not be 0. */
static inline unsigned pier__highest_bit(uint64_t bits)
{
    return 63U - (unsigned)__builtin_clzll(bits);
}

/* Returns the index of the lowest bit that is set. `bits` must not be 0. */
static inline unsigned pier__lowest_bit(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits);
}

static inline unsigned pier__count_bits(uint64_t bits)
{
    return (unsigned)__builtin_popcountll(bits);
}

#define PIER__PREFETCH(address) __builtin_prefetch(address)

#endif
