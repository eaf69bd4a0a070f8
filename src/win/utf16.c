/* Converts between WTF-8 and UTF-16. The Windows conversion functions are not used, because they
 * replace or reject an unpaired surrogate. */
#include "win/utf16.h"

#include "base/utf8.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_SUPPLEMENTARY = 0x10000 };

DWORD pier__widen_into(WCHAR *into, size_t capacity, const char *text, size_t size, size_t *length)
{
    size_t count = 0;
    uint32_t point = 0;
    for (size_t at = 0; at < size;) {
        uint32_t previous = point;
        size_t used = pier__utf8_decode(text + at, size - at, &point);
        /* Two separately encoded surrogates that form a pair are rejected, because they would be a
         * second encoding of the same character. */
        if (used == 0 || IS_SURROGATE_PAIR(previous, point))
            return ERROR_NO_UNICODE_TRANSLATION;
        if (count + (point >= FIRST_SUPPLEMENTARY ? 2 : 1) >= capacity)
            return ERROR_FILENAME_EXCED_RANGE;
        if (point >= FIRST_SUPPLEMENTARY) {
            into[count++] = (WCHAR)(HIGH_SURROGATE_START + ((point - FIRST_SUPPLEMENTARY) >> 10));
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
            point = FIRST_SUPPLEMENTARY + ((point & 0x3FF) << 10 | (text[++i] & 0x3FFU));
        size += pier__utf8_encode(into + size, point);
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
