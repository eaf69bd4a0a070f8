/* Input that has come and has not been read. The last piece to come is left where it is. Bytes are
 * copied together only when a reader needs more of them in one run than the front has. */
#ifndef PIER_BUF_INPUT_BUFFER_H
#define PIER_BUF_INPUT_BUFFER_H

#include "buf/span.h"

typedef struct pier__backlog {
    pier__buffers *buffers;
    pier__span pile;  /* the first bytes, if they had to be copied */
    pier__span fresh; /* the last piece */
    /* The end of the pile is a copy of this much of `fresh`. So a frame that follows one that was
     * pieced together is still found where it came. */
    size_t overlap;
    size_t expected;   /* the most that the pile should need */
    uint64_t position; /* bytes taken so far */
} pier__backlog;

static inline size_t pier__backlog_size(const pier__backlog *backlog)
{
    return backlog->pile.size + backlog->fresh.size - backlog->overlap;
}

/* The first run of bytes. It is empty only if the backlog is. */
static inline const pier__span *pier__backlog_front(const pier__backlog *backlog)
{
    return backlog->pile.size > 0 ? &backlog->pile : &backlog->fresh;
}

/* Makes the front at least `size` long, or else all that there is. False without memory. */
bool pier__backlog_join(pier__backlog *backlog, size_t size);

/* Makes way for another piece. False without memory. */
bool pier__backlog_prepare(pier__backlog *backlog);

/* Adds a piece once it is prepared, and takes its reference over. */
void pier__backlog_add(pier__backlog *backlog, pier_buf *piece);

/* Removes up to `size` bytes, and returns how many. They are copied to `into` unless that is NULL.
 */
size_t pier__backlog_take(pier__backlog *backlog, void *into, size_t size);

/* Removes the front, which is not empty, as a slice. NULL without memory. */
pier_buf *pier__backlog_take_front(pier__backlog *backlog);

#endif
