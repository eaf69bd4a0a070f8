/* Creating, closing and freeing streams. */
#ifndef PIER_STREAM_LIFECYCLE_H
#define PIER_STREAM_LIFECYCLE_H

#include "stream/stream.h"

/* These two functions allocate a stream that has no socket or pipe yet, or return NULL if there is
 * no memory. The caller must either open the stream's handle or call pier__stream_free(). */
pier_stream *pier__stream_new(pier_loop *loop, pier__handle_kind kind);
pier_stream *pier__pipe_end_new(pier_loop *loop, bool reads);
void pier__stream_free(pier_stream *stream);

/* Frees a stream that has just been accepted, and returns its socket, which stays open. Any loop
 * with the same back end can then use the socket. */
pier__endpoint pier__stream_take_socket(pier_stream *stream);

#endif
