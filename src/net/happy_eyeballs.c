/* Connecting by host name with Happy Eyeballs (RFC 8305). The look-ups and the staggered connection
 * attempts are inner operations of one operation, which has one id.
 *
 * The RFC queries each address family separately, so that a lost IPv6 response delays nothing. With
 * separate queries, however, the system's resolver would ignore a hosts file that lists the name
 * only for the other family. So the first look-up is for both families, and a look-up for IPv4
 * alone follows if the first is slow. */
#include "base/addr.h"
#include "loop/op.h"
#include "loop/timer.h"
#include "net/tcp.h"

#include <pier/stream.h>

#define RESOLUTION_DELAY (50 * PIER_MILLISECOND)

/* The attempt delay is pier_tcp_opts.lead. The maximum, about 146 years, keeps the timer from
 * reaching PIER_FOREVER, at which it would count as stopped. */
#define DEFAULT_ATTEMPT_DELAY (250 * PIER_MILLISECOND)
#define MAX_ATTEMPT_DELAY (PIER_FOREVER / 2)

enum { MAX_ADDRS = 2 * PIER_MAX_ADDRS };

typedef struct happy_eyeballs {
    pier_loop *loop;
    pier__op *op;
    pier__tcp_target target;

    pier_op lookup, ipv4_lookup; /* each is 0 unless that look-up is pending */
    size_t pending;              /* the number of inner operations, including attempts */
    pier__timer ipv4_delay;      /* set only while `lookup` is pending */
    pier__timer attempt_delay;   /* set while the next attempt must wait */

    pier_addr addrs[MAX_ADDRS];
    pier_op attempts[MAX_ADDRS]; /* 0 for an address that has not been tried */
    size_t count;
    pier_op last_attempt;
    uint16_t last_family;

    pier_stream *winner;
    pier_status failure;
    int32_t os_error;
} happy_eyeballs;

/* Ranks a failure by how much it says about the peer. The operation reports the first failure of
 * the highest rank. */
static int failure_priority(pier_status failure)
{
    switch (failure) {
    case PIER_OK:
        return -1;
    case PIER_CANCELLED: /* reported only if a socket hook has returned it */
        return 0;
    case PIER_UNKNOWN_HOST:
    case PIER_LOOKUP_FAILED:
        return 1;
    case PIER_UNREACHABLE:
    case PIER_UNSUPPORTED:
    case PIER_ADDRESS_UNAVAILABLE:
        return 2; /* typical of a family for which this machine has no route */
    default:
        return 3;
    }
}

static void record_failure(happy_eyeballs *self, pier_status status, int32_t os_error)
{
    if (failure_priority(status) > failure_priority(self->failure)) {
        self->failure = status;
        self->os_error = os_error;
    }
}

static pier_op track(happy_eyeballs *self, pier_op inner)
{
    if (inner < 0) {
        record_failure(self, (pier_status)inner, 0);
        return 0;
    }
    self->pending++;
    return pier__op_make_inner(self->loop, inner);
}

static bool is_over(const happy_eyeballs *self)
{
    return self->winner || pier__op_interrupted(self->op);
}

static void cancel_inner_ops(happy_eyeballs *self)
{
    pier__timer_stop(self->loop, &self->ipv4_delay);
    pier__timer_stop(self->loop, &self->attempt_delay);
    pier_cancel(self->loop, self->lookup);
    pier_cancel(self->loop, self->ipv4_lookup);
    for (size_t i = 0; i < self->count; i++)
        pier_cancel(self->loop, self->attempts[i]);
}

/* Returns the index of the first untried address, preferring a different family from that of the
 * last attempt. Returns `count` if every address has been tried. */
static size_t choose_next(const happy_eyeballs *self)
{
    size_t chosen = self->count;
    for (size_t i = 0; i < self->count; i++) {
        if (self->attempts[i])
            continue;
        if (self->addrs[i].family != self->last_family)
            return i;
        chosen = chosen < i ? chosen : i;
    }
    return chosen;
}

static pier_cb on_attempt;

static void attempt_next(happy_eyeballs *self)
{
    for (size_t i;
         !pier__timer_is_set(&self->attempt_delay) && (i = choose_next(self)) < self->count;) {
        self->last_family = self->addrs[i].family;
        self->attempts[i] =
            pier_connect_addr(self->loop, &self->addrs[i], &self->target.opts, on_attempt, self);
        self->last_attempt = self->attempts[i];
        if (track(self, self->attempts[i]))
            pier__timer_start(self->loop, &self->attempt_delay, self->target.opts.lead);
    }
}

static void advance(happy_eyeballs *self)
{
    if (!is_over(self))
        attempt_next(self);
    if (self->pending > 0 || pier__timer_is_set(&self->attempt_delay))
        return;
    if (self->winner)
        pier__op_complete(self->loop, self->op, PIER_OK, 0);
    else if (pier__op_interrupted(self->op))
        pier__op_complete(self->loop, self->op, PIER_CANCELLED, 0);
    else
        pier__op_complete(self->loop, self->op, self->failure, self->os_error);
}

