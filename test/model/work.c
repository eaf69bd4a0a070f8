/* Operations that need no handle: timers, jobs and posts. */
#include "model.h"

#include <stdatomic.h>

/* A timer's due time. The model knows only that it lies between two readings of the clock. */
typedef struct due {
    pier_time earliest, latest;
} due;

static void check_timer(operation *op, const pier_result *result);
static const operation_type timer_type = {"timer", check_timer, .self_completing = true};
static const operation_type endless_type = {"endless timer", check_timer};

static void check_timer(operation *op, const pier_result *result)
{
    const due *own = op->detail;
    if (result->status != PIER_OK)
        return;
    REQUIRE(pier_now(model.loop) >= own->earliest, "a timer is never early");
    for (size_t i = 0; i < model.pending_count; i++) {
        const operation *other = model.pending[i];
        if (other->type == &timer_type && !may_be_interrupted(other))
            REQUIRE(((const due *)other->detail)->latest >= own->earliest, "timers fire in order");
    }
}

static operation *new_timer(const operation_type *type, pier_time at)
{
    operation *op = new_operation(type, NULL);
    op->detail = zeroed(sizeof(due));
    *(due *)op->detail = (due){at, at};
    return op;
}

void start_timer(void)
{
    pier_time after = random_delay();
    operation *op = new_timer(&timer_type, pier_now(model.loop) + after);
    due *own = op->detail;
    pier_op id = one_in(2) ? pier_timer_at(model.loop, own->earliest, on_result, op)
                           : pier_timer(model.loop, after, on_result, op);
    own->latest = pier_now(model.loop) + after;
    started(op, id, PIER_OK);
}

operation *start_endless_timer(void)
{
    operation *op = new_timer(&endless_type, PIER_FOREVER);
    started(op, pier_timer(model.loop, one_in(2) ? FAR_FUTURE : PIER_FOREVER, on_result, op),
            PIER_OK);
    return op;
}

static void check_stop_timer(operation *op, const pier_result *result)
{
    check_timer(op, result);
    stop_loop();
}

void start_alarm(const operation_type *type)
{
    pier_time at = pier_now(model.loop) + random_delay();
    operation *op = new_timer(type, at);
    started(op, pier_timer_at(model.loop, at, on_result, op), PIER_OK);
}

void start_stop_timer(void)
{
    static const operation_type stop_timer_type = {"alarm", check_stop_timer,
                                                   .self_completing = true};
    start_alarm(&stop_timer_type);
}

static void start_idle_timer(void)
{
    start_endless_timer();
}

static void move_timer(void)
{
    operation *op = model.newest;
    for (uint32_t back = random_int(16); op && (back > 0 || op->type != &timer_type);
         op = op->older)
        back -= back > 0;
    if (!op)
        return;
    due *own = op->detail;
    pier_time after = random_delay(), before = pier_now(model.loop);
    bool moved = pier_timer_move(model.loop, op->id, after);
    note("move #%u: %s", op->number, moved ? "moved" : "too late");
    if (moved) {
        REQUIRE(op->state == PENDING, "a timer that has fired cannot be moved");
        *own = (due){before + after, pier_now(model.loop) + after};
    } else {
        REQUIRE(op->state != PENDING || may_be_interrupted(op) || before >= own->earliest,
                "a timer that waits can be moved");
    }
}

typedef struct job {
    atomic_uint runs, returns;
    atomic_bool saw_cancel;
    pier_status answer;
    unsigned polls;
} job;

static pier_status work(void *user, const pier_job *running)
{
    job *self = ((operation *)user)->detail;
    self->runs++;
    for (unsigned i = 0; i < self->polls && !self->saw_cancel; i++)
        self->saw_cancel = pier_job_cancelled(running);
    pier_status status = self->saw_cancel ? PIER_CANCELLED : self->answer;
    self->returns++;
    return status;
}

static bool job_allows(const operation *op, pier_status status)
{
    return status == ((const job *)op->detail)->answer;
}

static void check_job(operation *op, const pier_result *result)
{
    job *self = op->detail;
    REQUIRE(self->runs <= 1, "a job runs at most once");
    REQUIRE(self->returns == self->runs, "a job's callback waits for it to return");
    REQUIRE((result->status == self->answer) == (self->runs == 1 && !self->saw_cancel),
            "a job's result is what it returned");
    op->offset = self->runs;
}

static const operation_type job_type = {"job", check_job, job_allows, .self_completing = true};

static void start_job(void)
{
    operation *op = new_operation(&job_type, NULL);
    job *self = op->detail = zeroed(sizeof *self);
    self->answer = one_in(3) ? PIER_NOT_FOUND : PIER_OK;
    self->polls = (unsigned)random_size(model.is_simulated ? 2 : 20000) - 1;
    started(op, pier_job_start(model.loop, work, on_result, op), PIER_OK);
}

static void check_post(operation *op, const pier_result *result)
{
    (void)result;
    REQUIRE(!is_overtaking(op, INPUT), "posts arrive in order");
}

static const operation_type post_type = {"post", check_post, .op_queue = INPUT, .has_no_id = true,
                                         .self_completing = true};

void start_post(void)
{
    operation *op = new_operation(&post_type, NULL);
    started(op, pier_post(model.loop, on_result, op), PIER_OK);
}

static void final_check(void)
{
    for (const operation *op = model.newest; op; op = op->older) {
        if (op->type == &job_type)
            REQUIRE(((job *)op->detail)->runs == op->offset, "no job runs after its callback");
    }
}

static const action actions[] = {
    {start_timer, 8}, {start_idle_timer, 1}, {move_timer, 3}, {start_job, 4}, {start_post, 4}};
const topic work_topic = {actions, COUNT_OF(actions), .final_check = final_check};
