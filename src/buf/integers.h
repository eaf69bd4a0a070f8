/* Integers as bytes. */
#ifndef PIER_BUF_INTEGERS_H
#define PIER_BUF_INTEGERS_H

#include <pier/bytebuf.h>

enum { PIER__MAX_WIDTH = 8, PIER__MAX_VARINT = 10 };

static inline bool pier__is_layout(size_t width, uint32_t order)
{
    return width >= 1 && width <= PIER__MAX_WIDTH && order <= PIER_LITTLE_ENDIAN;
}

static inline bool pier__fits_width(uint64_t value, size_t width)
{
    return width >= PIER__MAX_WIDTH || value >> (8 * width) == 0;
}

/* Returns how many bytes it wrote. */
size_t pier__varint_store(uint8_t into[PIER__MAX_VARINT], uint64_t value);

/* Reads a varint of up to `bits`, and returns its size; or PIER_INCOMPLETE or PIER_BAD_FRAME. */
int pier__varint_load(const uint8_t *data, size_t size, unsigned bits, uint64_t *value);

#endif
