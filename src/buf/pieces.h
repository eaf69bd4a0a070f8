/* The library's copy of a vectored operation's array, and its place in it. */
#ifndef PIER_BUF_PIECES_H
#define PIER_BUF_PIECES_H

#include "buf/buf.h"

#include <pier/status.h>

typedef struct pier__pieces {
    uint64_t position; /* bytes passed so far */
    size_t next, count;
    pier_bytes items[]; /* none is empty */
} pier__pieces;

typedef struct pier__piece_range {
    const pier_bytes *items;
    size_t count;
} pier__piece_range;

/* Checks the user's array and adds up its sizes. */
pier_status pier__pieces_measure(const pier_bytes *items, size_t count, uint64_t *total);

/* Returns the size of a pier__pieces with room for `count` items. */
static inline size_t pier__pieces_size(size_t count)
{
    return sizeof(pier__pieces) + count * sizeof(pier_bytes);
}

/* Copies the items that are not empty into `memory`, which has that size, and returns it. */
pier__pieces *pier__pieces_copy(void *memory, const pier_bytes *items, size_t count);

/* Moves forward to byte `position`, and returns the pieces from there on. */
pier__piece_range pier__pieces_from(pier__pieces *pieces, uint64_t position);

/* The same for one run of memory, whose rest it puts in `*room`. */
static inline pier__piece_range pier__piece_from(const void *data, uint64_t size, uint64_t position,
                                                 pier_bytes *rest)
{
    if (position == size)
        return (pier__piece_range){rest, 0};
    *rest = (pier_bytes){(const char *)data + position, (size_t)(size - position)};
    return (pier__piece_range){rest, 1};
}

#endif
