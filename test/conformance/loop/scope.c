/* Scopes: their members, their deadline and cancellation, and their close callback. */
#include "fixture.h"

#include <stdatomic.h>

static pier_scope *open_scope(pier_scope *parent)
{
    pier_scope *scope;
    assert_status(pier_scope_open(loop, parent, RECORD, &scope), PIER_OK);
    return scope;
}

static pier_op endless(pier_scope *scope)
{
    return pier_in(scope, pier_timer(loop, PIER_FOREVER, RECORD));
}

static pier_status work_until_released(void *released, const pier_job *job)
{
    (void)job;
    atomic_store((atomic_int *)released, 1);
    while (atomic_load((atomic_int *)released) != 2)
        os_sleep(MS);
    return PIER_OK;
}

TEST(a_close_cancels_the_members_and_its_callback_is_the_last)
{
    pair ends = connect_pair();
    pier_scope *scope = open_scope(NULL);
    pier_op id = pier_scope_id(scope), outsider = pier_timer(loop, PIER_FOREVER, RECORD);
    pier_op members[] = {endless(scope), pier_in(scope, pier_recv(ends.server, RECORD))};
    pier_loop_step(loop, 0);
    pier_scope_close(scope);
    pier_scope_close(scope);
    assert_null(outcome_of(members[0]));
    await_ok(id);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        await_status(members[i], PIER_CANCELLED);
        assert_before(members[i], id);
    }
    assert_null(outcome_of(outsider));
    send_text(ends.client, "usable");
    expect_text(ends.server, "usable");
}

TEST(a_close_waits_for_a_job_that_has_begun)
{
    NEEDS_THREADS();
    atomic_int *phase = scratch(sizeof *phase);
    pier_scope *scope = open_scope(NULL);
    pier_op id = pier_scope_id(scope);
    pier_op job = pier_in(scope, pier_job_start_with(loop, work_until_released, phase, RECORD));
    RUN_UNTIL(atomic_load(phase) == 1);
    pier_scope_close(scope);
    run_for(20 * MS);
    bool has_ended = outcome_of(id) != NULL;
    atomic_store(phase, 2);
    assert_false(has_ended);
    assert_before(job, id);
}

TEST(one_deadline_ends_every_member_and_the_scopes_inside)
{
    pier_scope *outer = open_scope(NULL), *inner = open_scope(outer);
    pier_op far = endless(outer), near = endless(inner);
    pier_op own = pier_timeout(loop, endless(inner), 0);
    pier_scope_timeout(outer, 0);
    pier_scope_timeout(outer, PIER_FOREVER);
    await_status(own, PIER_TIMED_OUT);
    assert_status(pier_scope_status(inner), PIER_OK);

    pier_time deadline = pier_now(loop) + 10 * MS;
    pier_scope_deadline(outer, deadline);
    await_status(far, PIER_TIMED_OUT);
    await_status(near, PIER_TIMED_OUT);
    assert_true(pier_now(loop) >= deadline);
    assert_status(pier_scope_status(inner), PIER_TIMED_OUT);
    pier_op ids[] = {pier_scope_id(inner), pier_scope_id(outer)};
    assert_null(outcome_of(ids[0]));
    pier_scope_close(outer);
    await_status(ids[0], PIER_TIMED_OUT);
    await_status(ids[1], PIER_TIMED_OUT);
    assert_before(ids[0], ids[1]);
}

TEST(a_cancel_does_not_reach_outwards_or_sideways)
{
    pier_scope *outer = open_scope(NULL), *one = open_scope(outer), *other = open_scope(outer);
    pier_op cancelled = endless(one), kept[] = {endless(other), endless(outer)};
    pier_scope_cancel(one);
    await_status(cancelled, PIER_CANCELLED);
    run_for(MS);
    assert_null(outcome_of(kept[0]));
    assert_null(outcome_of(kept[1]));
    assert_status(pier_scope_status(outer), PIER_OK);
}

