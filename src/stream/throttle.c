/* A stream's throttle, which applies token-bucket rate limits and records activity.
 *
 * Tokens for output are claimed before the bytes are sent. Tokens for input are claimed after the
 * bytes have arrived, and the result is held back from the reader until the claim is due. Claiming
 * them in advance would tie up a shared limiter's tokens in silent connections.
 *
 * A cancellation never waits for tokens. The claim remains, and delays the next request. */
#include "stream/throttle.h"

#include "stream/limiter.h"
#include "stream/limiter_queue.h"
#include "stream/stack.h"

/* A send that took longer than this waited for the peer, so its claim may be out of date. */
#define SLOW_SEND (100 * PIER_MILLISECOND)

enum { INPUT, OUTPUT, SIDES };
enum { OWN, SHARED, LIMITERS };

/* If the OS does not report unsent bytes, sends are limited to this many bytes while an idle wait
 * watches them, so that their completions show the progress. */
enum { MAX_WATCHED_SEND = 64 * 1024 };

typedef enum stage {
    PASSED,
    HOLDING_REQUEST,
    HOLDING_RESULT,
    PROBING,   /* the throttle cancelled the request, to see whether input has arrived */
    CANCELLED, /* the reader or writer cancelled the request, so its result is not held */
    COMPLETED, /* the throttle itself completed the request */
} stage;

typedef struct side {
    pier__throttle *throttle;
    pier_limiter *limiters[LIMITERS]; /* each may be NULL */
    uint64_t tickets[LIMITERS];
    bool is_unpaid[LIMITERS]; /* that limiter's ticket is not yet known to be due */
    stage stage;
    pier__request *held;
    pier__timer timer;
    pier__limiter_waiter waiter;
    uint64_t credit;     /* output only: bytes claimed and not yet sent */
    uint64_t last_bytes; /* the size of the last transfer that was not empty */
    pier_time last_activity;
    pier_time submitted_at; /* when the last send was passed on, or input was last probed */
} side;

struct pier__throttle {
    pier__attachment attachment;
    side sides[SIDES];
    bool watches_output;
    /* `unsent` is the number of unsent bytes at the last check, or -1 if the OS does not report it.
     * `sent_since_check` is the number of bytes that the OS has accepted since that check. */
    int32_t unsent;
    uint64_t sent_since_check;
};

static pier_loop *loop_of(const side *self)
{
    return self->throttle->attachment.stream->handle.loop;
}

static bool is_paced(const side *self)
{
    return self->limiters[OWN] || self->limiters[SHARED];
}

static bool is_holding(const side *self)
{
    return self->stage == HOLDING_REQUEST || self->stage == HOLDING_RESULT;
}

static bool sends_in_steps(const pier__throttle *self)
{
    return self->watches_output && self->unsent < 0;
}

static bool is_send(const pier__request *request)
{
    return request->kind == PIER__SEND || request->kind == PIER__SEND_NATIVES;
}

static side *side_of(pier__throttle *self, const pier__request *request)
{
    return &self->sides[request == &self->attachment.stream->request ? INPUT : OUTPUT];
}

/* Shortens a request to at most `most` bytes, and returns its new size in bytes. */
static uint64_t clamp_request(pier__request *request, uint64_t most)
{
    if (!is_send(request))
        return request->size = most < request->size ? (uint32_t)most : request->size;

    bool is_message = request->kind == PIER__SEND_NATIVES;
    pier_bytes *pieces =
        is_message ? &((pier__descriptor_message *)request->data)->piece : request->data;
    uint32_t count = 0;
    uint64_t size = 0;
    for (; count < (is_message ? 1 : request->size) && size < most; count++) {
        if (pieces[count].size > most - size)
            pieces[count].size = (size_t)(most - size);
        size += pieces[count].size;
    }
    request->size = count;
    return size;
}

static uint64_t quantum_of(side *self, pier_time now)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < LIMITERS; i++) {
        pier_limiter *limiter = self->limiters[i];
        if (limiter)
            least = pier__min_u64(least, pier__limiter_quantum(limiter, self->last_bytes, now));
    }
    return least;
}

