/* The lingering close of a layer: sending its last bytes, lingering, and closing the stream below.
 *
 * A close must not wait for the peer to read. So if a layer cannot send its last bytes soon, it
 * completes the close and continues in the background for a while, as a closed socket does in the
 * OS.
 *
 * If input arrives at a closed socket, the OS resets the connection and drops the unsent data. With
 * a layer, the application cannot always know that input will arrive: it may be the peer's end mark
 * or a TLS session ticket. So the socket stays open, and its input is discarded, for as long as a
 * reset could destroy data. */
#include "base/memory.h"
#include "loop/timer.h"
#include "stream/layer/layer.h"
#include "stream/lifecycle.h"
#include "stream/writer.h"

#define FIRST_CHECK_INTERVAL (10 * PIER_MILLISECOND)
#define MAX_CHECK_INTERVAL (250 * PIER_MILLISECOND)

/* How long the last bytes may make no progress. The shorter time applies to delaying the end of the
 * program, and to the bytes of a write that has failed. */
#define LINGER (5 * PIER_SECOND)
#define LONG_LINGER (60 * PIER_SECOND)

/* If the OS does not report unsent bytes, this many bytes are assumed to fit in the peer's receive
 * window, and so to be sent even if the peer does not read. */
enum { MIN_WINDOW = 64 * 1024 };

/* A message of up to this many bytes is sent immediately, and waits only for a delayed
 * acknowledgement. */
enum { SHORT_MESSAGE = 4 * 1024 };

/* How long the socket stays open for the peer's late handshake messages: until the first message
 * arrives, and then for the remaining messages. */
#define WAIT_FOR_LATE_INPUT (30 * PIER_SECOND)
#define WAIT_FOR_MORE_LATE_INPUT (250 * PIER_MILLISECOND)

/* A peer that sends more than this many bytes is sending data, and should learn from a reset that
 * nobody is reading. */
enum { MAX_DISCARDED = 64 * 1024 };

static void complete_close(pier__layer *self)
{
    if (!self->closing)
        return;
    if (self->phase != PIER__LAYER_CLOSING)
        pier__extension_of(self->transport.below)->upper.stream = NULL;
    pier__layer_complete_request(self, &self->closing, (pier__error){PIER_OK});
}

/* The loop stays busy for as long as an exit of the process would lose data that pier has reported
 * as written. */
static void keep_loop_busy(pier__layer *self, bool keeps)
{
    pier__upper_layer *upper = &pier__extension_of(self->transport.below)->upper;
    if (keeps != upper->keeps_loop_busy)
        self->loop->lingering_count += keeps ? 1 : (size_t)-1;
    upper->keeps_loop_busy = keeps;
}

/* Returns the number of unsent bytes, as far as it is known. Only a change in this number is
 * meaningful. */
static uint64_t count_unsent(pier_stream *below)
{
    int32_t unsent = pier__stream_unsent(below);
    return pier_stream_queued(below) + (unsent > 0 ? (uint64_t)unsent : 0);
}

static void schedule_check(pier__layer *self, pier_time now)
{
    pier__linger *linger = &self->linger;
    pier__timer_set(self->loop, &self->timer, now + linger->check_interval);
    linger->check_interval = 2 * linger->check_interval < MAX_CHECK_INTERVAL
                                 ? 2 * linger->check_interval
                                 : MAX_CHECK_INTERVAL;
}

/* Decides whether to wait for late input, and sets the deadlines of that wait. Only the lowest
 * layer waits, on behalf of all the layers. */
static void plan_late_input_wait(pier__layer *self, pier_time now)
{
    pier_stream *below = self->transport.below;
    pier__handle_kind kind = below->handle.kind;
    if (!self->out.has_payload || self->transport.resets || kind == PIER__KIND_PIPE ||
        kind == PIER__KIND_BLOCKING || kind == PIER__KIND_PTY)
        self->in.late = PIER__NO_LATE_INPUT;
    if (self->in.late == PIER__NO_LATE_INPUT)
        return;
    if (kind == PIER__KIND_LAYERED) {
        pier__layer_of(below->transport)->in.late = self->in.late;
        self->in.late = PIER__NO_LATE_INPUT;
        return;
    }
    self->linger.late_until = now + WAIT_FOR_LATE_INPUT;
    self->linger.late_keeps_loop_until = now + LINGER;
}

