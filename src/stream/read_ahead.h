/* Input that a stream has received and no read has taken. */
#ifndef PIER_STREAM_READ_AHEAD_H
#define PIER_STREAM_READ_AHEAD_H

#include "buf/input_buffer.h"
#include "stream/extension.h"

/* Input that was read ahead, and what cuts it into frames. */
typedef struct pier__read_ahead {
    pier__input_buffer buffer;
    /* Drops what is left of a frame that is being skipped. PIER_INCOMPLETE: there is more. */
    pier_status (*skip)(struct pier__read_ahead *read_ahead);
    /* Takes the next frame. It takes over `*rule`, or goes on with the last if that is NULL.
     * PIER_INCOMPLETE: more must come; which it never says if the input has `ended`.
     * It is NULL until the stream reads a frame. */
    pier_status (*next_frame)(struct pier__read_ahead *read_ahead, void **framing, bool ended,
                              pier_buf **frame);
    pier_op last_read; /* the last to complete */
} pier__read_ahead;

static inline pier__read_ahead *pier__read_ahead_of(const pier_stream *stream)
{
    return stream->handle.is_extended ? pier__extension_of(stream)->read_ahead : NULL;
}

/* Gives a stream that has fittings its stock. The new stock takes over any input that was put back.
 */
void pier__stream_set_read_ahead(pier_stream *stream, pier__read_ahead *read_ahead);

/* Keeps `input` for the next read, with a reference of its own. The stream must have no other
 * read-ahead. Returns false without memory. */
bool pier__stream_put_back(pier_stream *stream, pier_buf *input);

/* Keeps the descriptors that came with the last input in the stock, and takes `message` over, but
 * for its buffer. They go to the first pier_recv_natives() that takes any of the stock. */
void pier__stream_keep_natives(pier_stream *stream, pier__descriptor_message *message);

/* Hands those descriptors over, or returns NULL. */
pier__descriptor_message *pier__stream_take_natives(pier_stream *stream);

/* Closes them. The second does so only once other reads have taken all that they came with. */
void pier__stream_close_natives(pier_stream *stream);
void pier__stream_close_skipped_natives(pier_stream *stream);

#endif
