/* The read side of a stream. */
#ifndef PIER_STREAM_READER_H
#define PIER_STREAM_READER_H

#include "loop/op.h"
#include "stream/stream.h"

/* Creates a read that discards all input until the stream ends. The operation's `size` counts the
 * discarded bytes. The caller must queue the read with pier__reads_add(), or refuse it. */
pier_status pier__discard_new(pier_stream *stream, pier_cb *cb, void *user, pier__op **op);

void pier__reads_add(pier_stream *stream, pier__op *op);

/* Like pier_recv(), but receives up to PIER__BULK_MAX bytes. */
pier_op pier__recv_bulk(pier_stream *stream, pier_cb *cb, void *user);

/* Like pier_recv_natives() on a stream that supports it, but receives up to `size` bytes. */
pier_op pier__recv_natives(pier_stream *stream, size_t size, pier_cb *cb, void *user);

/* Starts a frame read on a stream whose read-ahead has a `next_frame` function. It takes ownership
 * of `framing`, which is pooled memory, even if the read is refused. */
pier_op pier__read_frame(pier_stream *stream, void *framing, pier_cb *cb, void *user);

/* Returns whether a read is queued, or an operation such as a relay is using the stream. */
bool pier__stream_is_being_read(const pier_stream *stream);

/* Returns whether a read has completed and its callback has yet to begin. No read may be queued. */
bool pier__reads_await_callback(pier_stream *stream);

/* Ends the pending reads with PIER_CLOSED, in order. */
void pier__reads_abort(pier_stream *stream);

#endif