void pier__layer_begin_close(pier__layer *self)
{
    pier_time now = pier_now(self->loop);
    self->phase = PIER__LAYER_FLUSHING;
    pier__layer_input_stop(self);
    if (self->loop->timing)
        self->loop->timing->free_layer(self);
    else
        self->hooks.free(self->state);
    pier__footprint_subtract(pier__buffers_footprint(self->loop->buffers), PIER__LAYER_STATE_SIZE);
    pier__attachments_abort(self->transport.below);
    self->linger.last_progress = now;
    self->linger.check_interval = FIRST_CHECK_INTERVAL;
    plan_late_input_wait(self, now);
    pier__layer_limit_time(self, self->out.write);
    schedule_check(self, now);
}

void pier__layer_on_close_timer(pier__layer *self)
{
    pier_time now = pier_now(self->loop);
    uint64_t unsent = count_unsent(self->transport.below);
    if (unsent < self->linger.unsent)
        self->linger.last_progress = now;
    self->linger.unsent = unsent;
    if (self->phase == PIER__LAYER_FLUSHING) {
        if (!self->linger.delays_callback)
            complete_close(self);
        self->out.last_sent = now;
        bool uses_long_linger =
            self->out.holds_completed_write && self->loop->run.state != PIER__LOOP_FREEING;
        if (self->loop->skips_lingering ||
            now >= self->linger.last_progress + (uses_long_linger ? LONG_LINGER : LINGER))
            pier_timeout(self->loop, self->out.write, 0);
        /* A server counts the connection as open until its state is freed. Free that state after
         * LINGER, so that the long linger does not delay the server's shutdown. */
        else if (now >= self->linger.last_progress + LINGER)
            pier__attachments_free_owner_state(self->transport.below);
    }
    schedule_check(self, now);
}

/* Returns whether the wait for late input continues. When the first late input has arrived, this
 * function shortens the wait. */
static bool awaits_late_input(pier__layer *self, pier_time now)
{
    pier__linger *linger = &self->linger;
    if (self->in.late == PIER__LATE_INPUT_BEGUN && linger->late_until > 0) {
        linger->late_until = linger->late_keeps_loop_until = now + WAIT_FOR_MORE_LATE_INPUT;
        self->in.late = PIER__NO_LATE_INPUT;
    }
    return now < linger->late_until;
}

/* Whether some of the application's bytes are still unsent. Only the bytes of successful writes can
 * make this LIKELY, because the application knows that a later write was cut short. */
typedef enum unsent_payload { NONE, UNLIKELY, LIKELY } unsent_payload;

/* Returns the number of bytes that the stream below has accepted after the end of the last
 * successful write. */
static uint64_t count_tail(const pier__layer *self)
{
    const pier__writer *writer = self->transport.below->writer;
    return self->out.ends_write ? 0 : self->out.tail + (writer ? writer->sent : 0);
}

static unsent_payload find_unsent_payload(pier__layer *self, pier_time now)
{
    pier_stream *below = self->transport.below;
    if (below->handle.kind != PIER__KIND_TCP || !self->out.has_payload ||
        now >= self->linger.last_progress + LONG_LINGER)
        return NONE;
    int32_t unsent = pier__stream_unsent(below);
    if (pier__stream_unsent_payload(below, unsent) > 0) {
        int64_t owed = unsent - (int64_t)count_tail(self);
        bool is_long = owed > SHORT_MESSAGE || self->out.completed_since_input > SHORT_MESSAGE;
        return owed > 0 && is_long ? LIKELY : UNLIKELY;
    }
    if (unsent < 0 && self->out.encoded_since_input > MIN_WINDOW)
        return self->out.completed_since_input > MIN_WINDOW ? LIKELY : UNLIKELY;
    return unsent < 0 && now < self->out.last_sent + LINGER ? UNLIKELY : NONE;
}

/* Returns whether lingering is allowed at all. An ordinary close lingers only if input can still
 * arrive. A close that resets the connection lingers only if the reset may be delayed. */
static bool may_linger(const pier__layer *self)
{
    const pier_stream *below = self->transport.below;
    bool has_reason =
        self->transport.resets ? self->linger.can_delay_reset : below->read_status == PIER_OK;
    return has_reason && below->handle.failure == PIER_OK && self->in.discarded <= MAX_DISCARDED &&
           !self->loop->skips_lingering;
}

/* Returns whether a flush-then-close has already decided the outcome of the last bytes. */
static bool is_flush_over(const pier__layer *self)
{
    return pier__extension_of(self->transport.below)->upper.is_flush_over;
}

static bool has_recent_progress(const pier__layer *self, pier_time now)
{
    return now < self->linger.last_progress + LINGER;
}

