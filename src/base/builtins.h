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

/* Without the empty statement, gcc deletes every call of a function that only prefetches. */
static inline void pier__prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

#define PIER__FRAME_ADDRESS() __builtin_frame_address(0)

#endif