TEST(a_read_that_joins_a_cancelled_or_late_scope_consumes_nothing)
{
    pair ends = connect_pair();
    send_text(ends.client, "kept");
    run_for(10 * MS);
    pier_scope *cancelled = open_scope(NULL);
    pier_scope_cancel(cancelled);
    await_status(pier_in(cancelled, pier_recv(ends.server, RECORD)), PIER_CANCELLED);
    await_status(pier_in(open_scope(cancelled), pier_recv(ends.server, RECORD)), PIER_CANCELLED);

    /* The loop has not run since this deadline passed. */
    pier_scope *late = open_scope(NULL), *inside = open_scope(late);
    pier_scope_timeout(late, 0);
    await_status(pier_in(inside, pier_recv(ends.server, RECORD)), PIER_TIMED_OUT);
    expect_text(ends.server, "kept");
}

typedef struct chain {
    pier_scope *scope;
    int remaining;
} chain;

static void add_next(void *user, const pier_result *result)
{
    chain *self = user;
    (void)result;
    if (--self->remaining > 0)
        pier_in(self->scope, pier_timer(loop, 0, add_next, self));
}

TEST(a_scope_waits_for_the_members_that_callbacks_add)
{
    for (int closes = 0; closes < 2; closes++) {
        chain steps = {open_scope(NULL), 20};
        pier_op id = pier_scope_id(steps.scope);
        pier_in(steps.scope, pier_timer(loop, 0, add_next, &steps));
        (closes ? pier_scope_close : pier_scope_finish)(steps.scope);
        await_ok(id);
        assert_int_equal(steps.remaining, 0);
    }
}

TEST(a_finishing_scope_cancels_nothing_and_keeps_its_deadline)
{
    pier_scope *scope = open_scope(NULL), *inner = open_scope(scope);
    pier_op id = pier_scope_id(scope), inner_id = pier_scope_id(inner);
    pier_op timer = pier_in(scope, pier_timer(loop, MS, RECORD));
    pier_scope_finish(scope);
    await_ok(timer);
    run_for(MS);
    assert_null(outcome_of(id)); /* the inner scope is still open */
    pier_scope_timeout(scope, MS);
    await_status(id, PIER_TIMED_OUT);
    assert_before(inner_id, id);
}

TEST(a_member_without_a_callback_or_with_a_result_already_is_waited_for)
{
    pier_scope *scope = open_scope(NULL);
    pier_op id = pier_scope_id(scope), completed = pier_timer(loop, PIER_FOREVER, RECORD);
    pier_cancel(loop, completed);
    pier_in(scope, completed);
    pier_time start = pier_now(loop);
    pier_in(scope, pier_timer(loop, 5 * MS, NULL, NULL));
    pier_scope_finish(scope);
    assert_before(completed, id);
    assert_true(pier_now(loop) - start >= 5 * MS);
}

static void close_scope(void *scope, const pier_result *result)
{
    record(NULL, result);
    pier_scope_close(scope);
}

TEST(an_inner_scope_outlives_the_other_members_of_a_closed_parent)
{
    pair ends = connect_pair();
    pier_scope *outer = open_scope(NULL), *inner = open_scope(outer);
    pier_op ids[] = {pier_scope_id(inner), pier_scope_id(outer)};
    chain steps = {outer, 10};
    pier_in(outer, pier_timer(loop, 0, add_next, &steps));
    pier_op user = pier_in(outer, pier_recv(ends.server, close_scope, open_scope(outer)));
    pier_loop_step(loop, 0);
    pier_scope_close(outer);
    await_status(ids[0], PIER_CANCELLED);
    assert_int_equal(steps.remaining, 0);
    assert_before(user, ids[0]);
    await_ok(ids[1]);
}

