/* pier_loop_run_until(): running a loop until one operation has completed. */
#include "loop/run.h"
#include "loop/scope.h"

void pier_ignore_result(void *user, const pier_result *result)
{
    (void)user;
    (void)result;
}

/* The operation that a run waits for. */
typedef struct goal {
    pier_op id;
    pier_cb *cb; /* the operation's own callback */
    void *user;
    bool is_stopped; /* the run has received a stop, and has cancelled the operation */
    pier_result result;
    pier__result_memory memory;
} goal;

static void on_goal(void *user, const pier_result *result)
{
    goal *self = user;
    self->result = *result;
    if (self->cb)
        self->cb(self->user, result);
    pier__result_memory_take(result->loop, &self->memory);
}

static bool is_pending(const pier_loop *loop, pier_op id)
{
    return id > 0 ? pier__op_look_up(loop, id) != NULL : loop->closing_count > 0;
}

/* A cancel alone would not end an open scope. */
static void cancel(pier_loop *loop, pier_op id)
{
    const pier__op *op = pier__op_look_up(loop, id);
    pier_cancel(loop, id);
    pier_scope_close(op ? pier__scope_of_op(op) : NULL);
}

static void run_to_goal(pier_loop *loop, goal *self)
{
    while (loop->run.state == PIER__LOOP_RUNNING && is_pending(loop, self->id)) {
        if (pier__run_consume_stop(loop)) {
            self->is_stopped = true;
            cancel(loop, self->id);
        }
        pier__run_pass(loop, PIER_FOREVER);
    }
    if (self->is_stopped && self->result.status != PIER_CANCELLED)
        pier_loop_stop(loop);
}

static const pier_result *failure(pier_status status)
{
    static const pier_result closed = {PIER_CLOSED}, forked = {PIER_FORKED},
                             invalid = {PIER_INVALID};
    return status == PIER_CLOSED ? &closed : status == PIER_FORKED ? &forked : &invalid;
}

const pier_result *pier_loop_run_until(pier_loop *loop, pier_op op)
{
    pier__op *found = pier__op_look_up(loop, op);
    pier_status status = op > 0 && !found ? PIER_INVALID : pier__run_begin(loop);
    if (status != PIER_OK)
        return failure(status);
    goal self = {op, .result = {.status = op < 0 ? (pier_status)op : PIER_OK, .loop = loop}};
    if (found) {
        self.cb = found->cb;
        self.user = found->user;
        found->cb = on_goal;
        found->user = &self;
    }
    if (op >= 0)
        run_to_goal(loop, &self);
    status = pier__run_end(loop);
    if (status != PIER_OK) {
        if (status == PIER_CLOSED)
            pier__result_memory_release(&self.memory);
        return failure(status);
    }
    loop->last_result = self.result;
    loop->last_memory = self.memory;
    return &loop->last_result;
}
