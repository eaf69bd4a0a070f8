/* The write side of a stream. Writes from memory, file ranges and the shutdown share one queue,
 * which keeps them in order. An operation's `size` is the number of bytes to send and, after
 * completion, the number of bytes that were sent. */
#ifndef PIER_STREAM_WRITER_H
#define PIER_STREAM_WRITER_H

#include "buf/pieces.h"
#include "loop/end_of_turn.h"
#include "loop/op.h"
#include "stream/drain.h"
#include "stream/stream.h"

/* The maximum number of bytes that one request sends from memory. */
enum { PIER__MAX_SEND_BYTES = 1024 * 1024 };

typedef struct pier__writer pier__writer;

typedef struct pier__write_type {
    pier__op_type op; /* its `interrupt` is pier__write_interrupt() */
    /* Submits one request for `op`, the first write in the queue. If the request also includes
     * later writes, the function updates `last_in_request`. Each call must lead to exactly one call
     * of pier__writer_advance(). */
    void (*attempt)(pier__writer *writer, pier__op *op);
    /* Optional: cancels a request that belongs to the operation and not to the writer. */
    void (*cancel)(pier_loop *loop, pier__op *op);
    bool is_memory; /* the bytes are in memory, so they count towards the cap */
    /* Only for writes that can be gathered into one request: returns the pieces from byte `sent`
     * onwards. The function may store a single piece in `*room`. */
    pier__piece_range (*pieces)(const pier__op *op, uint64_t sent, pier_bytes *room);
} pier__write_type;

typedef enum pier__writer_state {
    PIER__WRITER_SCHEDULED, /* on the loop's `end_of_turn` list */
    PIER__WRITER_SENDING,
    PIER__WRITER_CANCELLED, /* still sending, and a write has been interrupted */
} pier__writer_state;

struct pier__writer {
    pier_stream *stream;
    pier__writer_state state;
    pier__turn_hook hook;
    pier__list writes; /* never empty */
    pier__drains drains;
    uint64_t sent;          /* bytes of the first write that have been sent */
    uint64_t queued;        /* unsent bytes of all the writes */
    uint64_t queued_memory; /* the part of `queued` that is in memory */
    uint64_t count;         /* the number of writes */
    uint64_t interrupted;   /* interrupted writes that wait for the request to be cancelled */
    size_t window;          /* gathering stops at the piece that reaches this many bytes */

    /* The remaining fields are valid only while a request is in flight. */
    pier__op *last_in_request; /* the last write that the request includes */
    pier__request request;
    pier_bytes piece; /* the piece of a request that has only one */
    void *staging;    /* pooled memory for a gathered request, or NULL */
    size_t gathered;  /* the number of bytes in the gathered request */
};

/* Creates a write of `size` bytes, as pier__op_create() does, if the stream can accept the write.
 * The caller initialises the operation, and then calls pier__write_add() or refuses it. */
pier_status pier__write_new(pier_stream *stream, const pier__write_type *type, uint64_t size,
                            size_t extra, pier_cb *cb, void *user, pier__op **op);

/* Queues a write and returns its id. If there is no memory, it refuses the write. */
pier_op pier__write_add(pier_stream *stream, pier__op *op);

/* Starts one write of all the spans, and retains their buffers. If a span has no buffer, its memory
 * is borrowed: it must stay valid until the callback runs. */
pier_op pier__write_spans(pier_stream *stream, const pier__span *spans, size_t count, pier_cb *cb,
                          void *user);

/* The functions of a write's pier__op_type. The result has `stream`, and the number of bytes that
 * were sent in `bytes`. */
void pier__write_interrupt(pier_loop *loop, pier__op *op);
void pier__write_fill_result(const pier__op *op, pier_result *result);

/* Sends `count` pieces with the writer's own request. The pieces must stay valid until the request
 * completes. */
void pier__writer_send(pier__writer *writer, pier_bytes *pieces, size_t count);

/* Called when a gathered request has completed. Frees `staging`, and adapts `window` to the number
 * of bytes that were sent. */
void pier__gathered_send_end(pier__writer *writer);

/* Calls pier__writer_advance() with the result of a request on the stream. If the connection has
 * failed, the stream records that failure. */
void pier__writer_finish_request(pier__writer *writer, const pier__request *request);

/* Ends an attempt that sent `bytes` bytes. This call may free the writer. */
void pier__writer_advance(pier__writer *writer, uint64_t bytes, pier_status status,
                          int32_t os_error);

/* Ends the write side after the queued writes, as pier_shutdown() does. If `half_closes` is false,
 * the peer is not told. */
pier_op pier__writes_end(pier_stream *stream, bool half_closes, pier_cb *cb, void *user);

/* Returns whether a flush-then-close half-closes the stream. A blocking stream may share its socket
 * with other processes, and a half-close would affect all of them. */
static inline bool pier__flush_half_closes(const pier_stream *stream)
{
    return stream->handle.kind != PIER__KIND_BLOCKING;
}

/* Ends the pending writes with PIER_CLOSED, in order. */
void pier__writes_abort(pier_stream *stream);

static inline const pier__write_type *pier__write_type_of(const pier__op *op)
{
    return (const pier__write_type *)op->type;
}

static inline pier__op *pier__write_after(const pier__writer *writer, const pier__op *op)
{
    return pier__op_of(pier__list_next(&writer->writes, &op->link));
}

#endif
