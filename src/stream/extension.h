/* What only some streams need. It takes the place of the handle's type, so that the others do not
 * pay for it. */
#ifndef PIER_STREAM_EXTENSION_H
#define PIER_STREAM_EXTENSION_H

#include "stream/stream.h"

/* Something that is tied to a stream: either an operation, or state. */
typedef struct pier__attachment {
    pier__link link;
    pier_stream *stream;
    pier__op *op; /* is interrupted when the stream closes, and pins it until removed */
    void (*free)(struct pier__attachment *attachment); /* is called when the stream is freed */
    bool is_owners; /* state that ends when the stream's owner has closed it */
    bool does_io;   /* its operation reads and writes the stream */
} pier__attachment;

/* What a stream records about the layer that it carries; see stack.h. Some of it outlasts that
 * layer. */
typedef struct pier__upper_layer {
    pier_stream *stream;        /* the layer's own stream, or NULL */
    bool holds_completed_write; /* the layer holds bytes of a write that it has reported as done */
    bool is_flush_over;         /* a flush above has succeeded, or the program has given up on it */
    bool peer_ended_first; /* the layer had read the peer's end mark when its own shutdown was done
                            */
    uint64_t mark_bytes;   /* how much of what the layer has written is end marks */
} pier__upper_layer;

typedef struct pier__stream_extension {
    pier__handle_extension base;
    pier__list attachments;
    struct pier__throttle *throttle;     /* or NULL */
    struct pier__read_ahead *read_ahead; /* or NULL */
    struct pier__descriptor_message
        *natives;         /* descriptors that came with the read-ahead, or NULL */
    uint64_t natives_end; /* the position in the read-ahead after the bytes that they came with */
    pier__upper_layer upper;
} pier__stream_extension;

/* Only for a stream that `is_extended`. */
static inline pier__stream_extension *pier__extension_of(const pier_stream *stream)
{
    return PIER__CONTAINER_OF(stream->handle.extension, pier__stream_extension, base);
}

/* Allocates the extension, if the stream has none. Returns false without memory. */
bool pier__extension_ensure(pier_stream *stream);

/* Ties a fitting, whose `op` or `free` is set, to a stream. PIER_CLOSED, PIER_NO_MEMORY. */
pier_status pier__attachment_add(pier__attachment *attachment, pier_stream *stream);

/* The same for state, on a stream that may be closing or covered. PIER_NO_MEMORY. */
pier_status pier__attachment_add_unchecked(pier__attachment *attachment, pier_stream *stream);

/* One that was never added is ignored, if it was zeroed. */
void pier__attachment_remove(pier__attachment *attachment);

/* The stream's first fitting, or the one after `last`; NULL if there is none. */
pier__attachment *pier__attachment_next(const pier_stream *stream, const pier__attachment *last);

/* Makes an operation that a close of the stream interrupts. Its state begins
 * with its attachment, and its type's `release` is the next function. */
pier_status pier__attached_op_new(pier_stream *stream, const pier__op_type *type, pier_cb *cb,
                                  void *user, pier__op **op);
void pier__attached_op_release(pier__op *op);

/* Ends their operations with PIER_CLOSED. */
void pier__attachments_abort(pier_stream *stream);

/* Frees the state that `is_owners`, for a covered stream that outlasts its layer's close. */
void pier__attachments_free_owner_state(pier_stream *stream);

/* Frees the extension, which the stream must have, and the state that is attached to it. */
void pier__extension_free(pier_stream *stream);

#endif
