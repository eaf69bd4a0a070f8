/* The seeded PRNG, from which a simulation makes every choice: faults, delays and short I/O. */
#include "base/builtins.h"
#include "sim/world.h"

enum { MAX_DOUBLINGS = 10 };

/* The generator is SplitMix64, which works well even with consecutive seeds. */
static uint64_t next_random(pier_sim *sim)
{
    uint64_t bits = sim->prng += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

uint64_t pier_sim_random(pier_sim *sim, uint64_t limit)
{
    if (!sim)
        return 0;
    return limit ? next_random(sim) % limit : next_random(sim);
}

bool pier__sim_inject_half(pier_sim *sim, uint32_t fault)
{
    return pier__sim_fault_is_on(sim, fault) && pier_sim_random(sim, 2) == 0;
}

bool pier__sim_inject(pier_sim *sim, uint32_t fault)
{
    return pier__sim_fault_is_on(sim, fault) && pier_sim_random(sim, sim->opts.odds) == 0;
}

/* Each doubling of the range is half as likely as the one before, so a few delays are very long. */
pier_time pier__sim_delay(pier_sim *sim, pier_time typical)
{
    if (!pier__sim_fault_is_on(sim, PIER_SIM_DELAYS))
        return typical;
    unsigned doublings = pier__lowest_bit(next_random(sim) | 1U << MAX_DOUBLINGS);
    return typical / 2 + (pier_time)pier_sim_random(sim, (uint64_t)typical << doublings);
}

/* Small sizes are as likely as large sizes, because parsers tend to fail in the first bytes of a
 * header. */
size_t pier__sim_short_count(pier_sim *sim, size_t size)
{
    if (size <= 1 || !pier__sim_inject_half(sim, PIER_SIM_SHORT_IO))
        return size;
    size_t most = (size_t)2 << pier_sim_random(sim, pier__highest_bit(size) + 1);
    return 1 + (size_t)pier_sim_random(sim, most < size ? most : size);
}
