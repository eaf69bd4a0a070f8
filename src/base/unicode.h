/* A host name as Unicode code points, and the platform's function that normalises it. */
#ifndef PIER_BASE_UNICODE_H
#define PIER_BASE_UNICODE_H

#include <pier/name.h>

/* A host name as code points. No character of a host name maps to more code points than it has
 * bytes in UTF-8, so PIER_HOST_SIZE elements are enough. */
typedef struct pier__code_points {
    size_t count;
    uint32_t at[PIER_HOST_SIZE];
} pier__code_points;

typedef struct pier__code_point_range {
    uint32_t first, last;
} pier__code_point_range;

static inline bool pier__code_point_in_ranges(uint32_t point, const pier__code_point_range *ranges,
                                              size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (point >= ranges[i].first && point <= ranges[i].last)
            return true;
    }
    return false;
}

/* Converts `text` to lower case and to Normalization Form C, independently of the application's
 * locale. Each platform defines this function, and any thread may call it.
 *
 * Fails with PIER_BAD_ADDRESS if the text cannot be normalised, and with PIER_UNSUPPORTED if the
 * system cannot convert the case. It can also fail for lack of memory or file descriptors. */
pier_status pier__unicode_normalise(pier__code_points *text);

#endif
