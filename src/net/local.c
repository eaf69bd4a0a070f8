/* Local streams: Unix domain sockets or named pipes, socket pairs and anonymous pipes. A name may
 * be a path in the file system, so listening and connecting run on the thread pool. */
#include "base/opts.h"
#include "loop/timer.h"
#include "net/listener.h"
#include "stream/lifecycle.h"

#include <pier/local.h>

#include <string.h>

/* No system reports when a full backlog has space again, so a connect retries at growing
 * intervals. */
#define FIRST_PAUSE PIER_MILLISECOND
#define LONGEST_PAUSE (32 * PIER_MILLISECOND)

typedef struct local_op {
    pier__work_op base;
    pier_local_name name; /* empty if the given name is malformed */
    uint32_t backlog;
    pier__handle_kind kind;
    pier__timer timer;
    pier_time pause;
} local_op;

static void fill_result(const pier__op *op, pier_result *result)
{
    const local_op *self = op->data;
    result->listener = self->kind == PIER__KIND_LOCAL_LISTENER ? self->base.handle : NULL;
    result->stream = self->kind == PIER__KIND_LOCAL ? self->base.handle : NULL;
}

static pier_status run(pier__work *work)
{
    local_op *self = PIER__CONTAINER_OF(work, local_op, base.work);
    const pier__local_calls *calls = pier__system_of(&work->caller)->local;
    if (self->name.length == 0)
        return PIER_BAD_NAME;
    if (!calls)
        return PIER_UNSUPPORTED;
    if (self->kind == PIER__KIND_LOCAL_LISTENER) {
        pier_listener *listener = self->base.handle;
        return calls->listen(&work->caller, &listener->base.large, &self->name, self->backlog);
    }
    pier_stream *stream = self->base.handle;
    pier_status status = calls->connect(&work->caller, &stream->endpoint, &self->name);
    /* Windows cannot distinguish a name that does not exist from a name that has no listener. */
    return status == PIER_NOT_FOUND ? PIER_REFUSED : status;
}

static void on_pause_over(pier__timer *timer)
{
    pier__work_op_start(&PIER__CONTAINER_OF(timer, local_op, timer)->base);
}

/* A connect ends with PIER__AGAIN while the listener's backlog is full. */
static pier_status after_work(pier__work_op *base, pier_status status)
{
    local_op *self = PIER__CONTAINER_OF(base, local_op, base);
    if (status != PIER__AGAIN)
        return status;
    if (pier__op_interrupted(base->op))
        return PIER_CANCELLED;
    pier__timer_start(base->loop, &self->timer, self->pause);
    self->pause *= self->pause < LONGEST_PAUSE ? 2 : 1;
    return PIER__AGAIN;
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    local_op *self = op->data;
    if (pier__timer_is_set(&self->timer)) {
        pier__timer_stop(loop, &self->timer);
        pier__work_op_complete(&self->base, PIER_CANCELLED, 0);
    } else {
        pier__work_op_interrupt(loop, op);
    }
}

static void describe(const pier__op *op, pier__subject *subject)
{
    const local_op *self = op->data;
    pier__work_op_describe(op, subject);
    if (self->kind == PIER__KIND_LOCAL_LISTENER)
        subject->kind = "local_listen";
}

static const pier__work_op_type local_type = {
    .op = {interrupt, fill_result, .state_size = sizeof(local_op), .name = "local_connect",
           .describe = describe},
    .run = run,
    .after_work = after_work,
};

static pier_status read_opts(pier_local_opts *opts, const pier_local_opts *given)
{
    const uint32_t one_way = PIER_LOCAL_READ_ONLY | PIER_LOCAL_WRITE_ONLY;
    pier_status status = pier__opts_read(opts, sizeof *opts, given);
    if (status != PIER_OK)
        return status;
    if ((opts->flags & one_way) == one_way)
        return PIER_INVALID;
    if (opts->name_length > PIER_MAX_PATH || opts->backlog > INT32_MAX)
        return PIER_LIMIT;
    return pier__check_flags(opts->flags, PIER_LOCAL_PUBLIC | PIER_LOCAL_ABSTRACT | one_way);
}

/* The name's length is 0 if the text is too long, or if it is a path with a zero byte. */
static pier_local_name name_of(const char *text, const pier_local_opts *opts)
{
    pier_local_name name = {opts->flags};
    size_t length = opts->name_length ? opts->name_length : strlen(text);
    if (length >= sizeof name.text)
        return name;
    memcpy(name.text, text, length);
    name.text[length] = '\0';
    if ((opts->flags & PIER_LOCAL_ABSTRACT) || strlen(name.text) == length)
        name.length = (uint32_t)length;
    return name;
}

static pier_stream *new_client(pier_loop *loop, uint32_t flags)
{
    pier_stream *stream = pier__stream_new(loop, PIER__KIND_LOCAL);
    if (stream && (flags & PIER_LOCAL_READ_ONLY))
        stream->write_status = PIER_INVALID;
    if (stream && (flags & PIER_LOCAL_WRITE_ONLY))
        stream->read_status = PIER_INVALID;
    return stream;
}

static pier_op start(pier_loop *loop, pier__handle_kind kind, const char *text,
                     const pier_local_opts *opts, pier_cb *cb, void *user)
{
    pier_local_opts chosen;
    pier_status status = text && cb ? read_opts(&chosen, opts) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    pier_local_name name = name_of(text, &chosen);
    local_op *self;
    status = pier__work_op_new(loop, &local_type, chosen.name_length ? name.text : text, NULL, cb,
                               user, &self);
    if (status != PIER_OK)
        return status;

    self->name = name;
    self->backlog = chosen.backlog;
    self->pause = FIRST_PAUSE;
    self->timer = pier__timer_for(on_pause_over);
    self->kind = kind;
    if (kind == PIER__KIND_LOCAL_LISTENER) {
        pier_listener *listener = NULL;
        status = pier__listener_new(loop, kind, &listener);
        self->base.handle = listener;
    } else if (!(self->base.handle = new_client(loop, chosen.flags))) {
        status = PIER_NO_MEMORY;
    }
    return pier__work_op_start_or_refuse(&self->base, status);
}

pier_op pier_local_listen(pier_loop *loop, const char *name, const pier_local_opts *opts,
                          pier_cb *cb, void *user)
{
    return start(loop, PIER__KIND_LOCAL_LISTENER, name, opts, cb, user);
}

pier_op pier_local_connect(pier_loop *loop, const char *name, const pier_local_opts *opts,
                           pier_cb *cb, void *user)
{
    return start(loop, PIER__KIND_LOCAL, name, opts, cb, user);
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
    pier_status status = one && other ? PIER_UNSUPPORTED : PIER_NO_MEMORY;
    if (one && other && loop->system->local)
        status = loop->system->local->pair(&caller,
                                           (pier__endpoint *[]){&one->endpoint, &other->endpoint},
                                           kind == PIER__KIND_LOCAL);
    *first = pier__handle_open_or_free(one, status);
    *second = pier__handle_open_or_free(other, status);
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
