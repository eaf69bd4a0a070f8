/* A host name as Unicode code points, and the platform's function that normalises it. */
#ifndef PIER_BASE_UNICODE_H
#define PIER_BASE_UNICODE_H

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

/* Puts text in lower case and composes it (NFC), whatever the program's locale is.
 * PIER_BAD_ADDRESS, a shortage, or PIER_UNSUPPORTED if the system cannot change the case. Each
 * platform defines it. Any thread. */
pier_status pier__unicode_normalise(pier__points *text);

#endif
