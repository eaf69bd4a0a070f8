/* SipHash-2-4, as Aumasson and Bernstein specify it in "SipHash: a fast short-input PRF". */
#include "siphash.h"

enum { WORD = 8, ROUNDS_PER_WORD = 2, FINAL_ROUNDS = 4 };

typedef struct state {
    uint64_t v0, v1, v2, v3;
} state;

static inline uint64_t little_endian(const uint8_t *bytes, size_t count)
{
    uint64_t word = 0;
    for (size_t i = 0; i < count; i++)
        word |= (uint64_t)bytes[i] << 8 * i;
    return word;
}

static inline uint64_t rotate_left(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

/* Adds `*other` to `*sum`, rotates it, and mixes the sum back in. */
static inline void mix(uint64_t *sum, uint64_t *other, int bits)
{
    *sum += *other;
    *other = rotate_left(*other, bits) ^ *sum;
}

static inline void run_rounds(state *self, int count)
{
    for (int i = 0; i < count; i++) {
        mix(&self->v0, &self->v1, 13);
        mix(&self->v2, &self->v3, 16);
        self->v0 = rotate_left(self->v0, 32);
        mix(&self->v2, &self->v1, 17);
        mix(&self->v0, &self->v3, 21);
        self->v2 = rotate_left(self->v2, 32);
    }
}

static inline void absorb(state *self, uint64_t word)
{
    self->v3 ^= word;
    run_rounds(self, ROUNDS_PER_WORD);
    self->v0 ^= word;
}

uint64_t siphash(const siphash_key *key, const void *data, size_t size)
{
    uint64_t low = little_endian(key->bytes, WORD);
    uint64_t high = little_endian(key->bytes + WORD, WORD);
    state self = {low ^ UINT64_C(0x736f6d6570736575), high ^ UINT64_C(0x646f72616e646f6d),
                  low ^ UINT64_C(0x6c7967656e657261), high ^ UINT64_C(0x7465646279746573)};
    const uint8_t *rest = data;
    for (size_t words = size / WORD; words > 0; words--, rest += WORD)
        absorb(&self, little_endian(rest, WORD));
    absorb(&self, little_endian(rest, size % WORD) | (uint64_t)size << 56);
    self.v2 ^= 0xff;
    run_rounds(&self, FINAL_ROUNDS);
    return self.v0 ^ self.v1 ^ self.v2 ^ self.v3;
}
