/* The stream extension: state that only some streams need, and that is allocated when a stream
 * first needs it. The pointer to the extension replaces the handle's pointer to its type, so a
 * stream without an extension uses no memory for it. */
#ifndef PIER_STREAM_EXTENSION_H
#define PIER_STREAM_EXTENSION_H

#include "stream/stream.h"

/* An operation, or a piece of state, that is attached to a stream. */
typedef struct pier__attachment {
    pier__link link;
    pier_stream *stream;
    /* The attached operation, or NULL for state. Closing the stream interrupts the operation. The
     * attachment of an operation retains the stream until the attachment is removed. */
    pier__op *op;
    /* Frees attached state. It is called when the stream is freed. */
    void (*free)(struct pier__attachment *attachment);
    /* The state belongs to the stream's owner, and ends when that owner has closed the stream, even
     * if a layer keeps the socket open for longer. Only the first attachment may set this. */
    bool is_owner_state;
    bool does_io;     /* `op` reads and writes the stream */
    bool holds_input; /* the state has input for a later operation, which a hand-over would lose */
} pier__attachment;

/* What a stream records about the layer above it (see stack.h). Some of these fields are still used
 * after that layer has closed. */
typedef struct pier__upper_layer {
    pier_stream *stream; /* the stream that the layer created, or NULL */
    /* The layer has yet to send bytes of a write that it has reported as successful. */
    bool holds_completed_write;
    /* A flush-then-close of a stream above has succeeded, timed out or been cancelled. */
    bool is_flush_over;
    /* The layer had already read the peer's end mark when its own shutdown completed. */
    bool peer_ended_first;
    bool keeps_loop_busy; /* the layer is counted in the loop's `lingering_count` */
    uint64_t mark_bytes;  /* the number of bytes of end marks that the layer has written */
} pier__upper_layer;

typedef struct pier__stream_extension {
    pier__handle_extension base;
    pier__list attachments;
    struct pier__throttle *throttle;     /* or NULL */
    struct pier__read_ahead *read_ahead; /* or NULL */
    /* The descriptors that arrived with the read-ahead, or NULL. */
    struct pier__descriptor_message *natives;
    /* The position in the read-ahead just after the bytes with which `natives` arrived. */
    uint64_t natives_end;
    pier__upper_layer upper;
    struct pier__socket_passing *socket_passing; /* the state of pier_recv_socket(), or NULL */
} pier__stream_extension;

/* The stream must have an extension (`is_extended`). */
static inline pier__stream_extension *pier__extension_of(const pier_stream *stream)
{
    return PIER__CONTAINER_OF(stream->handle.extension, pier__stream_extension, base);
}

/* Allocates the extension, if the stream has none. Returns false if there is no memory. */
bool pier__extension_ensure(pier_stream *stream);

/* Adds an attachment, whose `op` or `free` must be set, to a stream. Fails with PIER_CLOSED if the
 * stream is closing, with PIER_INVALID if the stream is internal, or with PIER_NO_MEMORY. */
pier_status pier__attachment_add(pier__attachment *attachment, pier_stream *stream);

/* Like pier__attachment_add(), but only for state, and the stream may be closing or internal. The
 * only failure is PIER_NO_MEMORY. */
pier_status pier__attachment_add_unchecked(pier__attachment *attachment, pier_stream *stream);

/* Removes an attachment from its stream. Does nothing if the attachment's `stream` is NULL, as in a
 * zeroed attachment that was never added. */
void pier__attachment_remove(pier__attachment *attachment);

/* Returns the attachment after `last`, or the stream's first attachment if `last` is NULL. Returns
 * NULL if there is no such attachment. */
pier__attachment *pier__attachment_next(const pier_stream *stream, const pier__attachment *last);

/* Creates an operation and attaches it to the stream, so that closing the stream interrupts the
 * operation. The operation's state must begin with a pier__attachment, and the `release` of its
 * type must be pier__attached_op_release(). */
pier_status pier__attached_op_new(pier_stream *stream, const pier__op_type *type, pier_cb *cb,
                                  void *user, pier__op **op);
void pier__attached_op_release(pier__op *op);
void pier__attached_op_describe(const pier__op *op, pier__subject *subject);

/* Makes the attachment's stream the subject, if the attachment still has a stream. */
static inline void pier__attachment_describe(const pier__attachment *attachment,
                                             pier__subject *subject)
{
    subject->handle = attachment->stream ? &attachment->stream->handle : NULL;
}

/* Interrupts every attached operation with PIER_CLOSED. */
void pier__attachments_abort(pier_stream *stream);

/* Removes and frees the attachment that has `is_owner_state` set, if there is one. This is for an
 * underlying stream that stays open after its layer has been closed. */
void pier__attachments_free_owner_state(pier_stream *stream);

/* Frees the stream's extension, which must exist, and all the attached state. */
void pier__extension_free(pier_stream *stream);

#endif
