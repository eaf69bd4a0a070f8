/* Option structs that grow: reading one that an older or a newer program filled in. */
#ifndef PIER_BASE_OPTS_H
#define PIER_BASE_OPTS_H

#include <pier/status.h>

/* Copies `given` into `opts`, which has `size` bytes. NULL gives all zeros. */
pier_status pier__opts_read(void *opts, size_t size, const void *given);

/* Copies as much of `stats`, which has `size` bytes, as `given` says that it has room for. */
pier_status pier__stats_write(void *given, const void *stats, size_t size);

/* As strcmp(), but it ignores the case of ASCII letters, whatever the locale. */
int pier__compare_words(const char *one, const char *other);

static inline bool pier__same_word(const char *one, const char *other)
{
    return pier__compare_words(one, other) == 0;
}

/* PIER_OK, or PIER_UNSUPPORTED if `flags` has more than the `known` ones. */
static inline pier_status pier__check_flags(uint32_t flags, uint32_t known)
{
    return flags & ~known ? PIER_UNSUPPORTED : PIER_OK;
}

#endif
