/* Encoding integers as bytes: with a fixed width in either byte order, and as the varints of
 * Protocol Buffers (LEB128). */
#include "buf/integers.h"

enum { VARINT_BITS = 7, VARINT_MORE = 1 << VARINT_BITS };

static size_t shift_of(size_t index, size_t width, pier_order order)
{
    return 8 * (order == PIER_LITTLE_ENDIAN ? index : width - 1 - index);
}

uint64_t pier_load_uint(const void *data, size_t width, pier_order order)
{
    uint64_t value = 0;
    for (size_t i = 0; data && width <= PIER__MAX_WIDTH && i < width; i++)
        value |= (uint64_t)((const uint8_t *)data)[i] << shift_of(i, width, order);
    return value;
}

void pier_store_uint(void *into, uint64_t value, size_t width, pier_order order)
{
    for (size_t i = 0; into && width <= PIER__MAX_WIDTH && i < width; i++)
        ((uint8_t *)into)[i] = (uint8_t)(value >> shift_of(i, width, order));
}

size_t pier__varint_store(uint8_t into[PIER__MAX_VARINT], uint64_t value)
{
    size_t size = 0;
    for (; value >= VARINT_MORE; value >>= VARINT_BITS)
        into[size++] = (uint8_t)(value | VARINT_MORE);
    into[size++] = (uint8_t)value;
    return size;
}

int pier__varint_load(const uint8_t *data, size_t size, unsigned bits, uint64_t *value)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < size; i++) {
        unsigned bits_left = bits - i * VARINT_BITS;
        if (bits_left <= VARINT_BITS && data[i] >> bits_left != 0)
            return PIER_BAD_FRAME;
        sum |= (uint64_t)(data[i] % VARINT_MORE) << (i * VARINT_BITS);
        if (data[i] < VARINT_MORE) {
            *value = sum;
            return (int)i + 1;
        }
    }
    return PIER_INCOMPLETE;
}

int pier_load_varint(const void *data, size_t size, uint64_t *value)
{
    if (!value || (size && !data))
        return PIER_INVALID;
    *value = 0;
    return pier__varint_load(data, size, 64, value);
}
