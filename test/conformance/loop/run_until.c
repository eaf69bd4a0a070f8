/* Running the loop until one operation ends. */
#include "fixture.h"

TEST(a_run_ends_with_its_operation_and_leaves_the_others_pending)
{
    pier_op other = pier_timer(loop, PIER_FOREVER, RECORD), soon = pier_timer(loop, 0, RECORD);
    pier_op goal = pier_background(loop, pier_timer(loop, 2 * MS, RECORD), true);
    const pier_result *result = pier_loop_run_until(loop, goal);
    assert_status(result->status, PIER_OK);
    assert_int_equal(result->op, goal);
    assert_non_null(outcome_of(goal));
    assert_non_null(outcome_of(soon));
    assert_null(outcome_of(other));
    result = pier_loop_run_until(loop, pier_timeout(loop, other, MS));
    assert_status(result->status, PIER_TIMED_OUT);
}

TEST(the_memory_of_a_result_outlives_the_run_and_may_be_borrowed_by_the_next)
{
    make_file("source", "contents", 8);
    assert_int_equal(PIER_RUN(loop, pier_fs_stat, loop, path_of("source"))->stat->size, 8);
    assert_non_null(
        strstr(PIER_RUN(loop, pier_fs_real_path, loop, path_of("source"))->text, "source"));
    assert_int_equal(PIER_RUN(loop, pier_resolve, loop, "127.0.0.1", 80, 0)->addrs[0].port, 80);
    pier_file *file =
        PIER_RUN(loop, pier_file_open, loop, path_of("source"), PIER_FILE_READ, NULL)->file;
    assert_int_equal(PIER_RUN(loop, pier_file_stat, file)->stat->size, 8);
    pier_dir *dir = PIER_RUN(loop, pier_dir_open, loop, path_of("."))->dir;
    assert_string_equal(PIER_RUN(loop, pier_dir_read, dir)->entries[0].name, "source");

    const pier_result *loaded = PIER_RUN(loop, pier_file_load, loop, path_of("source"), 100, NULL);
    assert_status(PIER_RUN(loop, pier_fs_replace, loop, path_of("copy"), loaded->data,
                           (size_t)loaded->bytes, 0)
                      ->status,
                  PIER_OK);
    assert_int_equal(stats().buffers, 0);
    expect_file("copy", "contents", 8);
    assert_memory_equal(PIER_RUN(loop, pier_file_load, loop, path_of("copy"), 100, NULL)->data,
                        "contents", 8);
}

TEST(a_close_can_be_run_to_its_end)
{
    pair ends = connect_pair();
    send_text(ends.client, "x");
    assert_int_equal(PIER_RUN(loop, pier_recv, ends.server)->bytes, 1);
    assert_status(PIER_RUN(loop, pier_close, ends.server)->status, PIER_OK);
    assert_int_equal(stats().handles, 1);
}

TEST(a_refusal_or_a_stale_id_runs_nothing)
{
    pier_op done = await_ok(pier_timer(loop, 0, RECORD))->op, waiting = pier_timer(loop, 0, RECORD);
    const pier_result *result = pier_loop_run_until(loop, PIER_QUEUE_FULL);
    assert_status(result->status, PIER_QUEUE_FULL);
    assert_ptr_equal(result->loop, loop);
    assert_status(pier_loop_run_until(loop, done)->status, PIER_INVALID);
    assert_status(pier_loop_run_until(NULL, waiting)->status, PIER_INVALID);
    assert_null(outcome_of(waiting));
}

static void run_inside(void *status, const pier_result *result)
{
    assert_true(pier_loop_is_running(result->loop));
    *(pier_status *)status = PIER_RUN(loop, pier_timer, loop, PIER_FOREVER)->status;
}

TEST(a_run_inside_a_callback_starts_nothing)
{
    pier_status status = PIER_OK;
    pier_loop_run_until(loop, pier_timer(loop, 0, run_inside, &status));
    assert_status(status, PIER_INVALID);
    assert_false(pier_loop_is_running(loop));
    assert_int_equal(stats().operations, 0);
}

static void stop(void *user, const pier_result *result)
{
    (void)user;
    pier_loop_stop(result->loop);
}

