/* WTF-8 and UTF-16. Windows' own conversions would replace or refuse a lone surrogate. */
#include "win/utf16.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_PAIRED = 0x10000, LAST_POINT = 0x10FFFF };

/* For a sequence of N bytes: the least code point that needs them, and the first one's marker. */
static const uint32_t least[] = {0, 0, 0x80, 0x800, FIRST_PAIRED};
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

/* Returns how many bytes the first code point has, or 0 if they are ill-formed. */
static size_t decode(const uint8_t *bytes, size_t available, uint32_t *point)
{
    size_t size = sequence_size(bytes[0]);
    if (size == 0 || size > available)
        return 0;
    *point = bytes[0] ^ markers[size];
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *point = *point << 6 | (bytes[i] & 0x3FU);
    }
    return *point >= least[size] && *point <= LAST_POINT ? size : 0;
}

static size_t encode(uint8_t *bytes, uint32_t point)
{
    size_t size = 4;
    while (point < least[size])
        size--;
    for (size_t i = size - 1; i > 0; i--) {
        bytes[i] = (uint8_t)(0x80 | (point & 0x3F));
        point >>= 6;
    }
    bytes[0] = (uint8_t)(markers[size] | point);
    return size;
}

DWORD pier__widen_into(WCHAR *into, size_t capacity, const char *text, size_t size, size_t *length)
{
    size_t count = 0;
    uint32_t point = 0;
    for (size_t at = 0; at < size;) {
        uint32_t previous = point;
        size_t used = decode((const uint8_t *)text + at, size - at, &point);
        /* Two halves that make a pair would be a second spelling of one character. */
        if (used == 0 || IS_SURROGATE_PAIR(previous, point))
            return ERROR_NO_UNICODE_TRANSLATION;
        if (count + (point >= FIRST_PAIRED ? 2 : 1) >= capacity)
            return ERROR_FILENAME_EXCED_RANGE;
        if (point >= FIRST_PAIRED) {
            into[count++] = (WCHAR)(HIGH_SURROGATE_START + ((point - FIRST_PAIRED) >> 10));
            into[count++] = (WCHAR)(LOW_SURROGATE_START + (point & 0x3FF));
        } else {
            into[count++] = (WCHAR)point;
        }
        at += used;
    }
    if (capacity == 0)
        return ERROR_FILENAME_EXCED_RANGE;
    into[count] = L'\0';
    *length = count;
    return 0;
}

DWORD pier__widen(const char *text, WCHAR **wide)
{
    size_t size = strlen(text);
    *wide = malloc((size + 1) * sizeof **wide);
    if (!*wide)
        return ERROR_NOT_ENOUGH_MEMORY;
    size_t length;
    DWORD error = pier__widen_into(*wide, size + 1, text, size, &length);
    if (error) {
        free(*wide);
        *wide = NULL;
    }
    return error;
}

size_t pier__narrow_into(char *into, const WCHAR *text, size_t length)
{
    size_t size = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t point = text[i];
        if (i + 1 < length && IS_SURROGATE_PAIR(text[i], text[i + 1]))
            point = FIRST_PAIRED + ((point & 0x3FF) << 10 | (text[++i] & 0x3FFU));
        size += encode((uint8_t *)into + size, point);
    }
    into[size] = '\0';
    return size;
}

char *pier__narrow(const WCHAR *text, size_t length)
{
    char *narrow = malloc(PIER__NARROW_SIZE(length));
    if (narrow)
        pier__narrow_into(narrow, text, length);
    return narrow;
}
