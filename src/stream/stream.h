/* The state of a stream. With one operation, this is all that an idle connection costs. */
#ifndef PIER_STREAM_STREAM_H
#define PIER_STREAM_STREAM_H

#include "buf/span.h"
#include "loop/op.h"
#include "loop/request.h"

#include <pier/stream.h>

typedef struct pier__transport pier__transport;

typedef struct pier__transport_type {
    /* Each request leads to one pier__request_complete(). The transport no longer exists once it
     * has completed PIER__CLOSE. */
    void (*submit)(pier__transport *transport, pier__request *request);
    void (*cancel)(pier__transport *transport, pier__request *request);

    /* The rest is only for a transport that owns a descriptor. */
    const pier__endpoint *(*endpoint)(pier__transport *transport);
    /* Also true for a terminal that has hung up or is closing. */
    bool (*is_terminal)(pier__transport *transport);
    /* Is called inside pier_close(), because the process may end before the close is complete. */
    void (*on_close_requested)(pier__transport *transport);
    void (*close_after_fork)(pier__transport *transport);
} pier__transport_type;

/* Serves a stream's requests in place of the back end, and by the same rules. A standard stream, a
 * memory pair and a layer each have one. */
struct pier__transport {
    const pier__transport_type *type;
};

/* Gives a read the front of `input`, which is not empty. It fails only with PIER_NO_MEMORY. */
pier_status pier__transport_fill(pier_loop *loop, pier__request *read, pier__span *input);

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
    int16_t read_status, write_status;
};

/* A `fill_result` for an operation that fills nothing but its stream. */
void pier__stream_fill_result(const pier__op *op, pier_result *result);

static inline bool pier__stream_has_transport(const pier_stream *stream)
{
    return stream->handle.kind == PIER__KIND_BLOCKING || stream->handle.kind == PIER__KIND_MEMORY ||
           stream->handle.kind == PIER__KIND_LAYERED;
}

/* These two bypass the throttle. Reads and writes use the functions of throttle.h instead. */
static inline void pier__stream_submit_unthrottled(pier_stream *stream, pier__request *request)
{
    if (pier__stream_has_transport(stream))
        stream->transport->type->submit(stream->transport, request);
    else
        pier__request_submit(stream->handle.loop, &stream->endpoint, request);
}

static inline void pier__stream_cancel_unthrottled(pier_stream *stream, pier__request *request)
{
    if (pier__stream_has_transport(stream))
        stream->transport->type->cancel(stream->transport, request);
    else
        pier__request_cancel(stream->handle.loop, &stream->endpoint, request);
}

static inline bool pier__stream_passes_natives(const pier_stream *stream)
{
    return stream->handle.kind == PIER__KIND_LOCAL &&
           stream->handle.loop->system->local->passes_natives;
}

static inline pier_stream *pier__stream_of(pier__handle *handle)
{
    return PIER__CONTAINER_OF(handle, pier_stream, handle);
}

#endif
