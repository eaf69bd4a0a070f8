/* The pseudo-random number generator. Every choice that the model makes comes from the seed. */
#include "model.h"

static uint64_t prng_state;

static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9E3779B97F4A7C15);
    value = (value ^ value >> 29) * UINT64_C(0xD6E8FEB86659FD93);
    return value ^ value >> 32;
}

void seed_prng(uint64_t seed)
{
    prng_state = scramble(seed + 1);
}

uint32_t random_int(uint32_t limit)
{
    return random_below(&prng_state, limit);
}

bool one_in(uint32_t odds)
{
    return random_int(odds) == 0;
}

size_t random_size(size_t most)
{
    uint32_t bits = 1;
    while (most >> bits)
        bits++;
    size_t limit = (size_t)2 << random_int(bits);
    return 1 + random_int((uint32_t)(limit < most ? limit : most));
}

pier_time random_delay(void)
{
    return one_in(4) ? 0 : model.tick * (pier_time)random_size(256) / 16;
}

void fill_from(uint64_t key, uint8_t *into, size_t size)
{
    uint64_t state = scramble(key + 1);
    size_t done = 0;
    for (; done + sizeof state <= size; done += sizeof state) {
        uint64_t word = scramble(state++);
        memcpy(into + done, &word, sizeof word);
    }
    for (; done < size; done++)
        into[done] = (uint8_t)scramble(state++);
}

size_t random_pieces(const uint8_t *memory, size_t size, pier_bytes pieces[MAX_CUTS])
{
    size_t count = 1 + random_int(MAX_CUTS);
    for (size_t i = 0; i < count; i++) {
        size_t share = i + 1 == count ? size : random_size(size + 1) - 1;
        pieces[i] = (pier_bytes){share ? memory : NULL, share};
        memory += share;
        size -= share;
    }
    return count;
}
