/* The children of a task, and waiting for them. */
#include "fixture.h"

/* A child that sleeps, and then returns `status`. */
typedef struct plan {
    pier_time delay;
    pier_status status;
    pier_status woke_with;
    bool has_ended;
} plan;

static pier_status follow(pier_task *task, void *argument)
{
    plan *self = argument;
    self->woke_with = PIER_AWAIT(task, pier_timer, loop, self->delay)->status;
    /* Slow clean-up shows whether the parent waits for a cancelled child. */
    pier_task_shield(task, true);
    if (self->woke_with != PIER_OK)
        PIER_AWAIT(task, pier_timer, loop, MS);
    self->has_ended = true;
    return self->woke_with == PIER_OK ? self->status : self->woke_with;
}

static pier_op start(pier_task_fn *function, void *argument)
{
    return pier_task_start(loop, NULL, function, argument, RECORD);
}

static pier_status wait_for_three(pier_task *task, void *unused)
{
    (void)unused;
    plan plans[] = {{0, PIER_BUSY}, {2 * MS, PIER_DENIED}, {4 * MS, PIER_OK}};
    pier_op first = pier_task_start_child(task, follow, &plans[0]);
    pier_task_start_child(task, follow, &plans[1]);
    pier_task_start_child(task, follow, &plans[2]);
    const pier_result *result = pier_task_wait_all(task);
    assert_status(result->status, PIER_BUSY);
    assert_int_equal(result->op, first);
    for (size_t i = 0; i < COUNT_OF(plans); i++)
        assert_true(plans[i].has_ended && plans[i].woke_with == PIER_OK);
    return pier_task_wait_all(task)->status;
}

TEST(waiting_for_all_reports_the_first_failure_once)
{
    await_ok(start(wait_for_three, NULL));
}

static pier_status race(pier_task *task, void *unused)
{
    (void)unused;
    assert_status(pier_task_wait_first(task)->status, PIER_INVALID);
    for (int is_early = 0; is_early < 2; is_early++) {
        plan loser = {PIER_FOREVER}, winner = {0, PIER_EXISTS};
        pier_task_start_child(task, follow, &loser);
        pier_op id = pier_task_start_child(task, follow, &winner);
        while (is_early && !winner.has_ended)
            PIER_AWAIT(task, pier_timer, loop, MS);
        const pier_result *result = pier_task_wait_first(task);
        assert_status(result->status, PIER_EXISTS);
        assert_int_equal(result->op, id);
        assert_true(loser.has_ended);
        assert_status(loser.woke_with, PIER_CANCELLED);
    }
    return PIER_AWAIT(task, pier_timer, loop, 0)->status;
}

TEST(waiting_for_the_first_cancels_and_waits_for_the_rest)
{
    await_ok(start(race, NULL));
}

static pier_status start_operations(pier_task *task, void *unused)
{
    (void)unused;
    pier_scope *scope = pier_task_scope(task);
    pier_op seen = pier_in(scope, pier_fs_unlink(loop, path_of("missing"), RECORD));
    assert_status(pier_task_wait_all(task)->status, PIER_OK);
    assert_status(outcome_of(seen)->result.status, PIER_NOT_FOUND);
    pier_in(scope, pier_fs_unlink(loop, path_of("missing"), NULL, NULL));
    assert_status(pier_task_wait_all(task)->status, PIER_NOT_FOUND);

    pier_op slow = pier_in(scope, pier_timer(loop, PIER_FOREVER, RECORD));
    pier_op quick = pier_in(scope, pier_timer(loop, 0, RECORD));
    assert_int_equal(pier_task_wait_first(task)->op, quick);
    assert_status(outcome_of(slow)->result.status, PIER_CANCELLED);
    return PIER_OK;
}

TEST(any_operation_can_be_a_child_and_only_unseen_failures_are_reported)
{
    await_ok(start(start_operations, NULL));
}

typedef struct family {
    plan child;
    pier_status returns;
} family;

static pier_status leave_child(pier_task *task, void *argument)
{
    family *self = argument;
    pier_task_start_child(task, follow, &self->child);
    return self->returns;
}

TEST(a_task_that_succeeds_waits_for_its_children_and_reports_their_failure)
{
    family content = {{2 * MS, PIER_OK}}, failing = {{2 * MS, PIER_DENIED}};
    await_ok(start(leave_child, &content));
    assert_true(content.child.has_ended);
    await_status(start(leave_child, &failing), PIER_DENIED);

    family late = {{PIER_FOREVER}};
    await_status(pier_timeout(loop, start(leave_child, &late), 2 * MS), PIER_TIMED_OUT);
    assert_true(late.child.has_ended);
}