static void on_attempt(void *user, const pier_result *result)
{
    happy_eyeballs *self = user;
    if (result->status != PIER_OK) {
        record_failure(self, result->status, result->os_error);
        /* The next attempt need not wait for the delay. It begins from the timer, after this
         * callback, so that it can reuse the memory of the failed attempt. */
        if (result->op == self->last_attempt && pier__timer_is_set(&self->attempt_delay))
            pier__timer_set(self->loop, &self->attempt_delay,
                            choose_next(self) < self->count ? 0 : PIER_FOREVER);
    } else if (self->winner) {
        pier_close(result->stream, NULL, NULL);
    } else {
        self->winner = result->stream;
        cancel_inner_ops(self);
    }
    self->pending--;
    advance(self);
}

/* An inner operation may have completed without its callback having run yet. If it is an attempt,
 * it may be the winner, so its callback decides whether another attempt begins. */
static void on_attempt_delay(pier__timer *attempt_delay)
{
    happy_eyeballs *self = PIER__CONTAINER_OF(attempt_delay, happy_eyeballs, attempt_delay);
    size_t running = (pier__op_find(self->loop, self->lookup) != NULL) +
                     (size_t)(pier__op_find(self->loop, self->ipv4_lookup) != NULL);
    for (size_t i = 0; i < self->count; i++)
        running += pier__op_find(self->loop, self->attempts[i]) != NULL;
    if (running == self->pending)
        advance(self);
}

static void on_resolved(void *user, const pier_result *result)
{
    happy_eyeballs *self = user;
    for (size_t i = 0; i < result->count; i++)
        self->count = pier__addrs_add(self->addrs, self->count, &result->addrs[i]);
    if (result->op == self->lookup) {
        /* Only a failure of this look-up counts, because the IPv4 look-up says nothing about
         * IPv6. */
        record_failure(self, result->status, result->os_error);
        pier__timer_stop(self->loop, &self->ipv4_delay);
        if (result->status != PIER_LOOKUP_FAILED)
            pier_cancel(self->loop, self->ipv4_lookup);
        self->lookup = 0;
    } else {
        self->ipv4_lookup = 0;
    }
    self->pending--;
    advance(self);
}

static void on_ipv4_delay(pier__timer *delay)
{
    happy_eyeballs *self = PIER__CONTAINER_OF(delay, happy_eyeballs, ipv4_delay);
    if (pier__op_find(self->loop, self->lookup))
        self->ipv4_lookup =
            track(self, pier_resolve(self->loop, self->target.host, self->target.port, PIER_IPV4,
                                     on_resolved, self));
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    (void)loop;
    cancel_inner_ops(op->data);
    advance(op->data);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const happy_eyeballs *self = op->data;
    result->stream = self->winner;
}

static void describe(const pier__op *op, pier__subject *subject)
{
    const happy_eyeballs *self = op->data;
    subject->text = self->target.host;
    subject->port = self->target.port;
}

static const pier__op_type happy_eyeballs_type = {interrupt, fill_result,
                                                  .state_size = sizeof(happy_eyeballs),
                                                  .name = "connect", .describe = describe};

static pier_status begin(happy_eyeballs *self)
{
    pier__tcp_target *to = &self->target;
    to->opts.lead = to->opts.lead ? to->opts.lead : DEFAULT_ATTEMPT_DELAY;
    to->opts.lead = to->opts.lead < MAX_ATTEMPT_DELAY ? to->opts.lead : MAX_ATTEMPT_DELAY;
    self->lookup = track(
        self, pier_resolve(self->loop, to->host, to->port, to->opts.family, on_resolved, self));
    if (!self->lookup)
        return self->failure;
    if (!to->opts.family)
        pier__timer_start(self->loop, &self->ipv4_delay, RESOLUTION_DELAY);
    return PIER_OK;
}

pier_op pier_connect(pier_loop *loop, const char *host, uint16_t port, const pier_tcp_opts *opts,
                     pier_cb *cb, void *user)
{
    if (!loop || !host || !cb || port == 0)
        return PIER_INVALID;
    pier_addr addr;
    if (pier__addr_parse(loop->system->names->find_interface, host, port, &addr) == PIER_OK)
        return pier_connect_addr(loop, &addr, opts, cb, user);

    pier__op *op;
    pier_status status = pier__op_new(loop, &happy_eyeballs_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    happy_eyeballs *self = op->data;
    *self = (happy_eyeballs){.loop = loop,
                             .op = op,
                             .ipv4_delay = pier__timer_for(on_ipv4_delay),
                             .attempt_delay = pier__timer_for(on_attempt_delay)};
    status = pier__tcp_target_read(&self->target, host, port, opts);
    return pier__op_id_or_refuse(loop, op, status == PIER_OK ? begin(self) : status);
}
