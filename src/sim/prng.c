/* Every choice that a simulation makes. */
#include "base/builtins.h"
#include "sim/world.h"

enum { MOST_DOUBLINGS = 10 };

/* SplitMix64, for which neighbouring seeds are as good as any. */
static uint64_t draw(pier_sim *sim)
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
    return limit ? draw(sim) % limit : draw(sim);
}

bool pier__sim_tosses(pier_sim *sim, uint32_t fault)
{
    return pier__sim_has(sim, fault) && pier_sim_random(sim, 2) == 0;
}

bool pier__sim_strikes(pier_sim *sim, uint32_t fault)
{
    return pier__sim_has(sim, fault) && pier_sim_random(sim, sim->opts.odds) == 0;
}

/* Each doubling is half as likely as the last, so a few delays are very long. */
pier_time pier__sim_delay(pier_sim *sim, pier_time usual)
{
    if (!pier__sim_has(sim, PIER_SIM_DELAYS))
        return usual;
    unsigned doublings = pier__lowest_bit(draw(sim) | 1U << MOST_DOUBLINGS);
    return usual / 2 + (pier_time)pier_sim_random(sim, (uint64_t)usual << doublings);
}

/* Small pieces are as likely as large ones: it is at a header's first bytes that parsers fail. */
size_t pier__sim_portion(pier_sim *sim, size_t size)
{
    if (size <= 1 || !pier__sim_tosses(sim, PIER_SIM_SHORT_IO))
        return size;
    size_t most = (size_t)2 << pier_sim_random(sim, pier__highest_bit(size) + 1);
    return 1 + (size_t)pier_sim_random(sim, most < size ? most : size);
}
