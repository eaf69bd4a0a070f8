/* A stream's meter.
 *
 * Output is paid for before it leaves. Input is paid for once it has come, and kept from the reader
 * until then: paying first would tie a shared limiter's tokens up in connections that are silent.
 * A recall never waits for tokens. The debt stays, and holds up the next request. */
#include "stream/throttle.h"

#include "stream/limiter.h"
#include "stream/limiter_queue.h"
#include "stream/stack.h"

/* A send that took longer waited for its peer, and its tokens may be out of date. */
#define PROMPT (100 * PIER_MILLISECOND)

enum { INPUT, OUTPUT, SIDES };
enum { OWN, SHARED, LIMITERS };

/* Where the OS does not say how much of a send has left, movement shows in steps of this. */
enum { WATCHED_SEND = 64 * 1024 };

typedef enum stage {
    OPEN,
    HOLDING_REQUEST,
    HOLDING_ANSWER,
    PROBING,   /* recalled by the meter, to see whether input has come */
    CANCELLED, /* from beyond the valve, so its answer is not held */
    ANSWERED,  /* by the valve itself */
} stage;

typedef struct side {
    pier__throttle *throttle;
    pier_limiter *limiters[LIMITERS]; /* each may be NULL */
    uint64_t tickets[LIMITERS];
    bool owes[LIMITERS]; /* that ticket is not known to be due */
    stage stage;
    pier__request *held;
    pier__timer timer;
    pier__limiter_waiter waiter;
    uint64_t credit; /* output: claimed and not yet sent */
    uint64_t last;   /* the bytes of the last request that had any */
    pier_time moved;
    pier_time asked; /* when output was passed on, or input probed */
} side;

struct pier__throttle {
    pier__attachment attachment;
    side sides[SIDES];
    bool watches_output;
    /* At the last look: what the OS had not sent (-1: it does not say), and what it took since. */
    int32_t unsent;
    uint64_t taken;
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
    return self->stage == HOLDING_REQUEST || self->stage == HOLDING_ANSWER;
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

/* Cuts a request down to `most` bytes, and returns how many it has then. */
static uint64_t trim(pier__request *request, uint64_t most)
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

static uint64_t portion_of(side *self, pier_time now)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < LIMITERS; i++) {
        uint64_t portion =
            self->limiters[i] ? pier__limiter_portion(self->limiters[i], self->last, now) : least;
        least = portion < least ? portion : least;
    }
    return least;
}

static void claim(side *self, uint64_t bytes, pier_time now)
{
    for (size_t i = 0; i < LIMITERS; i++) {
        self->owes[i] = self->limiters[i] != NULL;
        if (self->owes[i])
            self->tickets[i] = pier__limiter_claim(self->limiters[i], bytes, now);
    }
}

/* If a ticket is not yet due, has the ticker ring for it. */
static bool must_wait(side *self, pier_time now)
{
    for (size_t i = 0; i < LIMITERS; i++) {
        self->owes[i] =
            self->owes[i] && pier__limiter_await(loop_of(self), &self->waiter, &self->timer,
                                                 self->limiters[i], self->tickets[i], now);
        if (self->owes[i])
            return true;
    }
    return false;
}

static void pace(side *self, pier__request *request)
{
    pier_time now = pier_now(loop_of(self));
    if (!is_send(request)) {
        trim(request, portion_of(self, now));
    } else if (self->credit > 0) {
        trim(request, self->credit);
    } else {
        self->credit = trim(request, portion_of(self, now));
        claim(self, self->credit, now);
    }
    if (must_wait(self, now)) {
        pier__request_begin(request);
        self->stage = HOLDING_REQUEST;
        self->held = request;
    } else if (is_send(request)) {
        self->asked = now;
    }
}

