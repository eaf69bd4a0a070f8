/* Decoding and encoding UTF-8. */
#include "base/utf8.h"

enum { LAST_POINT = 0x10FFFF };

/* Both tables are indexed by the length of a sequence in bytes. They give the lowest code point
 * that needs that length, and the marker bits of the first byte. */
static const uint32_t min_points[] = {0, 0, 0x80, 0x800, 0x10000};
static const uint8_t markers[] = {0, 0x00, 0xC0, 0xE0, 0xF0};

static size_t sequence_size(uint8_t first)
{
    if (first < 0x80)
        return 1;
    if (first < 0xC0 || first >= 0xF8)
        return 0;
    if (first < 0xE0)
        return 2;
    return first < 0xF0 ? 3 : 4;
}

size_t pier__utf8_decode(const char *text, size_t size, uint32_t *point)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t used = sequence_size(bytes[0]);
    if (used == 0 || used > size)
        return 0;
    *point = bytes[0] ^ markers[used];
    for (size_t i = 1; i < used; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *point = *point << 6 | (bytes[i] & 0x3FU);
    }
    return *point >= min_points[used] && *point <= LAST_POINT ? used : 0;
}

size_t pier__utf8_encode(char *into, uint32_t point)
{
    size_t size = 4;
    while (point < min_points[size])
        size--;
    for (size_t i = size - 1; i > 0; i--) {
        into[i] = (char)(0x80 | (point & 0x3F));
        point >>= 6;
    }
    into[0] = (char)(markers[size] | point);
    return size;
}
