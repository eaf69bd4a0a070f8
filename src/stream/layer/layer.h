/* A layer at work. It serves the requests of the stream above as a back end would, by inner
 * operations on the stream below: at most one receive and one write at a time. */
#ifndef PIER_STREAM_LAYER_LAYER_H
#define PIER_STREAM_LAYER_LAYER_H

#include "buf/bytebuf.h"
#include "buf/input_buffer.h"
#include "loop/time_slice.h"
#include "stream/stack.h"

#include <pier/layer.h>

/* What a layer's own state is taken to hold of the heap, so that the loop sees a burst of
 * connections end. It is about what OpenSSL holds for one. */
enum { PIER__LAYER_STATE_SIZE = 16 * 1024 };

typedef struct pier__error {
    pier_status status;
    int32_t os_error;
} pier__error;

/* The part of a handshake that the peer sends after the layer has opened. */
typedef enum pier__late_input {
    PIER__NO_LATE_INPUT, /* none is expected, or data has come, which follows it */
    PIER__LATE_INPUT_EXPECTED,
    PIER__LATE_INPUT_BEGUN,
} pier__late_input;

/* From the peer, through `handshake` and `decode`, to the reads. */
typedef struct pier__layer_input {
    pier__request *request; /* from above, or NULL */
    pier_op receive;        /* below, or 0 */
    pier_op work;           /* that the handshake has paused for, or 0 */
    void *work_data;        /* for the handshake's next step, which is in that work's callback */
    pier__input_buffer encoded;
    size_t unused;        /* of that, what the layer left in its last step */
    pier__span decoded;   /* what the last read had no room for */
    pier__error below;    /* how the last receive failed, until that is reported */
    pier__error end;      /* PIER_OK, or what follows `decoded` */
    pier__deferred slice; /* the handshake's place in the queue for a time slice */
    pier__late_input late;
    uint64_t discarded; /* bytes, since the close */
    bool awaits_slice;
    bool is_cancelled;
    bool needs_input; /* the layer needs more than it was shown */
    bool saw_end;     /* it was told that there is no more */
} pier__layer_input;

/* From the writes, through `encode` and `finish`, to the peer. */
typedef struct pier__layer_output {
    pier__request *request; /* from above, or NULL; its `bytes` are those that are encoded */
    pier_op write;          /* below, or 0; a shutdown and a drain count as one */
    pier_bytebuf wire;      /* what is to follow that */
    pier__error end;        /* PIER_OK, or why nothing more can be sent */
    enum { PIER__OUTPUT_OPEN, PIER__OUTPUT_FINISHED, PIER__OUTPUT_SHUT_DOWN } stage;
    bool is_aborted;            /* bytes were dropped, so not even a reply may follow */
    bool holds_completed_write; /* `write` has bytes of a write that was ended early and still
                                   succeeded */
    bool ends_write;  /* `write`, or else `wire`, has the last byte of one of the user's writes */
    uint64_t tail;    /* what the stream below has taken since the last `write` that had one */
    bool has_payload; /* some of the user's bytes have been encoded */
    uint64_t encoded_since_input;   /* bytes encoded since the layer last decoded any */
    uint64_t completed_since_input; /* those of them up to the last batch that ended a write */
    pier_time last_sent;            /* when the stream below last took any */
} pier__layer_output;

/* What a closed layer waits for. */
typedef struct pier__linger {
    pier_time poll_interval;         /* until the next look */
    uint64_t unsent;                 /* at the last look */
    pier_time last_progress;         /* when that last fell */
    pier_time late_until;            /* the end of the wait for late input, or 0 */
    pier_time late_keeps_loop_until; /* the end of the part of that which keeps the loop busy */
    bool can_delay_reset; /* it only tells of lost bytes, and must not cost earlier writes */
    bool keeps_loop_busy, delays_callback;
} pier__linger;

typedef enum pier__layer_phase {
    PIER__LAYER_OPENING,
    PIER__LAYER_OPEN,
    PIER__LAYER_FLUSHING,   /* the last bytes are leaving */
    PIER__LAYER_LINGERING,  /* they are with the OS, and input is thrown away as it comes */
    PIER__LAYER_DISCARDING, /* the input that has come is being thrown away */
    PIER__LAYER_CLOSING,    /* the stream below is closing */
} pier__layer_phase;

