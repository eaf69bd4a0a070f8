/* What only some streams need. It takes the place of the handle's type, so that the others do not
 * pay for it. */
#ifndef PIER_STREAM_EXTENSION_H
#define PIER_STREAM_EXTENSION_H

#include "buf/input_buffer.h"
#include "loop/op.h"

/* Serves a stream's requests in the back end's place, and by its rules. */
typedef struct pier__transport {
    /* Each leads to one pier__request_complete(). It is gone once it has answered PIER__CLOSE. */
    void (*submit)(struct pier__transport *transport, pier__request *request);
    void (*cancel)(struct pier__transport *transport, pier__request *request);
} pier__transport;

/* Answers a read from the front of `input`, which is not empty. PIER_NO_MEMORY. */
pier_status pier__transport_fill(pier_loop *loop, pier__request *read, pier__span *input);

/* The carrier of a PIER__KIND_LAYERED stream. It owns another stream, which is `covered`. */
typedef struct pier__cover {
    pier__transport transport;
    pier_stream *below;
    bool resets;   /* when it closes */
    bool discards; /* in a flush-then-close: what follows the end of its input */
} pier__cover;

/* How long an operation on a covered stream gets while the loop is being freed. */
pier_time pier__layer_grace_period(const pier_stream *covered);

/* Stands between a stream and what carries it, and may hold requests up or cut them down. */
typedef struct pier__valve {
    pier__transport transport; /* gets every request and recall, and passes them on */
    /* Sees each input request come back. If it keeps one, it answers it again later. */
    bool (*keeps)(struct pier__valve *valve, pier__request *request);
    void (*sent)(struct pier__valve *valve, uint64_t bytes);
    /* Input has moved without a request: out of the stock, or into a layer below. */
    void (*heard)(struct pier__valve *valve);
    uint32_t file_step; /* the most of a file that the OS may send at once, past the valve */
} pier__valve;

/* Input that was read ahead, and what cuts it into frames. */
typedef struct pier__read_ahead {
    pier__input_buffer buffer;
    /* Drops what is left of a frame that is being skipped. PIER_INCOMPLETE: there is more. */
    pier_status (*purge)(struct pier__read_ahead *read_ahead);
    /* Takes the next frame. It takes over `*rule`, or goes on with the last if that is NULL.
     * PIER_INCOMPLETE: more must come; which it never says if the input has `ended`.
     * It is NULL until the stream reads a frame. */
    pier_status (*cut)(struct pier__read_ahead *read_ahead, void **rule, bool ended,
                       pier_buf **frame);
    pier_op last_read; /* the last to complete */
} pier__read_ahead;

/* Something that is tied to a stream: either an operation, or state. */
typedef struct pier__attachment {
    pier__link link;
    pier_stream *stream;
    pier__op *op; /* is interrupted when the stream closes, and pins it until removed */
    void (*free)(struct pier__attachment *attachment); /* is called when the stream is freed */
    bool is_owners;   /* state that ends when the stream's owner has closed it */
    bool moves_bytes; /* its operation reads and writes the stream */
} pier__attachment;

typedef struct pier__stream_extension {
    pier__handle_type type;
    pier__list all;
    pier__valve *valve; /* these three may be NULL */
    pier__read_ahead *read_ahead;
    pier_stream *above; /* the stream of the layer that covers this one */
    struct pier__descriptor_message
        *natives;          /* descriptors that came with input in the stock, or NULL */
    uint64_t natives_end;  /* the stock's position after that input */
    bool owes_write;       /* a layer above holds bytes of a write that it has reported as done */
    bool is_flush_over;    /* a flush above has succeeded, or the program has given up on it */
    uint64_t mark_bytes;   /* how much of what that layer has written is end marks */
    bool peer_ended_first; /* that layer had met the peer's mark when its own shutdown was done */
} pier__stream_extension;

/* Ties a fitting, whose `op` or `free` is set, to a stream. PIER_CLOSED, PIER_NO_MEMORY. */
pier_status pier__attachment_add(pier__attachment *attachment, pier_stream *stream);

/* The same for state, on a stream that may be closing or covered. PIER_NO_MEMORY. */
pier_status pier__attachment_add_unchecked(pier__attachment *attachment, pier_stream *stream);

/* One that was never added is ignored, if it was zeroed. */
void pier__attachment_remove(pier__attachment *attachment);

/* The stream's first fitting, or the one after `last`; NULL if there is none. */
pier__attachment *pier__attachment_next(const pier_stream *stream, const pier__attachment *last);

/* Makes an operation that a close of the stream interrupts. Its `data` is `size` bytes that begin
 * with its fitting, and its type's `release` is the next function. */
pier_status pier__attached_op_new(pier_stream *stream, const pier__op_type *type, size_t size,
                                  pier_cb *cb, void *user, pier__op **op);
void pier__attached_op_release(pier__op *op);

/* Takes an open stream from its owner for the layer of `above`. PIER_NO_MEMORY. */
pier_status pier__stream_cover(pier_stream *stream, pier_stream *above);
void pier__stream_uncover(pier_stream *stream);

/* Ends their operations with PIER_CLOSED. */
void pier__attachments_abort(pier_stream *stream);

/* Frees the state that `is_owners`, for a covered stream that outlasts its layer's close. */
void pier__attachments_end_ownership(pier_stream *stream);

void pier__extension_free(pier_stream *stream);

#endif
