/* The state of a layer, which the files in this folder share. A layer performs the requests of the
 * stream above, as a back end would. It does so with inner operations on the stream below, of which
 * at most one receive and one write are pending at a time. */
#ifndef PIER_STREAM_LAYER_LAYER_H
#define PIER_STREAM_LAYER_LAYER_H

#include "buf/bytebuf.h"
#include "buf/input_buffer.h"
#include "loop/time_slice.h"
#include "stream/stack.h"

#include <pier/layer.h>

/* An estimate of the heap memory that a layer's own state uses, in bytes. It is added to the loop's
 * footprint, so that the loop notices when a burst of connections has ended. OpenSSL uses about
 * this much for one connection. */
enum { PIER__LAYER_STATE_SIZE = 16 * 1024 };

typedef struct pier__error {
    pier_status status;
    int32_t os_error;
} pier__error;

/* Late input is the part of a handshake that the peer sends after the layer has opened, such as TLS
 * session tickets. */
typedef enum pier__late_input {
    PIER__NO_LATE_INPUT, /* none is expected, or the data that follows it has arrived */
    PIER__LATE_INPUT_EXPECTED,
    PIER__LATE_INPUT_BEGUN,
} pier__late_input;

/* The input path: from the peer, through `handshake` and `decode`, to the reads. */
typedef struct pier__layer_input {
    pier__request *request; /* the read request of the stream above, or NULL */
    pier_op receive;        /* the pending receive on the stream below, or 0 */
    pier_op work;           /* the work for which the handshake has paused, or 0 */
    /* The `work_done` for the handshake's next step, which runs in the callback of `work`. */
    void *work_data;
    pier__input_buffer encoded;
    size_t unused;        /* bytes of its input that the layer's last step did not use */
    pier__span decoded;   /* decoded bytes that no read has consumed yet */
    pier__error below;    /* the failure of the last receive, until it is reported */
    pier__error end;      /* PIER_OK, or the status that follows `decoded` */
    pier__deferred slice; /* the handshake's entry in the queue for a time slice */
    pier__late_input late;
    uint64_t discarded; /* bytes discarded since the close */
    bool awaits_slice;
    bool is_cancelled;
    bool needs_input; /* the layer needs more input than its last step had */
    bool saw_end;     /* the layer's last step had `ended` set */
} pier__layer_input;

/* The output path: from the writes, through `encode` and `finish`, to the peer. */
typedef struct pier__layer_output {
    /* The send or shutdown request of the stream above, or NULL. Its `bytes` counts the bytes that
     * have been encoded. */
    pier__request *request;
    pier_op write;     /* the pending write, shutdown or drain on the stream below, or 0 */
    pier_bytebuf wire; /* the bytes to send after `write` */
    pier__error end;   /* PIER_OK, or the reason why nothing more can be sent */
    enum { PIER__OUTPUT_OPEN, PIER__OUTPUT_FINISHED, PIER__OUTPUT_SHUT_DOWN } stage;
    bool is_aborted; /* bytes were dropped, so nothing may follow, not even a reply */
    /* `write` contains bytes of an application's write that was interrupted but still succeeded. */
    bool holds_completed_write;
    /* `write` contains the last byte of an application's write. If no write is pending, this
     * describes `wire`. */
    bool ends_write;
    /* Bytes that the stream below has accepted since the last `write` that had `ends_write`. */
    uint64_t tail;
    bool has_payload;             /* some of the application's bytes have been encoded */
    uint64_t encoded_since_input; /* bytes encoded since the layer last decoded any data */
    /* The part of `encoded_since_input` up to the last batch that ended an application's write. */
    uint64_t completed_since_input;
    pier_time last_sent; /* when the stream below last accepted bytes */
} pier__layer_output;

/* The state of a layer's lingering close. */
typedef struct pier__linger {
    pier_time check_interval;        /* the time until the next check */
    uint64_t unsent;                 /* the unsent bytes at the last check */
    pier_time last_progress;         /* when `unsent` last decreased */
    pier_time late_until;            /* when the wait for late input ends, or 0 */
    pier_time late_keeps_loop_until; /* when that wait stops keeping the loop busy */
    /* The reset only tells the peer that bytes were lost, so it must wait until it cannot destroy
     * the data of earlier writes. */
    bool can_delay_reset;
    bool delays_callback;
} pier__linger;

typedef enum pier__layer_phase {
    PIER__LAYER_OPENING,
    PIER__LAYER_OPEN,
    PIER__LAYER_FLUSHING,   /* the last bytes are being written to the stream below */
    PIER__LAYER_LINGERING,  /* those bytes are written, and input is discarded as it arrives */
    PIER__LAYER_DISCARDING, /* the input that has already arrived is being discarded */
    PIER__LAYER_CLOSING,    /* the stream below is closing */
} pier__layer_phase;

