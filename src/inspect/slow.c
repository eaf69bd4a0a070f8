/* pier_loop_on_slow(): timing the application's code, and reporting the calls that were slow.
 * loop/timing.h describes how the calls arrive here. */
#include "inspect/item.h"
#include "loop/defer.h"
#include "server/server.h"
#include "stream/frame/framing.h"
#include "stream/layer/layer.h"
#include "stream/writer.h"
#include "task/task.h"

typedef struct stopwatch {
    pier_loop *loop;
    pier_time start;
    pier_time reported; /* the loop's total at the start */
    pier_time duration;
} stopwatch;

static stopwatch start(pier_loop *loop)
{
    return (stopwatch){loop, pier_now(loop), loop->slow.reported};
}

/* Returns whether the call must be reported. The time of the slow calls inside it does not count.
 */
static bool stop(stopwatch *watch)
{
    pier__slow_hook *hook = &watch->loop->slow;
    if (!hook->function || pier__loop_is_inherited(watch->loop))
        return false;
    watch->duration = pier_now(watch->loop) - watch->start - (hook->reported - watch->reported);
    if (watch->duration <= hook->threshold)
        return false;
    hook->reported += watch->duration;
    return true;
}

static void call_hook(pier_loop *loop, const pier__item *item)
{
    stopwatch watch = start(loop);
    if (loop->slow.function)
        loop->slow.function(loop->slow.user, &item->shown);
    if (!pier__loop_is_inherited(loop))
        loop->slow.reported = watch.reported + pier_now(loop) - watch.start;
}

static void report(const stopwatch *watch, pier__item *item)
{
    item->shown.duration = watch->duration;
    call_hook(watch->loop, item);
}

/* Runs a callback. Returns false if the callback only resumed the task that awaited it, because
 * that task has been timed by itself. `own_user` is `user` without pier's wrappers. */
static bool call(pier_cb *cb, void *user, const void *own_user, const pier_result *result)
{
    pier__slow_hook *hook = &result->loop->slow;
    hook->resumed = NULL;
    cb(user, result);
    return !hook->resumed || hook->resumed != own_user;
}

/* The operation's handle is retained until it is freed, so its address is looked up only if the
 * callback was slow. Any other part of the subject may not outlive the callback. */
static void deliver(pier_loop *loop, pier__op *op, const pier_result *result)
{
    if (op->role == PIER__OP_INNER) {
        op->cb(op->user, result);
        return;
    }
    pier__item item;
    stopwatch watch = start(loop);
    pier__subject subject = pier__subject_of_op(loop, op);
    const pier_scope *scope = pier__scope_around(loop, op);
    pier__item_init(&item, PIER_ITEM_OPERATION, subject.kind, watch.start);
    pier__item_set_op(&item, loop, op);
    if (!op->handle)
        pier__item_set_subject(&item, loop, &subject);
    if (!call(op->cb, op->user, item.shown.user, result) || !item.shown.callback || !stop(&watch))
        return;
    if (op->handle) {
        subject = pier__subject_of_handle(op->handle);
        pier__item_set_subject(&item, loop, &subject);
    }
    pier__item_set_scope(&item, scope);
    report(&watch, &item);
}

static void post(pier_cb *cb, void *user, const pier_result *result)
{
    stopwatch watch = start(result->loop);
    if (!call(cb, user, user, result) || !stop(&watch))
        return;
    pier__item item;
    pier__item_init(&item, PIER_ITEM_POST, "post", watch.start);
    item.shown.callback = cb;
    item.shown.user = user;
    report(&watch, &item);
}

static void close_handle(pier__handle *handle, void (*end_close)(pier__handle *handle),
                         const pier_result *result)
{
    pier_cb *cb = handle->cb;
    void *user = handle->user;
    pier__item item;
    stopwatch watch = start(result->loop);
    pier__item_of_handle(&item, PIER_ITEM_CLOSING, handle, watch.start);
    end_close(handle);
    if (call(cb, user, user, result) && item.shown.callback && stop(&watch))
        report(&watch, &item);
}

/* The task's name may be in a local variable, so it is copied before the function can return. */
static void resume(pier_task *task)
{
    pier_loop *loop = task->scope.loop;
    pier__item item;
    stopwatch watch = start(loop);
    pier__subject subject = pier__subject_of_op(loop, task->scope.op);
    pier__item_init(&item, PIER_ITEM_FUNCTION, subject.kind, watch.start);
    pier__item_set_subject(&item, loop, &subject);
    pier__fiber_resume(&task->stack->fiber, &loop->fiber_thread);
    loop->slow.resumed = task;
    if (!stop(&watch))
        return;
    if (task->state != PIER__TASK_RETURNED) {
        subject.text = task->scope.name;
        pier__item_set_subject(&item, loop, &subject);
    }
    pier__item_set_op(&item, loop, task->scope.op);
    item.shown.callback = NULL;
    item.shown.user = NULL;
    pier__item_set_scope(&item, task->scope.outer);
    report(&watch, &item);
}