static void claim(side *self, uint64_t bytes, pier_time now)
{
    for (size_t i = 0; i < LIMITERS; i++) {
        self->is_unpaid[i] = self->limiters[i] != NULL;
        if (self->is_unpaid[i])
            self->tickets[i] = pier__limiter_claim(self->limiters[i], bytes, now);
    }
}

/* Returns whether a ticket is not yet due. If so, the timer expires when it is time to check
 * again. */
static bool must_wait(side *self, pier_time now)
{
    for (size_t i = 0; i < LIMITERS; i++) {
        self->is_unpaid[i] =
            self->is_unpaid[i] && pier__limiter_await(loop_of(self), &self->waiter, &self->timer,
                                                      self->limiters[i], self->tickets[i], now);
        if (self->is_unpaid[i])
            return true;
    }
    return false;
}

static void pace(side *self, pier__request *request)
{
    pier_time now = pier_now(loop_of(self));
    if (!is_send(request)) {
        clamp_request(request, quantum_of(self, now));
    } else if (self->credit > 0) {
        clamp_request(request, self->credit);
    } else {
        self->credit = clamp_request(request, quantum_of(self, now));
        claim(self, self->credit, now);
    }
    if (must_wait(self, now)) {
        pier__request_begin(request);
        self->stage = HOLDING_REQUEST;
        self->held = request;
    } else if (is_send(request)) {
        self->submitted_at = now;
    }
}

void pier__throttle_submit(pier__throttle *self, pier__request *request)
{
    side *direction = side_of(self, request);
    direction->stage = PASSED;
    if (is_send(request) && sends_in_steps(self))
        clamp_request(request, MAX_WATCHED_SEND);
    if (is_paced(direction) && request->kind != PIER__SHUTDOWN)
        pace(direction, request);
    if (direction->stage == PASSED)
        pier__stream_submit_unthrottled(self->attachment.stream, request);
}

/* Completes the held request. If the request was never passed on, it completes with PIER_OK and no
 * bytes, which is harmless. */
static void complete_held(side *self)
{
    pier__limiter_dequeue(loop_of(self), &self->waiter);
    pier__timer_stop(loop_of(self), &self->timer);
    pier__request_complete(loop_of(self), self->held);
    self->stage = COMPLETED;
}

static void on_timer(pier__timer *timer)
{
    side *self = PIER__CONTAINER_OF(timer, side, timer);
    self->last_activity = pier_now(loop_of(self));
    if (must_wait(self, self->last_activity))
        return;
    if (self->stage == HOLDING_RESULT) {
        complete_held(self);
    } else {
        self->held->in_flight = false;
        pier__throttle_submit(self->throttle, self->held);
    }
}

void pier__throttle_cancel(pier__throttle *self, pier__request *request)
{
    side *direction = side_of(self, request);
    if (is_holding(direction)) {
        complete_held(direction);
    } else if (direction->stage != COMPLETED) {
        direction->stage = CANCELLED;
        pier__stream_cancel_unthrottled(self->attachment.stream, request);
    }
}

bool pier__throttle_holds_input(pier__throttle *self, pier__request *request)
{
    side *input = &self->sides[INPUT];
    if (input->stage == PROBING && request->status == PIER_CANCELLED)
        pier__request_set_status(request, PIER_OK, 0); /* so that the reader submits it again */
    if (request->bytes == 0 || input->stage == COMPLETED)
        return false;
    input->last_bytes = request->bytes;
    input->last_activity = pier_now(loop_of(input));
    claim(input, request->bytes, input->last_activity);
    if (input->stage == CANCELLED || !must_wait(input, input->last_activity))
        return false;
    request->in_flight = true;
    input->stage = HOLDING_RESULT;
    input->held = request;
    return true;
}

void pier__throttle_note_input(pier__throttle *self)
{
    side *input = &self->sides[INPUT];
    input->last_activity = pier_now(loop_of(input));
}

static void refund(side *self)
{
    for (size_t i = 0; i < LIMITERS && self->credit > 0; i++) {
        if (self->limiters[i])
            pier__limiter_refund(self->limiters[i], self->credit);
        self->is_unpaid[i] = false;
    }
    self->credit = 0;
}