TEST(an_operation_moves_between_scopes_but_a_scope_never_contains_itself)
{
    pier_scope *first = open_scope(NULL), *second = open_scope(NULL), *inner = open_scope(second);
    pier_op ids[] = {pier_scope_id(first), pier_scope_id(second)}, moved = endless(first);
    pier_scope_finish(first);
    assert_int_equal(pier_in(inner, moved), moved);
    await_ok(ids[0]);
    assert_null(outcome_of(moved));

    pier_in(second, ids[1]);
    pier_in(inner, ids[1]);
    pier_scope_close(second);
    assert_before(moved, ids[1]);
}

TEST(an_open_scope_does_not_keep_the_loop_running_but_a_closed_one_does)
{
    pier_scope *scope = open_scope(NULL);
    pier_op id = pier_scope_id(scope);
    pier_op member = pier_background(loop, endless(scope), true);
    assert_false(pier_loop_busy(loop));
    pier_scope_close(scope);
    assert_status(pier_loop_run(loop), PIER_OK);
    assert_non_null(outcome_of(member));
    assert_non_null(outcome_of(id));
}

TEST(freeing_the_loop_ends_every_scope_after_every_other_callback)
{
    pier_scope *outer = open_scope(NULL), *inner = open_scope(outer), *cancelled = open_scope(NULL);
    pier_op ids[] = {pier_scope_id(inner), pier_scope_id(outer), pier_scope_id(cancelled)};
    pier_scope_cancel(cancelled);
    pair ends = connect_pair();
    pier_op member = endless(inner),
            outsider = pier_recv(ends.server, close_scope, open_scope(NULL));
    pier_loop_step(loop, 0);
    free_loop();
    assert_status(outcome_of(member)->result.status, PIER_CLOSED);
    assert_status(outcome_of(ids[0])->result.status, PIER_CLOSED);
    assert_status(outcome_of(ids[1])->result.status, PIER_CLOSED);
    assert_status(outcome_of(ids[2])->result.status, PIER_CANCELLED);
    assert_true(outcome_of(outsider)->order < outcome_of(ids[0])->order);
    assert_true(outcome_of(ids[0])->order < outcome_of(ids[1])->order);
}

TEST(freeing_the_loop_still_completes_the_file_writes_of_a_scope)
{
    pier_file *file = open_file("log", PIER_FILE_WRITE | PIER_FILE_CREATE);
    pier_scope *scope = open_scope(NULL);
    pier_in(scope, pier_file_write(file, "one", 3, 0, RECORD));
    pier_in(scope, pier_file_write(file, "two", 3, 3, RECORD));
    replace_loop((pier_loop_opts){0});
    expect_file("log", "onetwo", 6);
}

TEST(scopes_nest_deeper_than_any_stack)
{
    pier_scope *outer = open_scope(NULL), *inner = outer;
    for (int depth = 0; depth < 100000; depth++)
        assert_status(pier_scope_open(loop, inner, NULL, NULL, &inner), PIER_OK);
    pier_op id = pier_scope_id(outer), innermost = endless(inner);
    pier_scope_close(outer);
    assert_status(pier_scope_status(inner), PIER_CANCELLED);
    assert_before(innermost, id);
}

TEST(joining_a_scope_needs_no_memory_and_other_loops_pay_nothing)
{
    pier_op timers[1000];
    size_t before = bytes_allocated();
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        timers[i] = pier_timer(loop, PIER_FOREVER, NULL, NULL);
    assert_in_range(bytes_allocated() - before, 1, COUNT_OF(timers) * 112);

    pier_scope *scope = NULL;
    for (size_t successes = 0; !scope; successes++) {
        fail_allocations_after(successes);
        pier_status status = pier_scope_open(loop, NULL, RECORD, &scope);
        assert_status(status, allow_allocations() ? PIER_NO_MEMORY : PIER_OK);
    }
    pier_op id = pier_scope_id(scope);
    fail_allocations_after(0);
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        pier_in(scope, timers[i]);
    pier_scope_close(scope);
    await_ok(id);
    assert_false(allow_allocations());
    assert_int_equal(stats().operations, 0);
}