/* Begins the item for a function that has worked on a stream. */
static void describe_function(pier__item *item, const stopwatch *watch, const char *kind,
                              pier_stream *stream, pier_function *function, void *argument)
{
    pier__subject subject = pier__subject_of_handle(&stream->handle);
    subject.function = function;
    subject.argument = argument;
    pier__item_init(item, PIER_ITEM_FUNCTION, kind, watch->start);
    pier__item_set_subject(item, watch->loop, &subject);
    item->shown.duration = watch->duration;
}

/* Even if the handler has closed the stream, the stream is not freed before the next turn. */
static void serve(pier_server *server, pier_stream *stream)
{
    stopwatch watch = start(stream->handle.loop);
    server->handler(server->user, stream);
    if (!stop(&watch))
        return;
    pier__item item;
    describe_function(&item, &watch, "handler", stream, (pier_function *)server->handler,
                      server->user);
    report(&watch, &item);
}

/* Layers and framings run in the middle of pier's own work, where the hook could do harm. Their
 * reports therefore wait in a deferred call. */
typedef struct late_report {
    pier__deferred deferred;
    pier_loop *loop;
    pier__item item;
} late_report;

static void on_deferred(pier__deferred *deferred)
{
    late_report *late = PIER__CONTAINER_OF(deferred, late_report, deferred);
    pier_loop *loop = late->loop;
    pier__item item = late->item;
    pier__item_relocate(&item);
    pier__pooled_free(late);
    if (!pier__loop_is_inherited(loop))
        call_hook(loop, &item);
}

/* This walks all the scopes, but only once for a call that was slow. */
static const pier_scope *find_scope_of(const pier_loop *loop, const pier__op *op)
{
    for (pier_scope *each = NULL; op->is_awaited && (each = pier__scope_next(loop, each));) {
        if (pier__task_of(each) && pier__task_of(each)->awaited == pier__op_id(op))
            return each;
    }
    return pier__scope_around(loop, op);
}

/* `op` is the operation for which the function ran, or NULL. */
static void report_later(pier_loop *loop, const pier__item *item, const pier__op *op)
{
    late_report *late = pier__pooled_alloc(loop->buffers, sizeof *late);
    if (!late)
        return;
    *late = (late_report){.loop = loop, .item = *item};
    if (op && op->role != PIER__OP_INNER) {
        late->item.shown.id = pier__op_id(op);
        pier__item_set_scope(&late->item, find_scope_of(loop, op));
    }
    pier__defer(loop, &late->deferred, on_deferred);
    pier__loop_wake_if_parked(loop);
}

static void report_layer(const stopwatch *watch, const pier__layer *layer, pier_function *function,
                         const pier__op *op)
{
    pier__item item;
    describe_function(&item, watch, "layer", layer->transport.below, function, layer->state);
    item.shown.handle = layer->opening ? layer->transport.below : layer->above;
    report_later(layer->loop, &item, layer->opening ? layer->opening : op);
}

/* Only `decode` has room for output, and only `encode` and `finish` work for a write. */
static pier_status step_layer(pier__layer *layer, pier_layer_fn *step, pier_passage *passage)
{
    bool is_read = passage->output.size > 0;
    stopwatch watch = start(layer->loop);
    pier_status status = step(layer->state, passage);
    if (!stop(&watch))
        return status;
    const pier__op *op = NULL;
    if (is_read)
        op = pier__op_of(layer->above->reads.first);
    else if (!layer->is_handshaking && layer->above->writer)
        op = pier__op_of(layer->above->writer->writes.first);
    report_layer(&watch, layer, (pier_function *)step, op);
    return status;
}

static void free_layer(pier__layer *layer)
{
    stopwatch watch = start(layer->loop);
    layer->hooks.free(layer->state);
    if (stop(&watch))
        report_layer(&watch, layer, (pier_function *)layer->hooks.free, NULL);
}

static pier_status decode(pier_stream *stream, const pier_framing *framing, pier_scan *scan)
{
    stopwatch watch = start(stream->handle.loop);
    pier_status status = pier__framing_scan(framing, scan);
    if (!stop(&watch))
        return status;
    pier__item item;
    describe_function(&item, &watch, "framing", stream, (pier_function *)framing->decode,
                      framing->context);
    report_later(watch.loop, &item, pier__op_of(stream->reads.first));
    return status;
}

pier_status pier_loop_on_slow(pier_loop *loop, pier_time threshold, pier_item_fn *hook, void *user)
{
    static const pier__timing timing = {deliver, post,       close_handle, resume,
                                        serve,   step_layer, free_layer,   decode};
    if (!loop || threshold < 0)
        return PIER_INVALID;
    loop->timing = hook ? &timing : NULL;
    loop->slow.function = hook;
    loop->slow.user = user;
    loop->slow.threshold = threshold;
    return PIER_OK;
}