void pier__throttle_submit(pier__throttle *self, pier__request *request)
{
    side *way = side_of(self, request);
    way->stage = OPEN;
    if (is_send(request) && sends_in_steps(self))
        trim(request, WATCHED_SEND);
    if (is_paced(way) && request->kind != PIER__SHUTDOWN)
        pace(way, request);
    if (way->stage == OPEN)
        pier__stream_pass(self->attachment.stream, request);
}

/* A request that was never passed on comes back with no bytes, and no harm done. */
static void answer_held(side *self)
{
    pier__limiter_leave(loop_of(self), &self->waiter);
    pier__timer_stop(loop_of(self), &self->timer);
    pier__request_complete(loop_of(self), self->held);
    self->stage = ANSWERED;
}

static void on_tick(pier__timer *timer)
{
    side *self = PIER__CONTAINER_OF(timer, side, timer);
    self->moved = pier_now(loop_of(self));
    if (must_wait(self, self->moved))
        return;
    if (self->stage == HOLDING_ANSWER) {
        answer_held(self);
    } else {
        self->held->in_flight = false;
        pier__throttle_submit(self->throttle, self->held);
    }
}

void pier__throttle_cancel(pier__throttle *self, pier__request *request)
{
    side *way = side_of(self, request);
    if (is_holding(way)) {
        answer_held(way);
    } else if (way->stage != ANSWERED) {
        way->stage = CANCELLED;
        pier__stream_pass_cancel(self->attachment.stream, request);
    }
}

bool pier__throttle_holds_input(pier__throttle *self, pier__request *request)
{
    side *input = &self->sides[INPUT];
    if (input->stage == PROBING && request->status == PIER_CANCELLED)
        pier__request_set_status(request, PIER_OK, 0); /* so the reader asks again */
    if (request->bytes == 0 || input->stage == ANSWERED)
        return false;
    input->last = request->bytes;
    input->moved = pier_now(loop_of(input));
    claim(input, request->bytes, input->moved);
    if (input->stage == CANCELLED || !must_wait(input, input->moved))
        return false;
    request->in_flight = true;
    input->stage = HOLDING_ANSWER;
    input->held = request;
    return true;
}

void pier__throttle_note_input(pier__throttle *self)
{
    side *input = &self->sides[INPUT];
    input->moved = pier_now(loop_of(input));
}

static void refund(side *self)
{
    for (size_t i = 0; i < LIMITERS && self->credit > 0; i++) {
        if (self->limiters[i])
            pier__limiter_refund(self->limiters[i], self->credit);
        self->owes[i] = false;
    }
    self->credit = 0;
}

void pier__throttle_note_sent(pier__throttle *self, uint64_t bytes)
{
    side *output = &self->sides[OUTPUT];
    output->moved = pier_now(loop_of(output));
    output->throttle->taken += bytes;
    output->last = bytes;
    uint64_t prepaid = output->credit; /* none, for a send that is older than the limit */
    output->credit -= bytes < prepaid ? bytes : prepaid;
    if (output->moved - output->asked <= PROMPT)
        return;
    for (size_t i = 0; i < LIMITERS; i++) {
        pier_limiter *limiter = output->limiters[i];
        if (limiter && pier__limiter_was_full(limiter, output->asked, output->moved))
            pier__limiter_claim(limiter, prepaid, output->moved);
    }
}

