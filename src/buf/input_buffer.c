/* Input that waits to be read. */
#include "buf/input_buffer.h"

#include "base/memory.h"

#include <assert.h>
#include <string.h>

static bool copy_to_pile(pier__backlog *self, size_t most)
{
    size_t size = pier__at_most(most, self->fresh.size - self->overlap);
    if (size > 0 && !pier__span_append(self->buffers, &self->pile, self->fresh.data + self->overlap,
                                       size, self->expected))
        return false;
    self->overlap += size;
    return true;
}

bool pier__backlog_join(pier__backlog *backlog, size_t size)
{
    size_t has = backlog->pile.size;
    return has == 0 || has >= size || copy_to_pile(backlog, size - has);
}

bool pier__backlog_prepare(pier__backlog *backlog)
{
    if (!copy_to_pile(backlog, SIZE_MAX))
        return false;
    pier__span_clear(&backlog->fresh);
    backlog->overlap = 0;
    return true;
}

void pier__backlog_add(pier__backlog *backlog, pier_buf *piece)
{
    assert(backlog->fresh.size == 0 && pier_buf_size(piece) > 0);
    backlog->fresh = pier__span_of(piece);
}

size_t pier__backlog_take(pier__backlog *backlog, void *into, size_t size)
{
    size_t only_piled = backlog->pile.size - backlog->overlap;
    size_t from_pile = pier__at_most(size, only_piled);
    size_t from_fresh = pier__at_most(size - from_pile, backlog->fresh.size);
    if (into && from_pile > 0)
        memcpy(into, backlog->pile.data, from_pile);
    if (into && from_fresh > 0)
        memcpy((char *)into + from_pile, backlog->fresh.data, from_fresh);

    if (from_pile < only_piled) {
        pier__span_skip(&backlog->pile, from_pile);
        pier__span_fit(backlog->buffers, &backlog->pile);
    } else if (only_piled > 0) {
        pier__span_clear(&backlog->pile);
        backlog->overlap = 0;
    }
    pier__span_skip(&backlog->fresh, from_fresh);
    backlog->position += from_pile + from_fresh;
    return from_pile + from_fresh;
}

pier_buf *pier__backlog_take_front(pier__backlog *backlog)
{
    const pier__span *front = pier__backlog_front(backlog);
    pier_buf *slice = pier__span_slice(backlog->buffers, front, 0, front->size);
    if (slice)
        pier__backlog_take(backlog, NULL, front->size);
    return slice;
}
