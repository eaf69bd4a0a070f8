/* pier_loop_run_until(): running a loop until one operation has completed. */
#include "loop/run.h"
#include "loop/scope.h"

void pier_ignore_result(void *user, const pier_result *result)
{
    (void)user;
    (void)result;
}

void pier_run_callback(void *user, const pier_result *result)
{
    (void)user;
    result->loop->has_run_ended |= result->op == 0;
}

/* The operation that a run waits for. */
typedef struct goal {
    pier_op id;
    pier_cb *cb; /* the operation's own callback */
    void *user;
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

bool pier__goal_unwrap(pier_cb **cb, void **user)
{
    const goal *self = *user;
    if (*cb != on_goal)
        return false;
    *cb = self->cb;
    *user = self->user;
    return true;
}

static bool is_pending(const pier_loop *loop, pier_op id)
{
    if (id > 0)
        return pier__op_look_up(loop, id) != NULL;
    return !loop->has_run_ended &&
           (loop->closing_count > 0 || pier__inbox_count_posts(&loop->inbox) > 0);
}

/* A stop must not be lost. It is used up only if the program learns of it: through the status, or
 * through the cancellation of a task or a scope, whatever status that ends with. */
static void run_to_goal(pier_loop *loop, goal *self)
{
    bool is_stop_unseen = false;
    loop->has_run_ended = false;
    while (loop->run.state == PIER__LOOP_RUNNING && is_pending(loop, self->id)) {
        if (pier__run_consume_stop(loop)) {
            const pier__op *op = pier__op_find(loop, self->id);
            is_stop_unseen = !op || !pier__scope_of_op(op);
            pier_cancel(loop, self->id);
        }
        pier__run_pass(loop, PIER_FOREVER);
    }
    if (is_stop_unseen && self->result.status != PIER_CANCELLED)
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
        if (pier__scope_of_op(found))
            pier__scope_await(pier__scope_of_op(found));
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
