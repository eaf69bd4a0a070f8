/* The write side of a stream: one queue, in which memory, file ranges and the shutdown keep their
 * order. An operation's `size` is what it has to send and, once complete, what it sent. */
#ifndef PIER_STREAM_WRITER_H
#define PIER_STREAM_WRITER_H

#include "buf/pieces.h"
#include "loop/end_of_turn.h"
#include "loop/op.h"
#include "stream/drain.h"
#include "stream/stream.h"

/* The most that one request sends. */
enum { PIER__MAX_SEND_BYTES = 1024 * 1024 };

typedef struct pier__writer pier__writer;

typedef struct pier__write_type {
    pier__op_type op; /* with pier__write_interrupt() */
    /* Submits one request for the first write of the queue, or for more if it moves
     * `last_in_request`. Leads to one pier__writer_advance(). */
    void (*attempt)(pier__writer *writer, pier__op *op);
    /* Optional: hurries back a request of the type's own. */
    void (*cancel)(pier_loop *loop, pier__op *op);
    bool is_memory; /* and so counts towards the cap */
    /* For memory that can be gathered: the pieces from byte `sent` on. It may use `*room` to hold
     * one. */
    pier__piece_range (*pieces)(const pier__op *op, uint64_t sent, pier_bytes *room);
} pier__write_type;

typedef enum pier__writer_state {
    PIER__WRITER_SCHEDULED, /* on the loop's list, for the end of the turn */
    PIER__WRITER_SENDING,
    PIER__WRITER_CANCELLED, /* sending, and some write has been interrupted */
} pier__writer_state;

struct pier__writer {
    pier_stream *stream;
    pier__writer_state state;
    pier__turn_hook hook;
    pier__list writes; /* never empty */
    pier__drains drains;
    uint64_t sent;          /* of the first write */
    uint64_t queued;        /* of all, not yet sent */
    uint64_t queued_memory; /* the part of that which is memory */
    uint64_t count;         /* of writes */
    uint64_t interrupted;   /* of those, how many wait for the recall to end them */
    size_t window;          /* gathering stops at the first piece that reaches this many bytes */

    /* While sending. */
    pier__op *last_in_request; /* the last write that the request borrows from */
    pier__request request;
    pier_bytes piece; /* a request's only piece */
    void *staging;    /* or pooled memory for several */
    size_t gathered;  /* the bytes of those */
};

/* Creates a write of `size` bytes, as pier__op_create() does, if the stream accepts it. The caller
 * initialises it, and then adds or refuses it. */
pier_status pier__write_new(pier_stream *stream, const pier__write_type *type, uint64_t size,
                            size_t extra, pier_cb *cb, void *user, pier__op **op);

/* Queues a write and returns its id. Without memory it refuses the write. */
pier_op pier__write_add(pier_stream *stream, pier__op *op);

/* Writes spans as one, with references of its own. A span with no buffer is borrowed. */
pier_op pier__write_spans(pier_stream *stream, const pier__span *spans, size_t count, pier_cb *cb,
                          void *user);

void pier__write_interrupt(pier_loop *loop, pier__op *op);
void pier__write_fill_result(const pier__op *op, pier_result *result);

/* Sends `count` pieces by the writer's own request. They must last until it is back. */
void pier__writer_send(pier__writer *writer, pier_bytes *pieces, size_t count);

/* For a request with `staging` that is back: frees that, and fits the window to what was taken. */
void pier__gathered_send_end(pier__writer *writer);

/* As pier__writer_advance(), with the answer of a request on the stream. A failure of the
 * connection is remembered. */
void pier__writer_finish_request(pier__writer *writer, const pier__request *request);

/* Ends an attempt, which sent `bytes`. The writer may be gone afterwards. */
void pier__writer_advance(pier__writer *writer, uint64_t bytes, pier_status status,
                          int32_t os_error);

/* Ends the write side behind what is queued, as pier_shutdown() does, or without the peer's
 * hearing of it. */
pier_op pier__writes_end(pier_stream *stream, bool half_closes, pier_cb *cb, void *user);

/* Whether a flush-then-close shuts the stream down. That would end a shared socket for everyone. */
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
