/* Cost grows linearly for the members, the handles and the children of scopes and tasks. */
#include "counter.h"

enum { COUNT = 200 };

static pier_scope *open_scope(pier_scope *parent)
{
    pier_scope *opened;
    assert_status(pier_scope_open(loop, parent, TALLY, &opened), PIER_OK);
    return opened;
}

static pier_scope *scope;

static void open_one_scope(void)
{
    scope = open_scope(NULL);
}

static pier_op start_member(void)
{
    return pier_in(scope, pier_timer(loop, PIER_FOREVER, TALLY));
}

static void move_members(size_t count)
{
    open_one_scope();
    pier_scope *other = open_scope(NULL);
    pier_op *ids = scratch(count * sizeof *ids);
    for (size_t i = 0; i < count; i++)
        ids[i] = start_member();
    const size_t *turns = shuffled(count);
    for (size_t i = 0; i < count; i++)
        pier_in(other, ids[turns[i]]);
    pier_scope_close(other);
    await_tally(count + 1);
}

TEST(joining_moving_and_leaving_cost_the_same_beside_other_members)
{
    assert_interrupts_are_linear(open_one_scope, start_member, COUNT);
    assert_linear_in_any_order(move_members, COUNT);
}

/* A third of the streams are closed by the application, and a third move to another owner. */
static void own_and_close_handles(size_t count)
{
    open_one_scope();
    pier_scope *other = open_scope(NULL);
    pier_stream **streams = scratch(count * sizeof(pier_stream *));
    for (size_t i = 0; i < count; i++)
        assert_non_null(streams[i] = pier_scope_own(scope, memory_pair().client));
    const size_t *turns = shuffled(count);
    for (size_t i = 0; i < count; i++) {
        if (i % 3 == 0) {
            pier_close(streams[turns[i]], TALLY);
            await_tally(1);
        } else if (i % 3 == 1) {
            assert_non_null(pier_scope_own(other, pier_disown(streams[turns[i]])));
        }
    }
    pier_scope_close(scope);
    pier_scope_close(other);
    await_tally(2);
    assert_int_equal(stats().handles, count);
}

TEST(owning_and_closing_a_handle_cost_the_same_beside_other_handles)
{
    assert_linear_in_any_order(own_and_close_handles, COUNT);
}

static void move_the_deadline(size_t count)
{
    open_one_scope();
    for (size_t i = 0; i < count; i++) {
        start_member();
        open_scope(scope);
    }
    for (size_t i = 0; i < count; i++) {
        pier_scope_timeout(scope, TEST_TIMEOUT + (pier_time)i * MS);
        pier_loop_step(loop, 0);
    }
    pier_scope_timeout(scope, 0);
    await_tally(count);
    for (size_t i = 0; i < count; i++) {
        pier_scope_cancel(scope);
        start_member();
        await_tally(1);
    }
}

TEST(moving_a_deadline_and_cancelling_again_cost_the_same_beside_other_members)
{
    assert_linear(move_the_deadline, COUNT);
}

static void cancel_and_close_siblings(size_t count)
{
    pier_scope *parent = open_scope(NULL);
    pier_scope **siblings = scratch(count * sizeof(pier_scope *));
    for (size_t i = 0; i < count; i++) {
        siblings[i] = scope = open_scope(parent);
        start_member();
    }
    pier_scope_finish(parent);
    const size_t *turns = shuffled(count);
    for (size_t i = 0; i < count; i++) {
        pier_scope_cancel(siblings[turns[i]]);
        await_tally(1);
        pier_scope_close(siblings[turns[i]]);
        await_tally(1);
    }
}

/* The loop is freed with the scopes still open. */
static void nest_scopes(size_t count)
{
    scope = NULL;
    for (size_t i = 0; i < count; i++) {
        scope = open_scope(scope);
        start_member();
    }
}

static void nest_and_close_scopes(size_t count)
{
    nest_scopes(count);
    pier_scope *outermost = scope = open_scope(NULL);
    for (size_t i = 0; i < count; i++)
        scope = open_scope(scope);
    pier_scope_close(outermost);
    await_tally(count + 1);
}

TEST(a_scope_costs_the_same_beside_and_inside_other_scopes)
{
    assert_linear_in_any_order(cancel_and_close_siblings, COUNT);
    assert_linear(nest_scopes, COUNT);
    assert_linear(nest_and_close_scopes, COUNT);
}

static pier_task *parent_task;

static pier_status sleep_for_ever(pier_task *task, void *unused)
{
    (void)unused;
    pier_status status = PIER_AWAIT(task, pier_timer, loop, PIER_FOREVER)->status;
    tally(NULL, NULL);
    return status;
}

/* The first child keeps the wait from ending. */
static pier_status wait_for_children(pier_task *task, void *unused)
{
    parent_task = task;
    pier_task_start_child(task, sleep_for_ever, unused);
    return pier_task_wait_all(task)->status;
}

static void start_parent(void)
{
    parent_task = NULL;
    pier_task_start(loop, PIER_OPTS(pier_task_opts, .stack_size = 1), wait_for_children, NULL, NULL,
                    NULL);
    RUN_UNTIL(parent_task);
}

static pier_op start_child(void)
{
    return pier_task_start_child(parent_task, sleep_for_ever, NULL);
}

static pier_status run_a_race(pier_task *task, void *count)
{
    for (size_t i = 0; i < *(size_t *)count; i++)
        pier_task_start_child(task, sleep_for_ever, NULL);
    for (size_t i = 0; i < *(size_t *)count; i++)
        PIER_AWAIT(task, pier_timer, loop, 0);
    pier_in(pier_task_scope(task), pier_timer(loop, 0, NULL, NULL));
    return pier_task_wait_first(task)->status;
}

static void race_children(size_t count)
{
    await_ok(pier_task_start(loop, PIER_OPTS(pier_task_opts, .stack_size = 1), run_a_race, &count,
                             RECORD));
    await_tally(count);
}

TEST(starting_and_ending_a_child_and_an_await_cost_the_same_beside_other_children)
{
    assert_interrupts_are_linear(start_parent, start_child, 40);
    assert_linear(race_children, 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(joining_moving_and_leaving_cost_the_same_beside_other_members),
        CASE(owning_and_closing_a_handle_cost_the_same_beside_other_handles),
        CASE(moving_a_deadline_and_cancelling_again_cost_the_same_beside_other_members),
        CASE(a_scope_costs_the_same_beside_and_inside_other_scopes),
        CASE(starting_and_ending_a_child_and_an_await_cost_the_same_beside_other_children),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
