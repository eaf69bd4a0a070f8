/* The read side of a stream. */
#ifndef PIER_STREAM_READER_H
#define PIER_STREAM_READER_H

#include "loop/op.h"
#include "stream/stream.h"

/* Makes, but does not queue, a read that throws everything away until the stream ends. Its `size`
 * says how much that has been. */
pier_status pier__discard_new(pier_stream *stream, pier_cb *cb, void *user, pier__op **op);

void pier__reads_add(pier_stream *stream, pier__op *op);

/* As pier_recv(), for up to PIER__BULK_MAX. */
pier_op pier__recv_bulk(pier_stream *stream, pier_cb *cb, void *user);

/* Starts a read on a stream that has a stock. It takes over `framing`, which is borrowed memory. */
pier_op pier__read_frame(pier_stream *stream, void *framing, pier_cb *cb, void *user);

/* Ends the pending reads with PIER_CLOSED, in order. */
void pier__reads_abort(pier_stream *stream);

#endif
