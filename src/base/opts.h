/* Extensible structs of options and statistics. Each begins with its own size, so pier can work
 * with an application that was compiled against an older or a newer release. */
#ifndef PIER_BASE_OPTS_H
#define PIER_BASE_OPTS_H

#include <pier/status.h>

/* Copies the application's options `given` into `opts`, which has `size` bytes. Fields that `given`
 * lacks are zero, and all fields are zero if `given` is NULL. Fails with PIER_INVALID if the size
 * in `given` is implausible, and with PIER_UNSUPPORTED if `given` sets a field from a later
 * release. */
pier_status pier__opts_read(void *opts, size_t size, const void *given);

/* Copies `stats`, which has `size` bytes, to the application's struct `given`. Copies no more than
 * the size field of `given` allows, and then sets that field to the number of bytes copied. Fails
 * with PIER_INVALID if `given` is NULL or its size is too small for the size field. */
pier_status pier__stats_write(void *given, const void *stats, size_t size);

/* Like strcmp(), but ignores the case of ASCII letters. The result does not depend on the
 * locale. */
int pier__compare_ignoring_case(const char *one, const char *other);

static inline bool pier__equal_ignoring_case(const char *one, const char *other)
{
    return pier__compare_ignoring_case(one, other) == 0;
}

/* Returns PIER_UNSUPPORTED if `flags` has a bit that is not in `known`, and PIER_OK otherwise. */
static inline pier_status pier__check_flags(uint32_t flags, uint32_t known)
{
    return flags & ~known ? PIER_UNSUPPORTED : PIER_OK;
}

#endif
