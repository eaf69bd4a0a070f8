/* The one spelling that a host name has beyond ASCII, as in a browser (UTS #46). */
#ifndef PIER_NET_IDNA_MAP_H
#define PIER_NET_IDNA_MAP_H

#include <pier/name.h>

/* No character of a host gives more code points than it has bytes. */
typedef struct pier__points {
    size_t count;
    uint32_t at[PIER_HOST_SIZE];
} pier__points;

typedef struct pier__point_range {
    uint32_t first, last;
} pier__point_range;

static inline bool pier__point_is_among(uint32_t point, const pier__point_range *ranges,
                                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (point >= ranges[i].first && point <= ranges[i].last)
            return true;
    }
    return false;
}

/* Decodes UTF-8 that fits PIER_HOST_SIZE, and gives it that spelling. PIER_BAD_ADDRESS: the text is
 * broken, or has a character that no name has. It can also fail as the next function does. */
pier_status pier__unicode_map(const char *text, pier__points *into);

/* Puts text in lower case and composes it (NFC), whatever the program's locale is.
 * PIER_BAD_ADDRESS, a shortage, or PIER_UNSUPPORTED if the system cannot change the case. Each
 * platform defines it. Any thread. */
pier_status pier__unicode_normalise(pier__points *text);

#endif