TEST(a_task_that_fails_cancels_its_children_and_waits_for_them)
{
    family self = {{PIER_FOREVER}, PIER_REFUSED};
    await_status(start(leave_child, &self), PIER_REFUSED);
    assert_true(self.child.has_ended);
    assert_status(self.child.woke_with, PIER_CANCELLED);
}

static pier_status wait_with_open_scope(pier_task *task, void *argument)
{
    pier_scope *scope;
    assert_status(pier_scope_open(loop, pier_task_scope(task), NULL, NULL, &scope), PIER_OK);
    pier_in(scope, pier_task_start(loop, NULL, follow, argument, NULL, NULL));
    return pier_task_wait_all(task)->status;
}

TEST(a_cancel_or_a_freed_loop_ends_a_wait_after_the_children)
{
    plan cancelled = {PIER_FOREVER}, freed = {PIER_FOREVER};
    pier_op tasks[] = {start(wait_with_open_scope, &cancelled),
                       start(wait_with_open_scope, &freed)};
    run_for(MS);
    pier_cancel(loop, tasks[0]);
    await_status(tasks[0], PIER_CANCELLED);
    assert_true(cancelled.has_ended);
    free_loop();
    assert_status(outcome_of(tasks[1])->result.status, PIER_CLOSED);
    assert_true(freed.has_ended);
}

static pier_status cancel_and_continue(pier_task *task, void *unused)
{
    (void)unused;
    plan heartbeat = {PIER_FOREVER}, next = {0};
    pier_task_start_child(task, follow, &heartbeat);
    assert_status(pier_task_cancel_children(task), PIER_OK);
    assert_status(heartbeat.woke_with, PIER_CANCELLED);
    pier_task_start_child(task, follow, &next);
    return pier_task_wait_all(task)->status;
}

TEST(cancelling_the_children_leaves_the_task_usable)
{
    await_ok(start(cancel_and_continue, NULL));
}

static pier_status fail_to_start_child(pier_task *task, void *unused)
{
    assert_status(pier_task_start_child(task, NULL, unused), PIER_INVALID);
    return PIER_OK;
}

TEST(a_child_that_could_not_start_is_not_forgotten)
{
    await_status(start(fail_to_start_child, NULL), PIER_INVALID);
}

/* The levels alternate between an awaited task and a child. */
static pier_status descend(pier_task *task, void *argument)
{
    int *depth = argument;
    if (--*depth == 0)
        return PIER_AWAIT(task, pier_timer, loop, PIER_FOREVER)->status;
    if (*depth % 2)
        return PIER_AWAIT(task, pier_task_start, loop, PIER_OPTS(pier_task_opts, .stack_size = 1),
                          descend, depth)
            ->status;
    pier_task_start_child(task, descend, depth);
    return pier_task_wait_all(task)->status;
}

static pier_status cancel_other(pier_task *task, void *id)
{
    pier_cancel(pier_task_loop(task), *(pier_op *)id);
    return PIER_OK;
}

TEST(a_cancel_from_a_small_stack_reaches_the_end_of_a_long_chain_of_tasks)
{
    int *depth = scratch(sizeof *depth);
    *depth = 1500;
    pier_op top = start(descend, depth);
    RUN_UNTIL(*depth == 0);
    await_ok(pier_task_start(loop, PIER_OPTS(pier_task_opts, .stack_size = 1), cancel_other, &top,
                             RECORD));
    await_status(top, PIER_CANCELLED);
}

static pier_status race_with_refusal(pier_task *task, void *watcher)
{
    pier_task_start_child(task, follow, watcher);
    pier_task_start_child(task, NULL, NULL);
    return pier_task_wait_first(task)->status;
}

TEST(a_child_that_could_not_start_ends_a_wait_for_the_first)
{
    plan watcher = {PIER_FOREVER};
    await_status(start(race_with_refusal, &watcher), PIER_INVALID);
    assert_status(watcher.woke_with, PIER_CANCELLED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(waiting_for_all_reports_the_first_failure_once),
        CASE(waiting_for_the_first_cancels_and_waits_for_the_rest),
        CASE(any_operation_can_be_a_child_and_only_unseen_failures_are_reported),
        CASE(a_task_that_succeeds_waits_for_its_children_and_reports_their_failure),
        CASE(a_task_that_fails_cancels_its_children_and_waits_for_them),
        CASE(a_cancel_or_a_freed_loop_ends_a_wait_after_the_children),
        CASE(cancelling_the_children_leaves_the_task_usable),
        CASE(a_child_that_could_not_start_is_not_forgotten),
        CASE(a_cancel_from_a_small_stack_reaches_the_end_of_a_long_chain_of_tasks),
        CASE(a_child_that_could_not_start_ends_a_wait_for_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
