/* Local streams: Unix domain sockets or named pipes, socket pairs and anonymous pipes. A name may
 * be a path in the file system, so listening and connecting run on the thread pool. */
#include "base/opts.h"
#include "loop/timer.h"
#include "net/listener.h"
#include "stream/lifecycle.h"

#include <pier/local.h>

/* No system reports when a full backlog has space again, so a connect retries at growing
 * intervals. */
#define FIRST_PAUSE PIER_MILLISECOND
#define LONGEST_PAUSE (32 * PIER_MILLISECOND)

typedef struct local_op {
    pier__work_op base;
    uint32_t flags;
    pier_listener *listener;
    pier_stream *stream;
    pier__timer timer;
    pier_time pause;
} local_op;

static local_op *local_of(pier__work *work)
{
    return PIER__CONTAINER_OF(work, local_op, base.work);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const local_op *self = op->data;
    result->listener = self->listener;
    result->stream = self->stream;
}

static pier_status run_listen(pier__work *work)
{
    local_op *self = local_of(work);
    if (!*self->base.path)
        return PIER_BAD_NAME;
    return pier__system_of(&work->caller)
        ->local->listen(&work->caller, &self->listener->base.large, self->base.path, self->flags);
}

static pier_status after_listen(pier__work_op *base, pier_status status)
{
    local_op *self = local_of(&base->work);
    self->listener = pier__queued_handle_open_or_free(&self->listener->base, status);
    return status;
}

static pier_status run_connect(pier__work *work)
{
    local_op *self = local_of(work);
    if (!*self->base.path)
        return PIER_BAD_NAME;
    pier_status status =
        pier__system_of(&work->caller)
            ->local->connect(&work->caller, &self->stream->endpoint, self->base.path, self->flags);
    /* Windows cannot distinguish a name that does not exist from a name that has no listener. */
    return status == PIER_NOT_FOUND ? PIER_REFUSED : status;
}

static void on_pause_over(pier__timer *timer)
{
    pier__work_op_start(&PIER__CONTAINER_OF(timer, local_op, timer)->base);
}

static pier_status after_connect(pier__work_op *base, pier_status status)
{
    local_op *self = local_of(&base->work);
    if (status == PIER__AGAIN && pier__op_interrupted(base->op))
        status = PIER_CANCELLED;
    if (status == PIER__AGAIN) {
        pier__timer_start(base->loop, &self->timer, self->pause);
        self->pause *= self->pause < LONGEST_PAUSE ? 2 : 1;
        return PIER__AGAIN;
    }
    self->stream = pier__stream_open_or_free(self->stream, status);
    return status;
}

static void interrupt_connect(pier_loop *loop, pier__op *op)
{
    local_op *self = op->data;
    if (pier__timer_is_set(&self->timer)) {
        pier__timer_stop(loop, &self->timer);
        pier__op_complete(loop, op, after_connect(&self->base, PIER_CANCELLED), 0);
    } else {
        pier__work_op_interrupt(loop, op);
    }
}

static const pier__work_op_type listen_type = {
    .op = {pier__work_op_interrupt, fill_result, .state_size = sizeof(local_op)},
    .run = run_listen,
    .after_work = after_listen,
};
static const pier__work_op_type connect_type = {
    .op = {interrupt_connect, fill_result, .state_size = sizeof(local_op)},
    .run = run_connect,
    .after_work = after_connect,
};

static pier_op start(pier_loop *loop, const pier__work_op_type *type, const char *name,
                     const pier_local_opts *opts, pier_cb *cb, void *user)
{
    pier_local_opts chosen;
    pier_status status = name && cb ? pier__opts_read(&chosen, sizeof chosen, opts) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__check_flags(chosen.flags, PIER_LOCAL_PUBLIC | PIER_LOCAL_ABSTRACT);
    local_op *self;
    if (status == PIER_OK)
        status = pier__work_op_new(loop, type, name, NULL, cb, user, &self);
    if (status != PIER_OK)
        return status;

    self->flags = chosen.flags;
    self->pause = FIRST_PAUSE;
    self->timer = pier__timer_for(on_pause_over);
    if (type == &listen_type) {
        status = pier__listener_new(loop, PIER__KIND_LOCAL_LISTENER, &self->listener);
    } else {
        self->stream = pier__stream_new(loop, PIER__KIND_LOCAL);
        status = self->stream ? PIER_OK : PIER_NO_MEMORY;
    }
    return pier__work_op_start_or_refuse(&self->base, status);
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
