/* Encoding integers as bytes: fixed-width integers and varints. */
#ifndef PIER_BUF_INTEGERS_H
#define PIER_BUF_INTEGERS_H

#include <pier/bytebuf.h>

enum { PIER__MAX_WIDTH = 8, PIER__MAX_VARINT = 10 };

/* Returns whether `width`, in bytes, and the byte order `order` are valid for an integer. */
static inline bool pier__is_integer_layout(size_t width, uint32_t order)
{
    return width >= 1 && width <= PIER__MAX_WIDTH && order <= PIER_LITTLE_ENDIAN;
}

static inline bool pier__fits_width(uint64_t value, size_t width)
{
    return width >= PIER__MAX_WIDTH || value >> (8 * width) == 0;
}

/* Encodes `value` as a varint, and returns the number of bytes written. */
size_t pier__varint_store(uint8_t into[PIER__MAX_VARINT], uint64_t value);

/* Decodes a varint, and returns its size in bytes. Returns PIER_INCOMPLETE if `data` ends inside
 * the varint, and PIER_BAD_FRAME if the varint has more than `bits` bits. */
int pier__varint_load(const uint8_t *data, size_t size, unsigned bits, uint64_t *value);

#endif
