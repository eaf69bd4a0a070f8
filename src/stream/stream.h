/* The state of a stream, and the interface of a transport. An idle connection costs only this
 * struct and one operation. */
#ifndef PIER_STREAM_STREAM_H
#define PIER_STREAM_STREAM_H

#include "buf/span.h"
#include "loop/op.h"
#include "loop/request.h"

#include <pier/stream.h>

typedef struct pier__transport pier__transport;

typedef struct pier__transport_type {
    /* The transport calls pier__request_complete() exactly once for each submitted request. The
     * transport no longer exists after it has completed PIER__CLOSE. */
    void (*submit)(pier__transport *transport, pier__request *request);
    void (*cancel)(pier__transport *transport, pier__request *request);

    /* The remaining functions are only for a transport that owns a file descriptor. */
    const pier__endpoint *(*endpoint)(pier__transport *transport);
    /* Returns true for a terminal, even if the terminal has hung up or is closing. */
    bool (*is_terminal)(pier__transport *transport);
    /* Runs inside pier_close(), because the process may exit before the close completes. */
    void (*on_close_requested)(pier__transport *transport);
    void (*close_after_fork)(pier__transport *transport);
    /* Performs a PIER__LET_GO. It may also fail with PIER_BUSY. */
    pier_status (*let_go)(pier__transport *transport, pier__control *call);
    /* After `let_go`: makes the close leave the native handle open. */
    void (*take_native)(pier__transport *transport);
} pier__transport_type;

/* A transport performs a stream's requests in place of the back end, and follows the same rules as
 * a back end. A standard stream, a memory pair and a layer each have a transport. */
struct pier__transport {
    const pier__transport_type *type;
};

/* Moves bytes from the front of `input`, which must not be empty, to a PIER__READ or PIER__RECEIVE
 * request. The only failure is PIER_NO_MEMORY. */
pier_status pier__transport_fill(pier_loop *loop, pier__request *read, pier__span *input);

/* Completes the request that a transport holds in `*held`, and sets `*held` to NULL. */
static inline void pier__transport_complete(pier_loop *loop, pier__request **held,
                                            pier_status status, int32_t os_error)
{
    pier__request_set_status(*held, status, os_error);
    pier__request_complete(loop, *held);
    *held = NULL;
}

struct pier_stream {
    pier__handle handle;
    union {
        pier__endpoint endpoint;
        pier__transport *transport; /* if pier__stream_has_transport() */
    };
    pier__request request;       /* for the first read in the queue, and finally for the close */
    pier__list reads;            /* the pending read operations, in order */
    struct pier__writer *writer; /* NULL unless writes are queued */
    uint32_t cap;                /* the write queue's limit in bytes, or UINT32_MAX for no limit */
    /* Each status is PIER_OK, or the status that ended that side. A write side that was shut down
     * has PIER_CLOSED. A side that the stream never had, as with a pipe, has PIER_INVALID. */
    int16_t read_status, write_status;
};

/* A `fill_result` function for an operation whose only output is `stream`. */
void pier__stream_fill_result(const pier__op *op, pier_result *result);

static inline bool pier__stream_has_transport(const pier_stream *stream)
{
    return stream->handle.kind == PIER__KIND_BLOCKING || stream->handle.kind == PIER__KIND_MEMORY ||
           stream->handle.kind == PIER__KIND_LAYERED || stream->handle.kind == PIER__KIND_PTY;
}

/* These two functions submit and cancel a request directly on the transport or the back end. Reads
 * and writes use the functions of throttle.h instead, which apply the rate limits. */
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

/* Returns the endpoint of a stream that has no transport, or of a blocking stream. */
static inline const pier__endpoint *pier__stream_endpoint(const pier_stream *stream)
{
    return stream->handle.kind == PIER__KIND_BLOCKING
               ? stream->transport->type->endpoint(stream->transport)
               : &stream->endpoint;
}

/* Returns whether the stream can send and receive file descriptors. */
static inline bool pier__stream_passes_natives(const pier_stream *stream)
{
    const pier__local_calls *local = stream->handle.loop->system->local;
    if (!local || !local->passes_natives)
        return false;
    if (stream->handle.kind != PIER__KIND_BLOCKING)
        return stream->handle.kind == PIER__KIND_LOCAL;
    /* The transport of a closing stream may have been freed. */
    return !stream->handle.closing && local->identities->is_local(pier__stream_endpoint(stream));
}

/* Returns the status that refuses descriptors on a stream that cannot pass them. */
static inline pier_status pier__stream_natives_refusal(const pier_stream *stream)
{
    const pier__local_calls *local = stream->handle.loop->system->local;
    bool may_have_passed = stream->handle.kind == PIER__KIND_FORCE_CLOSED ||
                           (stream->handle.kind == PIER__KIND_BLOCKING && stream->handle.closing);
    return local && local->passes_natives && may_have_passed ? PIER_CLOSED : PIER_UNSUPPORTED;
}

static inline pier_stream *pier__stream_of(pier__handle *handle)
{
    return PIER__CONTAINER_OF(handle, pier_stream, handle);
}

#endif