static void free_throttle(pier__attachment *attachment)
{
    pier__throttle *self = PIER__CONTAINER_OF(attachment, pier__throttle, attachment);
    for (side *way = self->sides; way < self->sides + SIDES; way++) {
        assert(!is_holding(way));
        refund(way);
        pier_limiter_free(way->limiters[OWN]);
        pier_limiter_free(way->limiters[SHARED]);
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
    self->sides[INPUT] = self->sides[OUTPUT] = (side){self, .timer = pier__timer_for(on_tick)};
    pier_status status = pier__attachment_add(&self->attachment, stream);
    if (status == PIER_OK)
        pier__extension_of(stream)->throttle = self;
    else
        pier__pooled_free(self);
    return status;
}

uint32_t pier__throttle_file_step(const pier_stream *stream)
{
    const pier__throttle *self = pier__throttle_of(stream);
    if (self && is_paced(&self->sides[OUTPUT]))
        return 0;
    return self && sends_in_steps(self) ? WATCHED_SEND : UINT32_MAX;
}

/* A new limit holds for a read that is pending too. */
static void trim_pending_read(pier_stream *stream)
{
    side *input = &pier__throttle_of(stream)->sides[INPUT];
    if (stream->request.in_flight && input->stage == OPEN)
        trim(&stream->request, portion_of(input, pier_now(stream->handle.loop)));
}

static void replace_limiter(pier_stream *stream, size_t which_side, size_t which,
                            pier_limiter *limiter)
{
    pier__throttle *self = pier__throttle_of(stream);
    side *way = &self->sides[which_side];
    refund(way);
    pier__limiter_leave(stream->handle.loop, &way->waiter);
    pier_limiter_free(way->limiters[which]);
    way->limiters[which] = limiter;
    /* A newcomer joins the end of the queue, or it could take a read that nobody has paid for. */
    way->owes[which] = limiter != NULL;
    if (limiter)
        way->tickets[which] = pier__limiter_claim(limiter, 0, pier_now(stream->handle.loop));
    if (is_holding(way))
        pier__timer_set(loop_of(way), &way->timer, 0);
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
            replace_limiter(stream, i, SHARED, pier__limiter_share(limiter));
    }
    if (status == PIER_OK)
        trim_pending_read(stream);
    return status;
}

pier_status pier_stream_set_rate(pier_stream *stream, uint32_t directions, uint64_t rate)
{
    pier_status status = ensure_throttle(stream, directions);
    if (status != PIER_OK)
        return status;
    /* A bucket that is there stays, or each change of rate would bring a new burst. */
    const side *sides = pier__throttle_of(stream)->sides;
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
    trim_pending_read(stream);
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
        self->taken = 0;
    }
    return PIER_OK;
}

/* The OS may hold megabytes, and take no more until much of that has left. */
static void look_at_unsent(pier__throttle *self, pier_time now)
{
    if (self->unsent < 0 || (self->unsent == 0 && self->taken == 0))
        return;
    int32_t unsent = pier__stream_unsent(self->attachment.stream);
    if (self->unsent > 0 && (uint64_t)unsent < (uint64_t)self->unsent + self->taken)
        self->sides[OUTPUT].moved = now;
    self->unsent = unsent;
    self->taken = 0;
}

/* A limit that was set before a layer went on holds the stream up too. */
static bool waits_for_limit(const pier_stream *stream, size_t which_side)
{
    for (; stream; stream = pier__stream_below(stream)) {
        if (pier__throttle_of(stream) && is_holding(&pier__throttle_of(stream)->sides[which_side]))
            return true;
    }
    return false;
}

pier_time pier__throttle_last_move(pier_stream *stream, uint32_t directions, pier_time now)
{
    pier__throttle *self = pier__throttle_of(stream);
    if (includes(directions, OUTPUT))
        look_at_unsent(self, now);
    pier_time last = 0;
    for (size_t i = 0; i < SIDES; i++) {
        pier_time moved = waits_for_limit(stream, i) ? now : self->sides[i].moved;
        if (includes(directions, i) && moved > last)
            last = moved;
    }
    return last;
}

/* A busy loop may not have got round to input that came in time, but a recall always brings it. */
bool pier__throttle_has_seen_input(pier_stream *stream, pier_time until)
{
    side *input = &pier__throttle_of(stream)->sides[INPUT];
    if (!stream->request.in_flight || pier__stream_has_transport(pier__stream_bottom(stream)))
        return true;
    if (input->stage == OPEN && input->asked < until) {
        input->stage = PROBING;
        input->asked = pier_now(stream->handle.loop);
        pier__stream_pass_cancel(stream, &stream->request);
    }
    return input->stage != PROBING;
}
