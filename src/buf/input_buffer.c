/* The input buffer, which holds read-ahead: bytes that have been received but not yet read. */
#include "buf/input_buffer.h"

#include "base/memory.h"

#include <assert.h>
#include <string.h>

static bool copy_to_joined(pier__input_buffer *self, size_t most)
{
    size_t size = pier__min_size(most, self->latest.size - self->overlap);
    if (size > 0 && !pier__span_append(self->buffers, &self->joined,
                                       self->latest.data + self->overlap, size, self->expected))
        return false;
    self->overlap += size;
    return true;
}

bool pier__input_buffer_join(pier__input_buffer *buffer, size_t size)
{
    size_t joined_size = buffer->joined.size;
    return joined_size == 0 || joined_size >= size || copy_to_joined(buffer, size - joined_size);
}

bool pier__input_buffer_prepare(pier__input_buffer *buffer)
{
    if (!copy_to_joined(buffer, SIZE_MAX))
        return false;
    pier__span_clear(&buffer->latest);
    buffer->overlap = 0;
    return true;
}

void pier__input_buffer_add(pier__input_buffer *buffer, pier_buf *piece)
{
    assert(buffer->latest.size == 0 && pier_buf_size(piece) > 0);
    buffer->latest = pier__span_of(piece);
}

/* If the bytes are the ones that were just taken, they are still in place. So a reader that peeks
 * at every message does not make the rest of the input be copied each time. */
static bool step_back(pier__input_buffer *self, const void *data, size_t size)
{
    pier__span *front = self->joined.size > 0 ? &self->joined : &self->latest;
    if (!front->buf || pier__buf_is_shared(front->buf) ||
        size > (size_t)(front->data - (uint8_t *)pier_buf_data(front->buf)) ||
        memcmp(front->data - size, data, size) != 0)
        return false;
    front->data -= size;
    front->size += size;
    self->position -= size;
    return true;
}

bool pier__input_buffer_unread(pier__input_buffer *buffer, const void *data, size_t size)
{
    if (step_back(buffer, data, size))
        return true;
    pier_buf *all = pier__buf_new(buffer->buffers, size + pier__input_buffer_size(buffer));
    if (!all)
        return false;
    memcpy(pier_buf_data(all), data, size);
    pier__input_buffer_take(buffer, (char *)pier_buf_data(all) + size, SIZE_MAX);
    pier__input_buffer_add(buffer, all);
    return true;
}

size_t pier__input_buffer_take(pier__input_buffer *buffer, void *into, size_t size)
{
    size_t only_joined = buffer->joined.size - buffer->overlap;
    size_t from_joined = pier__min_size(size, only_joined);
    size_t from_latest = pier__min_size(size - from_joined, buffer->latest.size);
    if (into && from_joined > 0)
        memcpy(into, buffer->joined.data, from_joined);
    if (into && from_latest > 0)
        memcpy((char *)into + from_joined, buffer->latest.data, from_latest);

    if (from_joined < only_joined) {
        pier__span_skip(&buffer->joined, from_joined);
        pier__span_fit(buffer->buffers, &buffer->joined);
    } else if (only_joined > 0) {
        pier__span_clear(&buffer->joined);
        buffer->overlap = 0;
    }
    pier__span_skip(&buffer->latest, from_latest);
    buffer->position += from_joined + from_latest;
    return from_joined + from_latest;
}

pier_buf *pier__input_buffer_take_front(pier__input_buffer *buffer, size_t most)
{
    const pier__span *front = pier__input_buffer_front(buffer);
    size_t size = pier__min_size(front->size, most);
    pier_buf *slice = pier__span_slice(buffer->buffers, front, 0, size);
    if (slice)
        pier__input_buffer_take(buffer, NULL, size);
    return slice;
}