typedef struct pier__layer {
    pier__layer_transport transport;
    pier_loop *loop;
    pier_layer hooks;
    void *state;
    pier__layer_phase phase;
    bool is_handshaking; /* input goes to `handshake`, and `encode` and `decode` must wait */
    pier__layer_input in;
    pier__layer_output out;
    pier__timer timer;
    pier_time handshake_deadline; /* set when the server shuts down; otherwise 0 */
    pier__linger linger;
    pier_op notice; /* the wait for the server's shutdown, while the layer is opening */

    pier_stream *above;     /* the application owns it after `opening` has succeeded */
    pier__op *opening;      /* the pier_wrap() operation, until it completes */
    pier__error open_error; /* why `opening` is failing */
    pier__request *closing; /* the PIER__CLOSE request, until it completes */
} pier__layer;

static inline pier__layer *pier__layer_of(pier__transport *transport)
{
    return PIER__CONTAINER_OF(transport, pier__layer, transport.base);
}

/* layer.c */

/* Validates and copies the application's pier_layer, and fills in the default functions. */
pier_status pier__layer_read(pier_layer *hooks, const pier_layer *given);

/* Does all the work that is possible now. Call it after every event. */
void pier__layer_advance(pier__layer *self);

/* Ends both directions of an open layer. The bytes that are already decoded can still be read. */
void pier__layer_fail(pier__layer *self, pier__error why);

/* Stops calling `handshake`. If `error` is a failure, the opening fails with it. If the layer is
 * already open, both directions fail instead. */
void pier__layer_end_handshake(pier__layer *self, pier__error error);

/* Sets the timer to call pier__layer_advance() after a short delay. */
void pier__layer_retry_later(pier__layer *self);

typedef pier_op pier__layer_start_fn(pier__layer *self, pier_stream *below);

/* Calls `start` to start an inner operation on the stream below, which is internal and refuses
 * operations from any other code. Returns the id, or a negative status. */
pier_op pier__layer_start_below(pier__layer *self, pier__layer_start_fn *start);

/* If the loop is being freed, gives `below`, an operation on the stream below, the timeout of
 * pier__handle_type.grace_period. Returns `below`. */
pier_op pier__layer_limit_time(pier__layer *self, pier_op below);

/* close.c */

/* Frees the layer's own state, and enters the phase in which the rest of `wire` is sent. */
void pier__layer_begin_close(pier__layer *self);

/* These two functions continue the close of a layer. The first runs after each event, and the
 * second runs each time the layer's timer expires. */
void pier__layer_advance_close(pier__layer *self);
void pier__layer_on_close_timer(pier__layer *self);

/* work.c */

/* Starts an inner operation that runs `work` on the thread pool, and frees the work after the
 * callback. It takes ownership of the work even if the operation is refused. */
pier_op pier__layer_work_start(pier_loop *loop, const pier_layer_work *work, pier_cb *cb,
                               void *user);

void pier__layer_work_free(const pier_layer_work *work);

/* input.c */

/* Advances the handshake as far as possible. The status is PIER_INCOMPLETE if the handshake is
 * waiting for input, for its work or for a time slice. */
pier__error pier__layer_input_handshake(pier__layer *self);

void pier__layer_input_serve(pier__layer *self);
void pier__layer_input_cancel(pier__layer *self);

/* Stops the handshake permanently, and drops the buffered input. */
void pier__layer_input_stop(pier__layer *self);

/* Starts one receive whose input is discarded, unless a receive is already pending. Call it only
 * after pier__layer_input_stop(). Returns whether a receive is pending. */
bool pier__layer_input_discard(pier__layer *self);

/* output.c */

void pier__layer_output_serve(pier__layer *self);
void pier__layer_output_cancel(pier__layer *self);

/* Makes the layer's output wait for the writes that are already queued on the stream below. */
pier_status pier__layer_output_drain_below(pier__layer *self);

/* Appends the end mark to `wire`, if the layer can do so immediately. */
void pier__layer_output_finish(pier__layer *self);

/* Half-closes the stream below. `wire` must already be flushed. */
void pier__layer_output_shut_down(pier__layer *self);

/* Cancels the pending write and drops `wire`. The layer sends nothing after this. */
void pier__layer_output_abort(pier__layer *self, pier__error why);

/* Calls `hook`, which is one of the layer's own functions. */
static inline pier_status pier__layer_call(pier__layer *self, pier_layer_fn *hook,
                                           pier_passage *passage)
{
    const pier__timing *timing = self->loop->timing;
    return timing ? timing->step_layer(self, hook, passage) : hook(self->state, passage);
}

static inline bool pier__layer_output_is_flushed(const pier__layer_output *out)
{
    return !out->write && out->wire.bytes.size == 0;
}

static inline void pier__layer_complete_request(pier__layer *self, pier__request **request,
                                                pier__error error)
{
    pier__transport_complete(self->loop, request, error.status, error.os_error);
}

#endif
