/* Streams that are stacked on each other by layers. This is all that the other files of this folder
 * know of layers; layer/ implements them. Each function also accepts a plain stream, as a stack of
 * one. */
#ifndef PIER_STREAM_STACK_H
#define PIER_STREAM_STACK_H

#include "stream/extension.h"

/* The transport of a PIER__KIND_LAYERED stream. It owns the stream below, whose handle is internal.
 */
typedef struct pier__layer_transport {
    pier__transport base;
    pier_stream *below;
    bool resets;   /* its close resets the connection */
    bool discards; /* in a flush-then-close: it discards what follows the end of its input */
} pier__layer_transport;

/* Only for a stream that is PIER__KIND_LAYERED. */
static inline pier__layer_transport *pier__layer_transport_of(const pier_stream *stream)
{
    return PIER__CONTAINER_OF(stream->transport, pier__layer_transport, base);
}

/* These return a stream's neighbour in its stack, or NULL if it has none. */
static inline pier_stream *pier__stream_below(const pier_stream *stream)
{
    return stream->handle.kind == PIER__KIND_LAYERED ? pier__layer_transport_of(stream)->below
                                                     : NULL;
}

static inline pier_stream *pier__stream_above(const pier_stream *stream)
{
    return stream->handle.is_extended ? pier__extension_of(stream)->upper.stream : NULL;
}

/* Returns the stream under all layers, which may be `stream` itself. Do not call it once the
 * stream's PIER__CLOSE has been submitted. */
static inline pier_stream *pier__stream_bottom(pier_stream *stream)
{
    while (stream->handle.kind == PIER__KIND_LAYERED)
        stream = pier__stream_below(stream);
    return stream;
}

/* Takes an open stream from the program, for the layer of `above`. It fails only with
 * PIER_NO_MEMORY. */
pier_status pier__stack_push(pier_stream *stream, pier_stream *above);

/* Undoes that, so that the stream is an ordinary open handle again. */
void pier__stack_pop(pier_stream *stream);

/* The `grace_period` of a stream's handle type. */
pier_time pier__stack_grace_period(const pier__handle *below);

/* Makes the stream's close reset the connection, if it has one. */
void pier__stream_reset_on_close(pier_stream *stream);

/* Ends what is pending on a TCP stream and its layers with PIER_CLOSED, and resets the connection,
 * but leaves the handle to its owner. False: the OS still has a request, so call it again unless it
 * is freed. */
bool pier__stream_force_close(pier_stream *stream);

/* How many bytes the OS and the layers have taken that the peer has not, or -1 if the OS cannot
 * say.
 */
int32_t pier__stream_unsent(pier_stream *stream);

/* Takes that count for a stream at the bottom, and leaves out its layers' end marks and its own
 * end. */
int32_t pier__stream_unsent_payload(const pier_stream *stream, int32_t unsent);

/* Whether a status means that the connection is gone in both directions, whoever reports it. */
static inline bool pier__is_disconnection(pier_status status)
{
    return status == PIER_RESET || status == PIER_NO_RESPONSE || status == PIER_UNREACHABLE;
}

/* Ends a stream and those above it in both directions, unless it has failed already. */
void pier__stream_fail(pier_stream *stream, pier_status status);

/* Takes the status of a read, send or shutdown that did not succeed, and returns the one to report.
 * The OS reports the failure of a connection once, and afterwards gives reads an end and writes a
 * reset. So the stream and its layers remember the first failure, which replaces those. */
pier_status pier__stream_note_failure(pier_stream *stream, pier_status status);

/* The next three are for a flush-then-close of `top`. */

/* A layer's input ends at its end mark, and the marks of the layers below are yet to come. This
 * lets reads continue to the end of the bottom stream. */
void pier__stack_read_past_end_marks(pier_stream *top);

/* Returns whether a reset only answers a layer's end mark, as it does when the peer has received
 * everything and has closed first. Where the OS does not report unsent bytes, the order of the two
 * ends is the only evidence. `had_read_end` says whether `top` had read the end when the flush
 * began. */
bool pier__stack_is_reset_by_own_mark(pier_stream *top, bool had_read_end);

/* Tells the layers whether the flush has settled what becomes of their last bytes. */
void pier__stack_set_flush_over(pier_stream *top, bool is_over);

#endif
