/* Converts a host name to lower case and to Unicode normalisation form C (NFC). It uses the Windows
 * functions for this, which work on UTF-16. */
#include "base/unicode.h"

#include "native.h"

enum { CAPACITY = 2 * PIER_HOST_SIZE, FIRST_SUPPLEMENTARY = 0x10000, PAIR_BITS = 10 };

static int encode(const pier__code_points *text, WCHAR units[CAPACITY])
{
    int length = 0;
    for (size_t i = 0; i < text->count; i++) {
        uint32_t point = text->at[i];
        if (point >= FIRST_SUPPLEMENTARY) {
            units[length++] =
                (WCHAR)(HIGH_SURROGATE_START + ((point - FIRST_SUPPLEMENTARY) >> PAIR_BITS));
            point = LOW_SURROGATE_START + point % (1U << PAIR_BITS);
        }
        units[length++] = (WCHAR)point;
    }
    return length;
}

static void decode(const WCHAR *units, int length, pier__code_points *text)
{
    text->count = 0;
    for (int i = 0; i < length; i++) {
        uint32_t point = units[i];
        if (IS_HIGH_SURROGATE(point))
            point = FIRST_SUPPLEMENTARY + ((point - HIGH_SURROGATE_START) << PAIR_BITS) +
                    units[++i] - LOW_SURROGATE_START;
        text->at[text->count++] = point;
    }
}

pier_status pier__unicode_normalise(pier__code_points *text)
{
    WCHAR units[CAPACITY];
    WCHAR lowered[CAPACITY];
    int length = LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_LOWERCASE | LCMAP_LINGUISTIC_CASING,
                               units, encode(text, units), lowered, CAPACITY, NULL, NULL, 0);
    /* The output is limited to half of the buffer, because a longer result is too long for a host
     * name. */
    if (length > 0)
        length = NormalizeString(NormalizationC, lowered, length, units, PIER_HOST_SIZE);
    if (length <= 0)
        return PIER_BAD_ADDRESS;
    decode(units, length, text);
    return PIER_OK;
}