typedef struct pier__layer {
    pier__layer_transport transport;
    pier_loop *loop;
    pier_layer hooks;
    void *state;
    pier__layer_phase phase;
    bool is_handshaking; /* `handshake` has its turn */
    pier__layer_input in;
    pier__layer_output out;
    pier__timer timer;
    pier_time handshake_deadline; /* on a handshake, or 0 */
    pier__linger linger;
    pier_op notice; /* the opening's wait for a shutdown of the server */

    pier_stream *above;     /* the user's, once `opening` has succeeded */
    pier__op *opening;      /* until it is complete */
    pier__error open_error; /* why that is failing */
    pier__request *closing; /* until it is answered */
} pier__layer;

static inline pier__layer *pier__layer_of(pier__transport *transport)
{
    return PIER__CONTAINER_OF(transport, pier__layer, transport.base);
}

/* layer.c */

/* Copies the user's table, and fills in the defaults. */
pier_status pier__layer_read(pier_layer *hooks, const pier_layer *given);

/* Does all that can be done now. It follows every event. */
void pier__layer_advance(pier__layer *self);

/* Ends both directions of an open layer. What has been decoded can still be read. */
void pier__layer_fail(pier__layer *self, pier__error why);

/* Takes the turn from `handshake`. A failure ends the opening, or else both directions. */
void pier__layer_end_handshake(pier__layer *self, pier__error error);

/* Has it advance again after a pause. */
void pier__layer_retry_later(pier__layer *self);

typedef pier_op pier__layer_start_fn(pier__layer *self, pier_stream *below);

/* Starts an inner operation on the stream below, as nobody else may. */
pier_op pier__layer_start_below(pier__layer *self, pier__layer_start_fn *start);

/* Gives such an operation only a moment if the loop is being freed. Returns its id. */
pier_op pier__layer_limit_time(pier__layer *self, pier_op below);

/* layer_close.c */

/* Frees the layer's state, and begins to send what is left on the wire. */
void pier__layer_begin_close(pier__layer *self);

/* These take a layer that is parting on: after each event, and at each ring of its ticker. */
void pier__layer_advance_close(pier__layer *self);
void pier__layer_on_close_timer(pier__layer *self);

/* layer_work.c */

/* Starts an inner operation that runs `work` on the pool, and frees it after the callback. It
 * takes the work over even if it is refused. */
pier_op pier__layer_work_start(pier_loop *loop, const pier_layer_work *work, pier_cb *cb,
                               void *user);

void pier__layer_work_free(const pier_layer_work *work);

/* inflow.c */

/* Takes the handshake as far as it can go. PIER_INCOMPLETE: it waits for input, or for its work. */
pier__error pier__layer_input_handshake(pier__layer *self);

void pier__layer_input_serve(pier__layer *self);
void pier__layer_input_cancel(pier__layer *self);

/* Ends the handshake's turn for good, and drops the input that is held. */
void pier__layer_input_stop(pier__layer *self);

/* After that, receives once and throws the input away. Returns whether a receive is pending. */
bool pier__layer_input_discard(pier__layer *self);

/* outflow.c */

void pier__layer_output_serve(pier__layer *self);
void pier__layer_output_cancel(pier__layer *self);

/* Has what is on the wire wait for the writes that the stream below has already. */
pier_status pier__layer_output_drain_below(pier__layer *self);

/* Puts the end mark on the wire, if it can do that at once. */
void pier__layer_output_finish(pier__layer *self);

/* Shuts the stream below down, once the wire is flushed. */
void pier__layer_output_shut_down(pier__layer *self);

/* Sends nothing more. */
void pier__layer_output_abort(pier__layer *self, pier__error why);

static inline bool pier__layer_output_is_flushed(const pier__layer_output *out)
{
    return !out->write && out->wire.bytes.size == 0;
}

static inline void pier__layer_complete_request(pier__layer *self, pier__request **request,
                                                pier__error error)
{
    pier__request_set_status(*request, error.status, error.os_error);
    pier__request_complete(self->loop, *request);
    *request = NULL;
}

#endif
