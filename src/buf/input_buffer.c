/* Input that waits to be read. */
#include "buf/input_buffer.h"

#include "base/memory.h"

#include <assert.h>
#include <string.h>

static bool copy_to_pile(pier__input_buffer *self, size_t most)
{
    size_t size = pier__min_size(most, self->fresh.size - self->overlap);
    if (size > 0 && !pier__span_append(self->buffers, &self->pile, self->fresh.data + self->overlap,
                                       size, self->expected))
        return false;
    self->overlap += size;
    return true;
}

bool pier__input_buffer_join(pier__input_buffer *buffer, size_t size)
{
    size_t has = buffer->pile.size;
    return has == 0 || has >= size || copy_to_pile(buffer, size - has);
}

bool pier__input_buffer_prepare(pier__input_buffer *buffer)
{
    if (!copy_to_pile(buffer, SIZE_MAX))
        return false;
    pier__span_clear(&buffer->fresh);
    buffer->overlap = 0;
    return true;
}

void pier__input_buffer_add(pier__input_buffer *buffer, pier_buf *piece)
{
    assert(buffer->fresh.size == 0 && pier_buf_size(piece) > 0);
    buffer->fresh = pier__span_of(piece);
}

size_t pier__input_buffer_take(pier__input_buffer *buffer, void *into, size_t size)
{
    size_t only_piled = buffer->pile.size - buffer->overlap;
    size_t from_pile = pier__min_size(size, only_piled);
    size_t from_fresh = pier__min_size(size - from_pile, buffer->fresh.size);
    if (into && from_pile > 0)
        memcpy(into, buffer->pile.data, from_pile);
    if (into && from_fresh > 0)
        memcpy((char *)into + from_pile, buffer->fresh.data, from_fresh);

    if (from_pile < only_piled) {
        pier__span_skip(&buffer->pile, from_pile);
        pier__span_fit(buffer->buffers, &buffer->pile);
    } else if (only_piled > 0) {
        pier__span_clear(&buffer->pile);
        buffer->overlap = 0;
    }
    pier__span_skip(&buffer->fresh, from_fresh);
    buffer->position += from_pile + from_fresh;
    return from_pile + from_fresh;
}

pier_buf *pier__input_buffer_take_front(pier__input_buffer *buffer)
{
    const pier__span *front = pier__input_buffer_front(buffer);
    pier_buf *slice = pier__span_slice(buffer->buffers, front, 0, front->size);
    if (slice)
        pier__input_buffer_take(buffer, NULL, front->size);
    return slice;
}
