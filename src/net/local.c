/* Streams within one machine. A name may be a file's, so listening and connecting use the pool. */
#include "base/opts.h"
#include "net/listener.h"
#include "stream/stream.h"

#include <pier/local.h>
#include <pier/timer.h>

/* No system says when a full backlog has room again, so a connect asks at growing intervals. */
#define FIRST_PAUSE PIER_MILLISECOND
#define LONGEST_PAUSE (32 * PIER_MILLISECOND)

typedef struct local {
    pier__errand errand;
    uint32_t flags;
    pier_listener *listener;
    pier_stream *stream;
    pier_op timer;
    pier_time pause;
} local;

static local *local_of(pier__chore *chore)
{
    return PIER__CONTAINER_OF(chore, local, errand.chore);
}

static void describe(const pier__op *op, pier_result *result)
{
    const local *self = op->data;
    result->listener = self->listener;
    result->stream = self->stream;
}

static pier_status run_listen(pier__chore *chore)
{
    local *self = local_of(chore);
    if (!*self->errand.path)
        return PIER_BAD_NAME;
    return pier__system_of(&chore->caller)
        ->local->listen(&chore->caller, &self->listener->base.large, self->errand.path,
                        self->flags);
}

static pier_status settle_listen(pier__errand *errand, pier_status status)
{
    local *self = local_of(&errand->chore);
    self->listener = pier__queued_handle_open_or_free(&self->listener->base, status);
    return status;
}

static pier_status run_connect(pier__chore *chore)
{
    local *self = local_of(chore);
    if (!*self->errand.path)
        return PIER_BAD_NAME;
    pier_status status = pier__system_of(&chore->caller)
                             ->local->connect(&chore->caller, &self->stream->endpoint,
                                              self->errand.path, self->flags);
    /* Windows cannot tell a name that is missing from one that nothing listens on. */
    return status == PIER_NOT_FOUND ? PIER_REFUSED : status;
}

static void on_pause_over(void *user, const pier_result *result)
{
    local *self = user;
    if (result->status == PIER_OK && !pier__op_interrupted(self->errand.op)) {
        pier__errand_start(&self->errand);
        return;
    }
    self->stream = pier__stream_open_or_free(self->stream, PIER_CANCELLED);
    pier__op_complete(result->loop, self->errand.op, PIER_CANCELLED, 0);
}

static pier_status settle_connect(pier__errand *errand, pier_status status)
{
    local *self = local_of(&errand->chore);
    if (status == PIER__AGAIN && pier__op_interrupted(errand->op))
        status = PIER_CANCELLED;
    if (status == PIER__AGAIN) {
        self->timer = pier__op_make_inner(
            errand->loop, pier_timer(errand->loop, self->pause, on_pause_over, self));
        self->pause *= self->pause < LONGEST_PAUSE ? 2 : 1;
        if (self->timer > 0)
            return PIER__AGAIN;
        status = (pier_status)self->timer;
    }
    self->stream = pier__stream_open_or_free(self->stream, status);
    return status;
}

static void interrupt_connect(pier_loop *loop, pier__op *op)
{
    const local *self = op->data;
    pier_cancel(loop, self->timer);
    pier__errand_interrupt(loop, op);
}

static const pier__errand_type listen_type = {
    {pier__errand_interrupt, describe, pier__op_give_back},
    sizeof(local),
    run_listen,
    settle_listen};
static const pier__errand_type connect_type = {
    {interrupt_connect, describe, pier__op_give_back}, sizeof(local), run_connect, settle_connect};

static pier_op start(pier_loop *loop, const pier__errand_type *type, const char *name,
                     const pier_local_opts *opts, pier_cb *cb, void *user)
{
    pier_local_opts chosen;
    pier_status status = name && cb ? pier__opts_read(&chosen, sizeof chosen, opts) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__check_flags(chosen.flags, PIER_LOCAL_PUBLIC | PIER_LOCAL_ABSTRACT);
    local *self;
    if (status == PIER_OK)
        status = pier__errand_new(loop, type, name, NULL, cb, user, &self);
    if (status != PIER_OK)
        return status;

    self->flags = chosen.flags;
    self->pause = FIRST_PAUSE;
    if (type == &listen_type) {
        status = pier__listener_new(loop, PIER__KIND_LOCAL_LISTENER, &self->listener);
    } else {
        self->stream = pier__stream_new(loop, PIER__KIND_LOCAL);
        status = self->stream ? PIER_OK : PIER_NO_MEMORY;
    }
    return status == PIER_OK ? pier__errand_start(&self->errand)
                             : pier__errand_refuse(&self->errand, status);
}

pier_op pier_local_listen(pier_loop *loop, const char *name, const pier_local_opts *opts,
                          pier_cb *cb, void *user)
{
    return start(loop, &listen_type, name, opts, cb, user);
}

pier_op pier_local_connect(pier_loop *loop, const char *name, const pier_local_opts *opts,
                           pier_cb *cb, void *user)
{
    return start(loop, &connect_type, name, opts, cb, user);
}

static pier_status make_pair(pier_loop *loop, pier__handle_kind kind, pier_stream **first,
                             pier_stream **second)
{
    if (!loop || !first || !second)
        return PIER_INVALID;
    *first = *second = NULL;
    if (pier__loop_check(loop) != PIER_OK)
        return pier__loop_check(loop);
    pier_stream *one =
        kind == PIER__KIND_PIPE ? pier__pipe_end_new(loop, true) : pier__stream_new(loop, kind);
    pier_stream *other =
        kind == PIER__KIND_PIPE ? pier__pipe_end_new(loop, false) : pier__stream_new(loop, kind);
    pier__caller caller = {loop->backend};
    pier_status status = PIER_NO_MEMORY;
    if (one && other)
        status = loop->system->local->pair(&caller,
                                           (pier__endpoint *[]){&one->endpoint, &other->endpoint},
                                           kind == PIER__KIND_LOCAL);
    *first = pier__stream_open_or_free(one, status);
    *second = pier__stream_open_or_free(other, status);
    return pier__save_os_error(loop, &caller, status);
}

pier_status pier_local_pair(pier_loop *loop, pier_stream **one, pier_stream **other)
{
    return make_pair(loop, PIER__KIND_LOCAL, one, other);
}

pier_status pier_pipe(pier_loop *loop, pier_stream **reader, pier_stream **writer)
{
    return make_pair(loop, PIER__KIND_PIPE, reader, writer);
}