TEST(a_stop_cancels_the_operation_or_else_applies_to_the_next_run)
{
    pier_timer(loop, MS, stop, NULL);
    assert_status(PIER_RUN(loop, pier_timer, loop, PIER_FOREVER)->status, PIER_CANCELLED);
    assert_status(PIER_RUN(loop, pier_timer, loop, MS)->status, PIER_OK);

    pier_op late = pier_timeout(loop, pier_timer(loop, PIER_FOREVER, RECORD), -1);
    pier_loop_stop(loop);
    assert_status(pier_loop_run_until(loop, late)->status, PIER_TIMED_OUT);
    assert_status(PIER_RUN(loop, pier_timer, loop, PIER_FOREVER)->status, PIER_CANCELLED);
}

static void free_it(void *user, const pier_result *result)
{
    record(user, result);
    pier_loop_free(result->loop);
}

TEST(a_callback_may_free_the_loop)
{
    make_file("file", "x", 1);
    for (int is_own = 0; is_own < 2; is_own++) {
        replace_loop((pier_loop_opts){0});
        pier_op load = pier_file_load(loop, path_of("file"), 100, NULL, free_it, NULL);
        pier_op goal = is_own ? load : pier_timer(loop, PIER_FOREVER, RECORD);
        const pier_result *result = pier_loop_run_until(loop, goal);
        loop = NULL;
        assert_status(result->status, PIER_CLOSED);
        assert_null(result->loop);
        assert_non_null(outcome_of(goal));
    }
}

TEST(a_stop_ends_the_run_of_an_open_scope)
{
    pier_scope *scope;
    assert_status(pier_scope_open(loop, NULL, RECORD, &scope), PIER_OK);
    pier_timer(loop, MS, stop, NULL);
    assert_status(pier_loop_run_until(loop, pier_scope_id(scope))->status, PIER_CANCELLED);
}

static pier_status shut_down_in_order(pier_task *task, void *unused)
{
    (void)unused;
    pier_loop_stop(loop);
    PIER_AWAIT(task, pier_timer, loop, PIER_FOREVER);
    return PIER_OK;
}

TEST(a_stop_that_a_task_has_handled_does_not_cancel_the_next_run)
{
    assert_status(PIER_RUN(loop, pier_task_start, loop, NULL, shut_down_in_order, NULL)->status,
                  PIER_OK);
    assert_status(PIER_RUN(loop, pier_fs_replace, loop, path_of("state"), "saved", 5, 0)->status,
                  PIER_OK);
}

TEST(the_run_of_a_close_does_not_wait_for_other_closes)
{
    pair stuck = connect_narrow_pair(), ends = memory_pair();
    stall(stuck.server);
    pier_op flush = pier_flush_close(stuck.server, RECORD);
    uint64_t handles = stats().handles;
    assert_status(PIER_RUN(loop, pier_close, ends.server)->status, PIER_OK);
    assert_int_equal(stats().handles, handles - 1);
    assert_null(outcome_of(flush));
}

TEST(a_stop_that_comes_after_a_scope_was_closed_applies_to_the_next_run)
{
    pier_scope *scope;
    assert_status(pier_scope_open(loop, NULL, RECORD, &scope), PIER_OK);
    pier_scope_close(scope);
    pier_loop_stop(loop);
    assert_status(pier_loop_run_until(loop, pier_scope_id(scope))->status, PIER_OK);
    assert_status(PIER_RUN(loop, pier_timer, loop, PIER_SECOND)->status, PIER_CANCELLED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_run_ends_with_its_operation_and_leaves_the_others_pending),
        CASE(the_memory_of_a_result_outlives_the_run_and_may_be_borrowed_by_the_next),
        CASE(a_close_can_be_run_to_its_end),
        CASE(a_refusal_or_a_stale_id_runs_nothing),
        CASE(a_run_inside_a_callback_starts_nothing),
        CASE(a_stop_cancels_the_operation_or_else_applies_to_the_next_run),
        CASE(a_callback_may_free_the_loop),
        CASE(a_stop_ends_the_run_of_an_open_scope),
        CASE(a_stop_that_a_task_has_handled_does_not_cancel_the_next_run),
        CASE(the_run_of_a_close_does_not_wait_for_other_closes),
        CASE(a_stop_that_comes_after_a_scope_was_closed_applies_to_the_next_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