void pier__throttle_note_sent(pier__throttle *self, uint64_t bytes)
{
    side *output = &self->sides[OUTPUT];
    output->last_activity = pier_now(loop_of(output));
    self->sent_since_check += bytes;
    output->last_bytes = bytes;
    uint64_t prepaid = output->credit; /* 0 if the send began before the limit was set */
    output->credit -= pier__min_u64(bytes, prepaid);
    if (output->last_activity - output->submitted_at <= SLOW_SEND)
        return;
    for (size_t i = 0; i < LIMITERS; i++) {
        /* A bucket that filled up during the slow send has forgotten the claim, so claim the bytes
         * again. */
        pier_limiter *limiter = output->limiters[i];
        if (limiter && pier__limiter_was_full(limiter, output->submitted_at, output->last_activity))
            pier__limiter_claim(limiter, prepaid, output->last_activity);
    }
}

static void free_throttle(pier__attachment *attachment)
{
    pier__throttle *self = PIER__CONTAINER_OF(attachment, pier__throttle, attachment);
    for (side *direction = self->sides; direction < self->sides + SIDES; direction++) {
        assert(!is_holding(direction));
        refund(direction);
        pier_limiter_free(direction->limiters[OWN]);
        pier_limiter_free(direction->limiters[SHARED]);
    }
    pier__pooled_free(self);
}

static pier_status ensure_throttle(pier_stream *stream, uint32_t directions)
{
    if (!stream || directions == 0 || directions > PIER_BOTH)
        return PIER_INVALID;
    if (stream->handle.closing)
        return PIER_CLOSED;
    if (pier__throttle_of(stream))
        return PIER_OK;
    pier__throttle *self = pier__pooled_alloc(stream->handle.loop->buffers, sizeof *self);
    if (!self)
        return PIER_NO_MEMORY;
    *self = (pier__throttle){.attachment.free = free_throttle};
    self->sides[INPUT] = self->sides[OUTPUT] = (side){self, .timer = pier__timer_for(on_timer)};
    pier_status status = pier__attachment_add(&self->attachment, stream);
    if (status == PIER_OK)
        pier__extension_of(stream)->throttle = self;
    else
        pier__pooled_free(self);
    return status;
}

uint32_t pier__throttle_max_send_file(const pier_stream *stream)
{
    const pier__throttle *self = pier__throttle_of(stream);
    if (self && is_paced(&self->sides[OUTPUT]))
        return 0;
    return self && sends_in_steps(self) ? MAX_WATCHED_SEND : UINT32_MAX;
}

/* A new limit also applies to a read that is already in flight. */
static void clamp_pending_read(pier_stream *stream)
{
    side *input = &pier__throttle_of(stream)->sides[INPUT];
    if (stream->request.in_flight && input->stage == PASSED)
        clamp_request(&stream->request, quantum_of(input, pier_now(stream->handle.loop)));
}

static void replace_limiter(pier_stream *stream, size_t which_side, size_t which,
                            pier_limiter *limiter)
{
    pier__throttle *self = pier__throttle_of(stream);
    side *direction = &self->sides[which_side];
    refund(direction);
    pier__limiter_dequeue(stream->handle.loop, &direction->waiter);
    pier_limiter_free(direction->limiters[which]);
    direction->limiters[which] = limiter;
    /* Claim zero bytes, so that the stream waits behind the limiter's existing claims. Otherwise a
     * new stream could read while the earlier input is still unpaid. */
    direction->is_unpaid[which] = limiter != NULL;
    if (limiter)
        direction->tickets[which] = pier__limiter_claim(limiter, 0, pier_now(stream->handle.loop));
    if (is_holding(direction))
        pier__timer_set(loop_of(direction), &direction->timer, 0);
}

static bool includes(uint32_t directions, size_t which_side)
{
    return directions & (which_side == INPUT ? PIER_READS : PIER_WRITES);
}

