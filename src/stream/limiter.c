/* A token bucket, stored as two running totals of bytes: `supplied` grows with time, and `claimed`
 * grows with each claim. A claim's ticket is the value of `claimed` just after the claim. The
 * ticket is due when `supplied` reaches that value. Streams are therefore served in order even if
 * they are on different threads, and no stream has to wake another. */
#include "stream/limiter.h"

#include "base/memory.h"
#include "base/opts.h"
#include "loop/loop.h"

/* A loop's first waiter checks its ticket at least this often, because a new rate or a refund may
 * have changed when the ticket is due. */
#define MAX_WAIT (100 * PIER_MILLISECOND)

enum {
    BURSTS_PER_SECOND = 10,
    QUANTA_PER_SECOND = 50,
    /* A queue of this many full quanta is short. Behind a longer queue, the quanta shrink so that
     * each stream is served sooner. */
    SHORT_QUEUE = 5,
    MIN_QUANTUM = 512,
    MAX_QUANTUM = 64 * 1024,
};

struct pier_limiter {
    pier_allocator allocator;
    atomic_size_t references;
    uint64_t chosen_burst; /* 0 if the burst is derived from the rate */

    pier__mutex lock;
    uint64_t rate, burst;
    uint64_t supplied, claimed; /* both may wrap around */
    double fraction;            /* the fraction of a byte that is supplied beyond `supplied` */
    pier_time updated;
    pier_time last_full; /* when the bucket was last seen to be full */
};

static pier_status check_rate(uint64_t rate)
{
    if (rate == 0)
        return PIER_INVALID;
    return rate <= PIER_MAX_RATE ? PIER_OK : PIER_LIMIT;
}

static void set_rate(pier_limiter *self, uint64_t rate)
{
    self->rate = rate;
    self->burst = self->chosen_burst ? self->chosen_burst : (rate - 1) / BURSTS_PER_SECOND + 1;
}

/* Returns how far `total` exceeds the bytes supplied. The result is negative if there are spare
 * tokens. */
static int64_t shortfall(const pier_limiter *self, uint64_t total)
{
    return (int64_t)(total - self->supplied);
}

static void supply(pier_limiter *self, double bytes)
{
    bytes += self->fraction;
    bool fills = bytes >= (double)shortfall(self, self->claimed + self->burst);
    self->supplied = fills ? self->claimed + self->burst : self->supplied + (uint64_t)bytes;
    self->fraction = fills ? 0 : bytes - (double)(uint64_t)bytes;
}

/* Locks the limiter, and adds the tokens for the time up to `now`. `now` may be before `updated`,
 * because another thread may have read the clock later but locked the limiter first. */
static void lock_and_refill(pier_limiter *self, pier_time now)
{
    pier__mutex_lock(&self->lock);
    if (now > self->updated) {
        supply(self, (double)(now - self->updated) * (double)self->rate / (double)PIER_SECOND);
        self->updated = now;
        self->last_full = self->supplied == self->claimed + self->burst ? now : self->last_full;
    }
}

pier_status pier_limiter_new(pier_loop *loop, uint64_t rate, const pier_limiter_opts *opts,
                             pier_limiter **limiter)
{
    if (limiter)
        *limiter = NULL;
    pier_limiter_opts chosen;
    pier_status status = loop && limiter ? check_rate(rate) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__opts_read(&chosen, sizeof chosen, opts);
    if (status == PIER_OK)
        status = chosen.burst <= PIER_MAX_RATE ? pier__check_flags(chosen.flags, 0) : PIER_LIMIT;
    if (status != PIER_OK)
        return status;

    pier_limiter *made = pier__allocate_zeroed(&loop->allocator, sizeof *made);
    if (!made || !pier__mutex_init(&made->lock)) {
        pier__deallocate(&loop->allocator, made, sizeof *made);
        return PIER_NO_MEMORY;
    }
    made->allocator = loop->allocator;
    atomic_init(&made->references, 1);
    made->chosen_burst = chosen.burst;
    set_rate(made, rate);
    made->supplied = made->burst;
    made->updated = pier_now(loop);
    *limiter = made;
    return PIER_OK;
}

pier_status pier_limiter_set_rate(pier_limiter *limiter, uint64_t rate)
{
    pier_status status = limiter ? check_rate(rate) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    pier__mutex_lock(&limiter->lock);
    set_rate(limiter, rate);
    pier__mutex_unlock(&limiter->lock);
    return PIER_OK;
}

pier_limiter *pier__limiter_retain(pier_limiter *limiter)
{
    if (limiter)
        atomic_fetch_add(&limiter->references, 1);
    return limiter;
}

void pier_limiter_free(pier_limiter *limiter)
{
    if (!limiter || atomic_fetch_sub(&limiter->references, 1) > 1)
        return;
    pier__mutex_destroy(&limiter->lock);
    pier__deallocate(&limiter->allocator, limiter, sizeof *limiter);
}

static uint64_t greater(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

uint64_t pier__limiter_quantum(pier_limiter *limiter, uint64_t last, pier_time now)
{
    lock_and_refill(limiter, now);
    uint64_t full = pier__min_u64((limiter->rate - 1) / QUANTA_PER_SECOND + 1, limiter->burst);
    int64_t queues = shortfall(limiter, limiter->claimed) / (int64_t)(SHORT_QUEUE * full);
    uint64_t even_share = limiter->burst / atomic_load(&limiter->references);
    pier__mutex_unlock(&limiter->lock);

    /* The requests of many quiet streams may all complete at once, so those streams divide one
     * burst between them. */
    uint64_t quantum =
        pier__min_u64(greater(even_share, 2 * last), queues > 1 ? full / (uint64_t)queues : full);
    return pier__min_u64(greater(quantum, MIN_QUANTUM), pier__min_u64(full, MAX_QUANTUM));
}

uint64_t pier__limiter_claim(pier_limiter *limiter, uint64_t bytes, pier_time now)
{
    lock_and_refill(limiter, now);
    uint64_t ticket = limiter->claimed += bytes;
    pier__mutex_unlock(&limiter->lock);
    return ticket;
}

pier_time pier__limiter_wait(pier_limiter *limiter, uint64_t ticket, pier_time now)
{
    lock_and_refill(limiter, now);
    double missing = (double)shortfall(limiter, ticket) - limiter->fraction;
    double wait = missing * (double)PIER_SECOND / (double)limiter->rate;
    pier__mutex_unlock(&limiter->lock);
    if (missing <= 0)
        return 0;
    return wait < (double)MAX_WAIT ? (pier_time)wait + 1 : MAX_WAIT;
}

bool pier__limiter_was_full(pier_limiter *limiter, pier_time since, pier_time now)
{
    lock_and_refill(limiter, now);
    bool was_full = limiter->last_full > since;
    pier__mutex_unlock(&limiter->lock);
    return was_full;
}

void pier__limiter_refund(pier_limiter *limiter, uint64_t bytes)
{
    pier__mutex_lock(&limiter->lock);
    supply(limiter, (double)bytes);
    pier__mutex_unlock(&limiter->lock);
}