static void use_in_own_callback(void *user, const pier_result *result)
{
    chain *self = user;
    pier_scope_close(self->scope);
    pier_scope_finish(self->scope);
    pier_scope_cancel(self->scope);
    self->remaining = result->op == pier_scope_id(self->scope);
    pier_in(self->scope, pier_timer(loop, PIER_FOREVER, NULL, NULL));
}

TEST(misuse_of_a_scope_is_refused_or_ignored)
{
    pier_scope *scope = open_scope(NULL), *refused = scope;
    assert_status(pier_scope_open(NULL, NULL, RECORD, &refused), PIER_INVALID);
    assert_null(refused);
    assert_status(pier_scope_open(loop, NULL, RECORD, NULL), PIER_INVALID);
    pier_loop *other;
    assert_status(pier_loop_new(SAME_HOST_OPTS, &other), PIER_OK);
    assert_status(pier_scope_open(other, scope, RECORD, &refused), PIER_INVALID);
    pier_loop_free(other);

    assert_int_equal(pier_in(scope, PIER_NO_MEMORY), PIER_NO_MEMORY);
    assert_int_equal(pier_in(scope, 12345), 12345);
    assert_int_equal(pier_in(NULL, 7), 7);
    pier_scope_close(NULL);
    pier_scope_finish(NULL);
    pier_scope_cancel(NULL);
    pier_scope_timeout(NULL, 0);
    pier_scope_deadline(NULL, 0);
    pier_scope_set_name(NULL, "none");
    assert_status(pier_scope_status(NULL), PIER_INVALID);
    assert_int_equal(pier_scope_id(NULL), 0);

    chain self = {0};
    assert_status(pier_scope_open(loop, NULL, use_in_own_callback, &self, &self.scope), PIER_OK);
    pier_scope_finish(self.scope);
    assert_status(pier_loop_run(loop), PIER_OK); /* the late member is cancelled */
    assert_int_equal(self.remaining, 1);
}

TEST(a_cancelled_scope_does_not_replace_the_timeout_of_an_operation_that_joins_it)
{
    pier_scope *scope = open_scope(NULL);
    pier_scope_cancel(scope);
    pier_op drain = pier_drain(memory_pair().client, 0, RECORD);
    await_status(pier_in(scope, pier_deadline(loop, drain, 0)), PIER_TIMED_OUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_close_cancels_the_members_and_its_callback_is_the_last),
        CASE(a_close_waits_for_a_job_that_has_begun),
        CASE(one_deadline_ends_every_member_and_the_scopes_inside),
        CASE(a_cancel_does_not_reach_outwards_or_sideways),
        CASE(a_read_that_joins_a_cancelled_or_late_scope_consumes_nothing),
        CASE(a_scope_waits_for_the_members_that_callbacks_add),
        CASE(a_finishing_scope_cancels_nothing_and_keeps_its_deadline),
        CASE(a_member_without_a_callback_or_with_a_result_already_is_waited_for),
        CASE(an_inner_scope_outlives_the_other_members_of_a_closed_parent),
        CASE(an_operation_moves_between_scopes_but_a_scope_never_contains_itself),
        CASE(an_open_scope_does_not_keep_the_loop_running_but_a_closed_one_does),
        CASE(freeing_the_loop_ends_every_scope_after_every_other_callback),
        CASE(freeing_the_loop_still_completes_the_file_writes_of_a_scope),
        CASE(scopes_nest_deeper_than_any_stack),
        CASE(joining_a_scope_needs_no_memory_and_other_loops_pay_nothing),
        CASE(misuse_of_a_scope_is_refused_or_ignored),
        CASE(a_cancelled_scope_does_not_replace_the_timeout_of_an_operation_that_joins_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
