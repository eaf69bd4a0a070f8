/* The read-ahead: input that a stream has received, and that no read has consumed yet. */
#ifndef PIER_STREAM_READ_AHEAD_H
#define PIER_STREAM_READ_AHEAD_H

#include "buf/input_buffer.h"
#include "stream/extension.h"

/* The buffered input, and the functions that split the input into frames. */
typedef struct pier__read_ahead {
    pier__input_buffer buffer;
    /* Discards the rest of a frame that is being skipped, if there is one. Returns PIER_INCOMPLETE
     * if more of that frame has yet to arrive. */
    pier_status (*skip)(struct pier__read_ahead *read_ahead);
    /* Extracts the next frame. If `*framing` is not NULL, the function takes ownership of it and
     * sets it to NULL. Otherwise the function continues with the previous framing. Returns
     * PIER_INCOMPLETE if it needs more input, but never if `ended` is true. This field is NULL
     * until the stream first reads a frame. */
    pier_status (*next_frame)(struct pier__read_ahead *read_ahead, void **framing, bool ended,
                              pier_buf **frame);
    pier_op last_read;           /* the read that completed most recently */
    pier__attachment attachment; /* used only if a stream owns the read-ahead */
} pier__read_ahead;

static inline pier__read_ahead *pier__read_ahead_of(const pier_stream *stream)
{
    return stream->handle.is_extended ? pier__extension_of(stream)->read_ahead : NULL;
}

static inline size_t pier__read_ahead_size(const pier_stream *stream)
{
    const pier__read_ahead *read_ahead = pier__read_ahead_of(stream);
    return read_ahead ? pier__input_buffer_size(&read_ahead->buffer) : 0;
}

/* Returns the stream's read-ahead, which it creates if there is none, or NULL if there is no
 * memory. */
pier__read_ahead *pier__read_ahead_ensure(pier_stream *stream);

/* Sets the read-ahead of a stream, which must have an extension. The new read-ahead takes over any
 * input that was put back. */
void pier__stream_set_read_ahead(pier_stream *stream, pier__read_ahead *read_ahead);

/* Retains `input` and keeps it for the next read. The stream's read-ahead must be empty or absent.
 * Returns false if there is no memory. */
bool pier__stream_put_back(pier_stream *stream, pier_buf *input);

/* Keeps the descriptors that arrived with the newest input in the read-ahead. Takes ownership of
 * `message`, except for its buffer. The first pier_recv_natives() that consumes any of the
 * read-ahead receives the descriptors. */
void pier__stream_keep_natives(pier_stream *stream, pier__descriptor_message *message);

/* Returns the kept descriptors, which the caller then owns, or NULL if there are none. */
pier__descriptor_message *pier__stream_take_natives(pier_stream *stream);

/* These two functions close the kept descriptors. The second function closes them only if other
 * reads have consumed all the bytes with which they arrived. */
void pier__stream_close_natives(pier_stream *stream);
void pier__stream_close_skipped_natives(pier_stream *stream);

#endif
