/* Input that a stream has received and no read has taken. */
#ifndef PIER_STREAM_READ_AHEAD_H
#define PIER_STREAM_READ_AHEAD_H

#include "backend/backend.h"
#include "stream/extension.h"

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
void pier__stream_close_passed_natives(pier_stream *stream);

#endif
