/* Stacks of streams, which layers create. The other files in this folder reach layers, which layer/
 * implements, only through this header and through pier__upper_layer in extension.h. Each function
 * also accepts a stream without layers, as a stack of one stream. */
#ifndef PIER_STREAM_STACK_H
#define PIER_STREAM_STACK_H

#include "stream/extension.h"

/* The transport of a PIER__KIND_LAYERED stream. It owns the stream below, whose handle is
 * internal. */
typedef struct pier__layer_transport {
    pier__transport base;
    pier_stream *below;
    bool resets;   /* closing the layer resets the connection */
    bool discards; /* a flush-then-close discards the input that follows the layer's end of input */
} pier__layer_transport;

/* The stream must be of the kind PIER__KIND_LAYERED. */
static inline pier__layer_transport *pier__layer_transport_of(const pier_stream *stream)
{
    return PIER__CONTAINER_OF(stream->transport, pier__layer_transport, base);
}

/* These two functions return a stream's neighbour in its stack, or NULL if there is none. */
static inline pier_stream *pier__stream_below(const pier_stream *stream)
{
    return stream->handle.kind == PIER__KIND_LAYERED ? pier__layer_transport_of(stream)->below
                                                     : NULL;
}

static inline pier_stream *pier__stream_above(const pier_stream *stream)
{
    return stream->handle.is_extended ? pier__extension_of(stream)->upper.stream : NULL;
}

/* Returns the stream under all the layers, which may be `stream` itself. Do not call this function
 * after the stream's PIER__CLOSE request has been submitted. */
static inline pier_stream *pier__stream_bottom(pier_stream *stream)
{
    while (stream->handle.kind == PIER__KIND_LAYERED)
        stream = pier__stream_below(stream);
    return stream;
}

/* Makes an open stream internal, as the underlying stream of `above`. The caller then unregisters
 * the stream's handle. The only failure is PIER_NO_MEMORY. */
pier_status pier__stack_push(pier_stream *stream, pier_stream *above);

/* Undoes pier__stack_push(), so that the stream is no longer internal. */
void pier__stack_pop(pier_stream *stream);

/* The `grace_period` function of a stream's handle type. The period is long only if the layer above
 * has yet to send bytes of a successful write. */
pier_time pier__stack_grace_period(const pier__handle *below);

/* Makes the close of the stream reset its connection, if it has one. */
void pier__stream_reset_on_close(pier_stream *stream);

/* Ends the pending operations of a TCP or local stream and of its layers with PIER_CLOSED, and
 * resets the connection. The stream's owner must still close the handle.
 *
 * Returns false if the socket could not be closed yet, for example because a request is still in
 * flight. The caller must then call this function again later, unless the stream has been freed. */
bool pier__stream_force_close(pier_stream *stream);

/* Returns the number of bytes that the OS and the layers have accepted and that the peer has not
 * acknowledged. Returns -1 if the OS does not report that number. */
int32_t pier__stream_unsent(pier_stream *stream);

/* `unsent` is the result of pier__stream_unsent() for `stream`, which is the bottom of its stack.
 * Returns that number without the layers' end marks and without the stream's own FIN. */
int32_t pier__stream_unsent_payload(const pier_stream *stream, int32_t unsent);

/* Returns whether a status means that the connection has ended in both directions, whichever
 * request reported the status. */
static inline bool pier__is_disconnection(pier_status status)
{
    return status == PIER_RESET || status == PIER_NO_RESPONSE || status == PIER_UNREACHABLE;
}

/* Records a failure of both directions on a stream and on the streams above it. Does nothing if the
 * stream has already failed. */
void pier__stream_fail(pier_stream *stream, pier_status status);

/* Records the status of a read, send or shutdown that did not succeed, and returns the status to
 * report. The OS reports the failure of a connection only once. After that, reads report the end of
 * the stream and writes report a reset. So the stream and its layers remember the first failure,
 * and this function returns that failure in place of those later statuses. */
pier_status pier__stream_note_failure(pier_stream *stream, pier_status status);

/* The next three functions are for a flush-then-close of `top`. */

/* Lets reads continue until the bottom stream ends. Normally a layer's input ends at its end mark,
 * before the end marks of the layers below have arrived. */
void pier__stack_read_past_end_marks(pier_stream *top);

/* Returns whether the connection's reset was only the response to a layer's end mark. That happens
 * if the peer received everything and closed first. If the OS does not report unsent bytes, the
 * only evidence is which side ended first. `had_read_end` says whether `top` had read the end of
 * the stream when the flush began. */
bool pier__stack_is_reset_by_own_mark(pier_stream *top, bool had_read_end);

/* Tells the layers whether the flush has decided the outcome of their last bytes. If it has, the
 * layers do not keep the loop busy for those bytes. */
void pier__stack_set_flush_over(pier_stream *top, bool is_over);

#endif
