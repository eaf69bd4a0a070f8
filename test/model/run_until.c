/* Runs the loop until one operation has completed. An alarm makes sure that the operation does. */
#include "scopes.h"

enum { PATIENT_ALARMS = 8 };

static unsigned alarms; /* how many have rung in this run */

static void on_alarm(operation *alarm, const pier_result *result);
static const operation_type alarm_type = {"alarm", on_alarm, .self_completing = true};

/* A cancel alone does not end a shielded task, nor the close of a file that is being sent. */
static void remove_obstacles(void)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        operation *op = model.pending[i];
        if (op->id > 0 && (op->is_shielded || op->type->op_queue == OUTPUT))
            cancel(op);
    }
}

static void on_alarm(operation *alarm, const pier_result *result)
{
    (void)alarm, (void)result;
    if (!model.goal || model.goal->state != PENDING || model.state != LIVE)
        return;
    if (alarms++ == 0)
        stop_loop();
    else if (!model.goal->type->is_scope)
        return;
    else if (alarms > PATIENT_ALARMS)
        remove_obstacles();
    start_alarm(&alarm_type);
}

/* A stop that has not cancelled a plain operation is still due, and ends the next run before its
 * first turn. */
static void check_leftover_stop(const operation *goal)
{
    bool is_due = !goal->type->is_scope && goal->status != PIER_CANCELLED;
    start_post();
    begin_run();
    int completed = pier_loop_step(model.loop, 0);
    REQUIRE(!is_due || completed == 0, "a stop that cancelled nothing applies to the next run");
    check_return(completed);
}

void run_until_some_operation(void)
{
    operation *goal = pick_operation();
    if (!goal || goal->is_silent)
        return;
    if (goal->state != PENDING) {
        const pier_result *stale = pier_loop_run_until(model.loop, goal->id);
        REQUIRE(stale->status == PIER_INVALID && !stale->loop, "a stale id is no goal");
        return;
    }
    note("run until #%u", goal->number);
    alarms = 0;
    start_alarm(&alarm_type);
    model.goal = goal;
    begin_run();
    const pier_result *result = pier_loop_run_until(model.loop, goal->id);
    model.goal = NULL;
    check_return(result->loop ? PIER_OK : result->status);
    if (model.state != LIVE)
        return;
    REQUIRE(goal->state == DONE, "a run lasts until its goal has completed");
    REQUIRE(result->op == goal->id && result->status == goal->status,
            "a run returns the result of its goal");
    if (was_stopped())
        check_leftover_stop(goal);
}
