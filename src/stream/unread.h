/* Putting bytes back into a stream's input. */
#ifndef PIER_STREAM_UNREAD_H
#define PIER_STREAM_UNREAD_H

#include "stream/stream.h"

/* Returns PIER_OK if the application may change the stream's read-ahead. Otherwise returns
 * PIER_INVALID, PIER_FORKED, PIER_CLOSED, PIER_BUSY or PIER_NO_MEMORY, as pier_unread() does. */
pier_status pier__stream_check_not_reading(pier_stream *stream);

/* Puts a copy of the bytes before the stream's other input. Returns false if there is no memory. */
bool pier__stream_unread(pier_stream *stream, const void *data, size_t size);

#endif
