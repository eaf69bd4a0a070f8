/* The state of a stream. With one operation, this is all that an idle connection costs. */
#ifndef PIER_STREAM_STREAM_H
#define PIER_STREAM_STREAM_H

#include "loop/request.h"
#include "stream/extension.h"

#include <pier/stream.h>

struct pier_stream {
    pier__handle handle;
    union {
        pier__endpoint endpoint;
        pier__transport *transport; /* if pier__stream_has_transport() */
    };
    pier__request request;       /* the first read's; in the end, the close's */
    pier__list reads;            /* operations, in order */
    struct pier__writer *writer; /* exists only while writes are queued */
    uint32_t cap;                /* UINT32_MAX: none */
    /* PIER_OK, or what ended that side. A write side that was shut down has PIER_CLOSED, and a side
     * that the stream never had PIER_INVALID. */
    int16_t read_end, write_end;
};

/* A stream with no socket yet. It ends by pier__stream_free(), unless its handle gets opened. */
pier_stream *pier__stream_new(pier_loop *loop, pier__handle_kind kind);
pier_stream *pier__pipe_end_new(pier_loop *loop, bool reads);
void pier__stream_free(pier_stream *stream);

/* Opens its handle if `status` is PIER_OK and returns it; else frees it. NULL is ignored. */
pier_stream *pier__stream_open_or_free(pier_stream *stream, pier_status status);

/* A `describe` for an operation that fills nothing but its stream. */
void pier__stream_describe(const pier__op *op, pier_result *result);

/* Ends what is pending on a TCP stream and its layers with PIER_CLOSED, and resets the connection,
 * but leaves the handle to its owner. False: the OS still has a request, so call it again unless it
 * is freed. */
bool pier__stream_force_close(pier_stream *stream);

/* Frees a stream that has just been accepted, and returns its socket for any loop of that back end
 * to take up. */
pier__endpoint pier__stream_take_socket(pier_stream *stream);

/* Only for a stream that is `is_extended`. */
static inline pier__stream_extension *pier__extension_of(const pier_stream *stream)
{
    return PIER__CONTAINER_OF(stream->handle.own_type, pier__stream_extension, type);
}

static inline pier__valve *pier__valve_of(const pier_stream *stream)
{
    return stream->handle.is_extended ? pier__extension_of(stream)->valve : NULL;
}

static inline pier__read_ahead *pier__read_ahead_of(const pier_stream *stream)
{
    return stream->handle.is_extended ? pier__extension_of(stream)->read_ahead : NULL;
}

static inline bool pier__stream_has_transport(const pier_stream *stream)
{
    return stream->handle.kind == PIER__KIND_BLOCKING || stream->handle.kind == PIER__KIND_MEMORY ||
           stream->handle.kind == PIER__KIND_LAYERED;
}

/* Only for a stream that is PIER__KIND_LAYERED. */
static inline pier__cover *pier__cover_of(const pier_stream *stream)
{
    return PIER__CONTAINER_OF(stream->transport, pier__cover, transport);
}

/* The neighbours of a stream among layers. NULL if there is none. */
static inline pier_stream *pier__stream_below(const pier_stream *stream)
{
    return stream->handle.kind == PIER__KIND_LAYERED ? pier__cover_of(stream)->below : NULL;
}

static inline pier_stream *pier__stream_above(const pier_stream *stream)
{
    return stream->handle.is_extended ? pier__extension_of(stream)->above : NULL;
}

/* What is under all its layers, which may be the stream itself. Not once its close has begun. */
static inline pier_stream *pier__stream_bottom(pier_stream *stream)
{
    while (stream->handle.kind == PIER__KIND_LAYERED)
        stream = pier__stream_below(stream);
    return stream;
}

/* These two go past the valve. */
static inline void pier__stream_pass(pier_stream *stream, pier__request *request)
{
    if (pier__stream_has_transport(stream))
        stream->transport->submit(stream->transport, request);
    else
        pier__request_submit(stream->handle.loop, &stream->endpoint, request);
}

static inline void pier__stream_pass_cancel(pier_stream *stream, pier__request *request)
{
    if (pier__stream_has_transport(stream))
        stream->transport->cancel(stream->transport, request);
    else
        pier__request_cancel(stream->handle.loop, &stream->endpoint, request);
}

static inline void pier__stream_submit(pier_stream *stream, pier__request *request)
{
    pier__valve *valve = pier__valve_of(stream);
    if (valve)
        valve->transport.submit(&valve->transport, request);
    else
        pier__stream_pass(stream, request);
}

static inline void pier__stream_cancel(pier_stream *stream, pier__request *request)
{
    pier__valve *valve = pier__valve_of(stream);
    if (valve)
        valve->transport.cancel(&valve->transport, request);
    else
        pier__stream_pass_cancel(stream, request);
}

/* How many bytes the OS and the layers have taken that the peer has not, or -1 if the OS cannot
 * say.
 */
int32_t pier__stream_unsent(pier_stream *stream);

/* Takes that count for a stream at the bottom, and leaves out its layers' end marks and its own
 * end. */
int32_t pier__stream_unsent_payload(const pier_stream *stream, int32_t unsent);

static inline bool pier__stream_passes_natives(const pier_stream *stream)
{
    return stream->handle.kind == PIER__KIND_LOCAL &&
           stream->handle.loop->system->local->passes_natives;
}

static inline pier_stream *pier__stream_of(pier__handle *handle)
{
    return PIER__CONTAINER_OF(handle, pier_stream, handle);
}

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

#endif