/* Returns whether the lingering is important enough to delay the end of the program. */
static bool should_delay_exit(const pier__layer *self, bool has_data_to_lose, pier_time now)
{
    if (now < self->linger.late_keeps_loop_until && !is_flush_over(self))
        return true;
    return has_data_to_lose && (has_recent_progress(self, now) || now < self->linger.late_until);
}

/* Starts a receive that discards input, if input can still arrive and no receive is pending.
 * Returns false if the receive is needed and cannot be started. */
static bool keep_discarding(pier__layer *self)
{
    return self->transport.below->read_status != PIER_OK || pier__layer_input_discard(self);
}

/* Returns whether the socket must stay open because a reset could still destroy data. If so, this
 * function keeps discarding the socket's input. It also decides whether the close callback must
 * wait, and whether the layer keeps the loop busy. */
static bool guard_against_reset(pier__layer *self)
{
    pier_time now = pier_now(self->loop);
    pier__linger *linger = &self->linger;
    bool is_allowed = may_linger(self);
    unsent_payload unsent = is_allowed ? find_unsent_payload(self, now) : NONE;
    bool has_data_to_lose = unsent == LIKELY && !is_flush_over(self);

    /* awaits_late_input() may change the deadlines that should_delay_exit() reads. */
    bool is_at_risk = self->transport.resets
                          ? has_data_to_lose
                          : is_allowed && (awaits_late_input(self, now) || unsent != NONE);
    bool delays_exit = should_delay_exit(self, has_data_to_lose, now);

    bool lingers = is_at_risk && (delays_exit || self->loop->run.state != PIER__LOOP_FREEING) &&
                   keep_discarding(self);
    if (!lingers)
        linger->late_until = linger->late_keeps_loop_until = 0;

    /* Late input is certain to arrive, and the application may exit in its close callback. That
     * input would then reset the connection. */
    linger->delays_callback = has_data_to_lose && now < linger->late_keeps_loop_until;
    bool is_sending_completed_write =
        self->out.holds_completed_write && has_recent_progress(self, now) && !is_flush_over(self);
    keep_loop_busy(self, (lingers && delays_exit) || is_sending_completed_write);
    return lingers;
}

static void on_below_closed(void *user, const pier_result *result)
{
    pier__layer *self = user;
    complete_close(self);
    if (self->opening) {
        pier__stream_free(self->above);
        pier__op_complete(result->loop, self->opening, self->open_error.status,
                          self->open_error.os_error);
    }
    pier__pooled_free(self);
}

/* From here on, the application and its server treat the connection as closed. */
static void start_lingering(pier__layer *self)
{
    self->phase = PIER__LAYER_LINGERING;
    pier__layer_output_shut_down(self);
    complete_close(self);
    pier__attachments_free_owner_state(self->transport.below);
}

/* Reads the input that has already arrived, because closing a socket with unread input would reset
 * the connection. */
static void start_discarding(pier__layer *self)
{
    self->phase = PIER__LAYER_DISCARDING;
    pier__handle_kind kind = self->transport.below->handle.kind;
    if (kind == PIER__KIND_TCP || kind == PIER__KIND_LOCAL || kind == PIER__KIND_MEMORY)
        pier__layer_input_discard(self);
    pier_cancel(self->loop, self->in.receive);
}

void pier__layer_advance_close(pier__layer *self)
{
    if (self->phase <= PIER__LAYER_LINGERING) {
        bool lingers = guard_against_reset(self);
        if (self->phase == PIER__LAYER_FLUSHING &&
            (!pier__layer_output_is_flushed(&self->out) || self->linger.delays_callback))
            return;
        if (!lingers)
            start_discarding(self);
        else if (self->phase == PIER__LAYER_FLUSHING)
            start_lingering(self);
    }
    if (self->phase != PIER__LAYER_DISCARDING || self->in.receive || self->in.work ||
        self->out.write)
        return;
    self->phase = PIER__LAYER_CLOSING;
    pier__timer_stop(self->loop, &self->timer);
    pier__stack_pop(self->transport.below);
    pier__handle_open(&self->transport.below->handle);
    self->transport.below->handle.is_inner = true;
    if (self->transport.below->handle.kind == PIER__KIND_LAYERED && self->linger.can_delay_reset)
        pier__layer_of(self->transport.below->transport)->linger.can_delay_reset = true;
    (self->transport.resets ? pier_reset : pier_close)(self->transport.below, on_below_closed,
                                                       self);
}