pier_status pier_stream_set_limiter(pier_stream *stream, uint32_t directions, pier_limiter *limiter)
{
    pier_status status = ensure_throttle(stream, directions);
    for (size_t i = 0; i < SIDES && status == PIER_OK; i++) {
        if (includes(directions, i))
            replace_limiter(stream, i, SHARED, pier__limiter_retain(limiter));
    }
    if (status == PIER_OK)
        clamp_pending_read(stream);
    return status;
}

pier_status pier_stream_set_rate(pier_stream *stream, uint32_t directions, uint64_t rate)
{
    pier_status status = ensure_throttle(stream, directions);
    if (status != PIER_OK)
        return status;
    /* Keep an existing bucket. A new bucket would allow a new burst at each change of rate. */
    const side *sides = pier__extension_of(stream)->throttle->sides;
    pier_limiter *made[SIDES] = {NULL, NULL};
    for (size_t i = 0; i < SIDES && status == PIER_OK; i++) {
        if (includes(directions, i) && rate > 0 && !sides[i].limiters[OWN])
            status = pier_limiter_new(stream->handle.loop, rate, NULL, &made[i]);
    }
    for (size_t i = 0; i < SIDES; i++) {
        if (status != PIER_OK)
            pier_limiter_free(made[i]);
        else if (includes(directions, i) && (made[i] || rate == 0))
            replace_limiter(stream, i, OWN, made[i]);
        else if (includes(directions, i))
            status = pier_limiter_set_rate(sides[i].limiters[OWN], rate);
    }
    clamp_pending_read(stream);
    return status;
}

pier_status pier__throttle_watch(pier_stream *stream, uint32_t directions)
{
    pier_status status = ensure_throttle(stream, directions);
    if (status != PIER_OK)
        return status;
    pier__throttle *self = pier__throttle_of(stream);
    if (includes(directions, OUTPUT) && !self->watches_output) {
        self->watches_output = true;
        self->unsent = pier__stream_unsent(stream);
        self->sent_since_check = 0;
    }
    return PIER_OK;
}

/* Counts a fall in the unsent bytes as activity. Completed sends are not enough evidence, because
 * the OS may buffer megabytes and accept no more until it has sent much of them. */
static void check_unsent(pier__throttle *self, pier_time now)
{
    if (self->unsent < 0 || (self->unsent == 0 && self->sent_since_check == 0))
        return;
    int32_t unsent = pier__stream_unsent(self->attachment.stream);
    if (self->unsent > 0 && (uint64_t)unsent < (uint64_t)self->unsent + self->sent_since_check)
        self->sides[OUTPUT].last_activity = now;
    self->unsent = unsent;
    self->sent_since_check = 0;
}

/* Returns whether a rate limit is delaying the stream. A limit that was set before a layer was
 * added is on a stream below, and counts too. */
static bool waits_for_limit(const pier_stream *stream, size_t which_side)
{
    for (; stream; stream = pier__stream_below(stream)) {
        if (pier__throttle_of(stream) && is_holding(&pier__throttle_of(stream)->sides[which_side]))
            return true;
    }
    return false;
}

pier_time pier__throttle_last_activity(pier_stream *stream, uint32_t directions, pier_time now)
{
    pier__throttle *self = pier__throttle_of(stream);
    if (includes(directions, OUTPUT))
        check_unsent(self, now);
    pier_time last = 0;
    for (size_t i = 0; i < SIDES; i++) {
        pier_time last_activity = waits_for_limit(stream, i) ? now : self->sides[i].last_activity;
        if (includes(directions, i) && last_activity > last)
            last = last_activity;
    }
    return last;
}

/* A busy loop may not yet have collected input that arrived in time. Cancelling the read request
 * always delivers such input, so this function uses a cancellation as a probe. */
bool pier__throttle_has_seen_input(pier_stream *stream, pier_time until)
{
    side *input = &pier__throttle_of(stream)->sides[INPUT];
    if (!stream->request.in_flight || pier__stream_has_transport(pier__stream_bottom(stream)))
        return true;
    if (input->stage == PASSED && input->submitted_at < until) {
        input->stage = PROBING;
        input->submitted_at = pier_now(stream->handle.loop);
        pier__stream_cancel_unthrottled(stream, &stream->request);
    }
    return input->stage != PROBING;
}
