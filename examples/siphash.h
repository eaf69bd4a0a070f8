/* SipHash-2-4, a keyed hash. Without the key, nobody can choose inputs that collide, so a hash
 * table of untrusted keys stays fast. */
#ifndef SIPHASH_H
#define SIPHASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct siphash_key {
    uint8_t bytes[16];
} siphash_key;

uint64_t siphash(const siphash_key *key, const void *data, size_t size);

#endif
