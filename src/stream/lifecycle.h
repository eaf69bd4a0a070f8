/* Creating, closing and freeing streams. */
#ifndef PIER_STREAM_LIFECYCLE_H
#define PIER_STREAM_LIFECYCLE_H

#include "stream/stream.h"

/* A stream with no socket yet. It ends by pier__stream_free(), unless its handle gets opened. */
pier_stream *pier__stream_new(pier_loop *loop, pier__handle_kind kind);
pier_stream *pier__pipe_end_new(pier_loop *loop, bool reads);
void pier__stream_free(pier_stream *stream);

/* Opens its handle if `status` is PIER_OK and returns it; else frees it. NULL is ignored. */
pier_stream *pier__stream_open_or_free(pier_stream *stream, pier_status status);

/* Frees a stream that has just been accepted, and returns its socket for any loop of that back end
 * to take up. */
pier__endpoint pier__stream_take_socket(pier_stream *stream);

#endif
