/* A single task: its awaits, its result, its cancellation and its handles. */
#include "fixture.h"

static pier_op start(pier_task_fn *function, void *argument)
{
    pier_op id = pier_task_start(loop, NULL, function, argument, RECORD);
    assert_true(id > 0);
    return id;
}

static pier_status sleep_for_ever(pier_task *task, void *unused)
{
    (void)unused;
    return PIER_AWAIT(task, pier_timer, loop, PIER_FOREVER)->status;
}

/* Writes the received bytes themselves, without retaining their buffer. */
static pier_status echo(pier_task *task, void *argument)
{
    pier_stream *stream = pier_task_own(task, argument);
    const pier_result *result;
    while ((result = PIER_AWAIT(task, pier_recv, stream))->status == PIER_OK) {
        result = PIER_AWAIT(task, pier_write, stream, result->data, (size_t)result->bytes);
        if (result->status != PIER_OK)
            break;
    }
    return result->status == PIER_END ? PIER_OK : result->status;
}

TEST(a_task_may_write_what_it_has_just_received)
{
    enum { CLIENTS = 4, SIZE = 300000 };
    pair ends[CLIENTS];
    pier_op tasks[CLIENTS];
    const uint8_t *bytes = patterned(SIZE + CLIENTS);
    for (size_t i = 0; i < CLIENTS; i++) {
        ends[i] = connect_narrow_pair();
        tasks[i] = start(echo, ends[i].server);
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        pier_write(ends[i].client, bytes + i, SIZE, RECORD);
        pier_shutdown(ends[i].client, RECORD);
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        assert_int_equal(expect_pattern_until(ends[i].client, i, PIER_END), SIZE);
        await_ok(tasks[i]);
    }
}

static pier_status discard_input(pier_task *task, void *stream)
{
    while (PIER_AWAIT(task, pier_recv, stream)->status == PIER_OK)
        continue;
    return PIER_OK;
}

TEST(an_idle_task_holds_no_buffer_and_a_busy_one_allocates_nothing)
{
    pair ends = memory_pair(), quiet = memory_pair();
    start(echo, ends.server);
    start(discard_input, quiet.server);
    size_t before = 0;
    for (int round = 0; round < 100; round++) {
        before = round == 10 ? allocations() : before;
        send_text(quiet.client, "ping");
        send_text(ends.client, "ping");
        expect_text(ends.client, "ping");
    }
    assert_int_equal(allocations(), before);
    RUN_UNTIL(stats().buffers == 0);
}

static pier_status count(pier_task *task, void *counter)
{
    ++*(int *)counter;
    return pier_scope_status(pier_task_scope(task));
}

TEST(the_function_runs_once_from_the_loop_even_if_the_task_is_cancelled_first)
{
    int runs = 0;
    pier_op plain = start(count, &runs), cancelled = start(count, &runs);
    pier_cancel(loop, cancelled);
    assert_int_equal(runs, 0);
    await_ok(plain);
    await_status(cancelled, PIER_CANCELLED);
    pier_op last = start(count, &runs);
    free_loop();
    assert_status(outcome_of(last)->result.status, PIER_CLOSED);
    assert_int_equal(runs, 3);
}

static pier_status stat_missing(pier_task *task, void *error)
{
    const pier_result *result = PIER_AWAIT(task, pier_fs_stat, loop, path_of("missing"));
    pier_status status = result->status;
    *(int32_t *)error = result->os_error;
    assert_status(PIER_AWAIT(task, pier_timer, loop, 0)->status, PIER_OK);
    return status;
}

TEST(the_result_of_a_task_has_the_os_error_of_the_failed_await)
{
    int32_t error = -1;
    const pier_result *result = await_status(start(stat_missing, &error), PIER_NOT_FOUND);
    assert_int_equal(result->os_error, error);
    assert_true(error != 0 || os_sim_host());
}

static pier_status ignore_one_cancel(pier_task *task, void *stream)
{
    pier_status reason = sleep_for_ever(task, NULL);
    const pier_result *result = PIER_AWAIT(task, pier_write, stream, "never", 5);
    assert_status(result->status, reason);
    assert_int_equal(result->op, 0);
    assert_status(PIER_AWAIT(task, pier_fs_unlink, loop, path_of("kept"))->status, reason);

    assert_false(pier_task_shield(task, true));
    assert_status(PIER_AWAIT(task, pier_write, stream, "bye", 3)->status, PIER_OK);
    assert_status(PIER_AWAIT_WITHIN(task, MS, pier_timer, loop, PIER_FOREVER)->status,
                  PIER_TIMED_OUT);
    assert_true(pier_task_shield(task, false));
    assert_status(sleep_for_ever(task, NULL), reason);
    assert_status(PIER_AWAIT(task, pier_close, stream)->status, PIER_OK);
    return PIER_CANCELLED;
}

TEST(a_cancel_or_a_deadline_fails_every_later_await_unless_it_is_shielded_or_a_close)
{
    make_file("kept", "x", 1);
    for (int is_late = 0; is_late < 2; is_late++) {
        pair ends = connect_pair();
        pier_op task = pier_timeout(loop, start(ignore_one_cancel, ends.server),
                                    is_late ? 5 * MS : PIER_FOREVER);
        run_for(MS);
        if (!is_late)
            pier_cancel(loop, task);
        expect_text(ends.client, "bye");
        await_status(pier_recv(ends.client, RECORD), PIER_END);
        await_status(task, is_late ? PIER_TIMED_OUT : PIER_CANCELLED);
    }
    expect_file("kept", "x", 1);
}

static pier_status read_shielded(pier_task *task, void *stream)
{
    pier_task_shield(task, true);
    assert_status(PIER_AWAIT(task, pier_recv, stream)->status, PIER_OK);
    pier_task_shield(task, false);
    return sleep_for_ever(task, NULL);
}

TEST(a_cancel_during_a_shield_applies_after_it)
{
    pair ends = connect_pair();
    pier_op task = start(read_shielded, ends.server);
    run_for(MS);
    pier_cancel(loop, task);
    run_for(MS);
    assert_null(outcome_of(task));
    send_text(ends.client, "x");
    await_status(task, PIER_CANCELLED);
}

static pier_status time_out_once(pier_task *task, void *stream)
{
    assert_status(PIER_AWAIT_WITHIN(task, MS, pier_recv, stream)->status, PIER_TIMED_OUT);
    assert_status(PIER_AWAIT(task, pier_write, stream, "on", 2)->status, PIER_OK);
    /* The loop does not run between this deadline and the await. */
    pier_scope_timeout(pier_task_scope(task), 0);
    return PIER_AWAIT(task, pier_write, stream, "never", 5)->status;
}

TEST(the_timeout_of_an_await_is_its_own_and_a_passed_deadline_starts_nothing)
{
    pair ends = connect_pair();
    await_status(start(time_out_once, ends.server), PIER_TIMED_OUT);
    send_text(ends.server, "!");
    expect_text(ends.client, "on!");
}

static pier_status retry_refusals(pier_task *task, void *is_over)
{
    while (!*(bool *)is_over)
        assert_status(PIER_AWAIT(task, pier_recv, NULL)->status, PIER_INVALID);
    return PIER_OK;
}

static void set_flag(void *flag, const pier_result *result)
{
    (void)result;
    *(bool *)flag = true;
}

TEST(a_task_that_retries_a_refusal_does_not_block_the_loop)
{
    bool is_over = false;
    pier_timer(loop, MS, set_flag, &is_over);
    await_ok(start(retry_refusals, &is_over));
}

static pier_status add_one(void *number, const pier_job *job)
{
    (void)job;
    ++*(int *)number;
    return PIER_BUSY;
}

static pier_op call_at_once(pier_loop *on, pier_cb *cb, void *user)
{
    cb(user, &(pier_result){PIER_EXISTS, .loop = on});
    return 1;
}

static pier_status await_each_form(pier_task *task, void *number)
{
    int local = 10;
    assert_status(PIER_AWAIT(task, pier_job_start, loop, add_one)->status, PIER_BUSY);
    assert_status(PIER_AWAIT(task, pier_job_start_with, loop, add_one, &local)->status, PIER_BUSY);
    assert_status(PIER_AWAIT(task, pier_task_start, loop, NULL, count, &local)->status, PIER_OK);
    assert_status(PIER_AWAIT(task, pier_post, loop)->status, PIER_OK);
    assert_status(PIER_AWAIT(task, call_at_once, loop)->status, PIER_EXISTS);
    assert_int_equal(local, 12);
    assert_int_equal(*(int *)number, 1);
    return PIER_AWAIT(task, pier_file_close,
                      PIER_AWAIT(task, pier_fs_temp_file, loop, path_of("."), "t")->file)
        ->status;
}

TEST(jobs_tasks_posts_and_closes_can_be_awaited)
{
    int number = 0;
    await_ok(start(await_each_form, &number));
}

static pier_status echo_datagrams(pier_task *task, void *udp)
{
    const pier_result *result = PIER_AWAIT(task, pier_udp_recv, udp, 8);
    result = PIER_AWAIT(task, pier_udp_send_batch, udp, result->datagrams, result->count);
    assert_status(result->status, PIER_OK);
    result = PIER_AWAIT(task, pier_fs_real_path, loop, path_of("."));
    return PIER_AWAIT(task, pier_fs_replace, loop, path_of("text"), result->text,
                      strlen(result->text), 0)
        ->status;
}

TEST(the_next_operation_may_borrow_datagrams_and_text)
{
    pier_udp *one, *other;
    pier_addr addr;
    assert_status(pier_udp_open(loop, "127.0.0.1", 0, NULL, &one), PIER_OK);
    assert_status(pier_udp_open(loop, "127.0.0.1", 0, NULL, &other), PIER_OK);
    assert_status(pier_udp_local_addr(other, &addr), PIER_OK);
    pier_op task = start(echo_datagrams, other);
    await_ok(pier_udp_send(one, "ping", 4, &addr, RECORD));
    char *reply = scratch(8);
    await_ok(pier_udp_read(one, reply, 7, RECORD));
    assert_string_equal(reply, "ping");
    await_ok(task);
    const char *path = await_ok(pier_fs_real_path(loop, path_of("."), RECORD))->text;
    expect_file("text", path, strlen(path));
}

TEST(a_background_task_and_what_it_awaits_do_not_keep_the_loop_running)
{
    pier_op task = start(sleep_for_ever, NULL);
    run_for(MS);
    assert_true(pier_loop_busy(loop));
    pier_background(loop, task, true);
    assert_status(pier_loop_run(loop), PIER_OK);
    assert_null(outcome_of(task));
}

static pier_status unwind(pier_task *task, void *stream)
{
    pier_task_own(task, stream);
    pier_task_shield(task, true);
    assert_status(PIER_AWAIT(task, pier_recv, stream)->status, PIER_CLOSED);
    assert_status(PIER_AWAIT(task, pier_write, stream, "x", 1)->status, PIER_CLOSED);
    return PIER_AWAIT(task, pier_close, stream)->status;
}

static pier_status free_own_loop(pier_task *task, void *unused)
{
    assert_status(PIER_AWAIT(task, pier_timer, loop, MS)->status, PIER_OK);
    pier_loop_free(pier_task_loop(task));
    return sleep_for_ever(task, unused);
}

TEST(freeing_the_loop_unwinds_every_task)
{
    pier_op shielded = start(unwind, connect_pair().server), freeing = start(free_own_loop, NULL);
    assert_status(pier_loop_run(loop), PIER_CLOSED);
    loop = NULL;
    assert_status(outcome_of(shielded)->result.status, PIER_OK);
    assert_status(outcome_of(freeing)->result.status, PIER_CLOSED);
}

static void assert_cannot_await(pier_task *task)
{
    uint64_t before = stats().operations;
    assert_status(PIER_AWAIT(task, pier_timer, loop, 0)->status, PIER_INVALID);
    assert_status(pier_task_wait_all(task)->status, PIER_INVALID);
    assert_status(pier_task_wait_first(task)->status, PIER_INVALID);
    assert_status(pier_task_cancel_children(task), PIER_INVALID);
    assert_false(pier_task_shield(task, true));
    assert_int_equal(stats().operations, before);
}

static pier_status misuse_other(pier_task *task, void *other)
{
    assert_cannot_await(other);
    assert_status(pier_loop_run(loop), PIER_INVALID);
    return PIER_RUN(pier_task_loop(task), pier_timer, loop, 0)->status;
}

static pier_status await_in_job(void *task, const pier_job *job)
{
    (void)job;
    return PIER_AWAIT((pier_task *)task, pier_timer, loop, 0)->status;
}

static pier_status publish(pier_task *task, void *place)
{
    *(pier_task **)place = task;
    return sleep_for_ever(task, NULL);
}

TEST(an_await_outside_its_task_is_invalid_and_starts_nothing)
{
    pier_task *task = NULL;
    pier_op id = start(publish, &task);
    pier_loop_step(loop, TEST_TIMEOUT);
    assert_non_null(task);
    assert_cannot_await(NULL);
    assert_cannot_await(task);
    await_status(start(misuse_other, task), PIER_INVALID);
    await_status(pier_job_start(loop, await_in_job, record, task), PIER_INVALID);
    pier_scope_close(pier_task_scope(task));
    await_status(id, PIER_CANCELLED);
}

static pier_status await_on(pier_task *task, void *other)
{
    return PIER_AWAIT_WITHIN(task, 0, pier_timer, other, MS)->status;
}

TEST(awaiting_an_operation_of_another_loop_is_invalid_and_harms_neither)
{
    pier_loop *other;
    assert_status(pier_loop_new(SAME_HOST_OPTS, &other), PIER_OK);
    pier_op same_id = pier_timer(loop, PIER_FOREVER, RECORD), task = start(await_on, other);
    RUN_UNTIL((pier_loop_step(other, 0), outcome_of(task)));
    assert_status(outcome_of(task)->result.status, PIER_INVALID);
    assert_null(outcome_of(same_id));
    pier_loop_free(other);
}

TEST(a_task_that_cannot_start_is_refused)
{
    int runs = 0;
    assert_status(pier_task_start(NULL, NULL, count, &runs, RECORD), PIER_INVALID);
    assert_status(pier_task_start(loop, NULL, NULL, &runs, RECORD), PIER_INVALID);
    assert_status(pier_task_start(loop, &(pier_task_opts){0}, count, &runs, RECORD), PIER_INVALID);
    assert_status(pier_task_start(loop, PIER_OPTS(pier_task_opts, .stack_size = PIER_MAX_STACK + 1),
                                  count, &runs, RECORD),
                  PIER_LIMIT);
    assert_status(pier_task_start_child(NULL, count, &runs), PIER_INVALID);
    assert_null(pier_task_loop(NULL));
    assert_null(pier_task_scope(NULL));
    assert_null(pier_task_own(NULL, NULL));
    for (size_t successes = 0; runs == 0; successes++) {
        replace_loop((pier_loop_opts){0});
        fail_allocations_after(successes);
        pier_op task = pier_task_start(loop, NULL, count, &runs, RECORD);
        if (allow_allocations())
            assert_status(task, PIER_NO_MEMORY);
        else
            await_ok(task);
    }
}

static pier_status write_and_sleep(pier_task *task, void *file)
{
    pier_buf *buf = pier_buf_copy(loop, "text", 4);
    pier_status status = PIER_AWAIT(task, pier_file_write_buf, file, buf, 0)->status;
    pier_buf_release(buf);
    if (status == PIER_OK)
        status = PIER_AWAIT(task, pier_timer, loop, 0)->status;
    if (status == PIER_OK)
        status = PIER_AWAIT(task, pier_task_start, loop, NULL, count, &(int){0})->status;
    return status == PIER_OK ? PIER_AWAIT(task, pier_timer, loop, 0)->status : status;
}

TEST(a_task_may_sleep_after_a_result_that_its_operation_still_has_to_release)
{
    await_ok(start(write_and_sleep, open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE)));
    assert_int_equal(stats().buffers, 0);
}

static pier_status outlast_the_deadline(pier_task *task, void *unused)
{
    (void)unused;
    pier_scope *scope = pier_task_scope(task);
    pier_scope_timeout(scope, 0);
    pier_status first = pier_task_wait_all(task)->status;
    pier_scope_timeout(scope, PIER_FOREVER);
    pier_status second = PIER_AWAIT(task, pier_timer, loop, 0)->status;
    pier_scope_cancel(scope);
    pier_status third = PIER_AWAIT(task, pier_timer, loop, 0)->status;
    return first == second && second == third ? first : PIER_INVALID;
}

TEST(a_task_that_has_seen_its_deadline_pass_stays_timed_out)
{
    await_status(start(outlast_the_deadline, NULL), PIER_TIMED_OUT);
}

static pier_status send_part(pier_task *task, void *argument)
{
    pier_stream *stream = pier_task_own(task, argument);
    const pier_result *result = PIER_AWAIT(task, pier_recv, stream);
    return result->status == PIER_OK ? PIER_IO_ERROR : result->status;
}

TEST(a_task_that_fails_resets_its_streams_but_the_end_of_input_is_no_failure)
{
    pair failing = connect_pair(), ending = connect_pair();
    send_text(failing.client, "x");
    await_status(start(send_part, failing.server), PIER_IO_ERROR);
    await_status(pier_recv(failing.client, RECORD), PIER_RESET);
    pier_shutdown(ending.client, RECORD);
    await_status(start(send_part, ending.server), PIER_END);
    await_status(pier_recv(ending.client, RECORD), PIER_END);
}

static pier_status listen_on_port(pier_task *task, void *port)
{
    pier_listener *listener;
    return pier_listen(pier_task_loop(task), "127.0.0.1", *(uint16_t *)port, NULL, &listener);
}

static pier_status claim_port_is_in_use(pier_task *task, void *unused)
{
    (void)unused;
    pier_task_timeout(task, 0);
    assert_status(pier_task_status(task), PIER_TIMED_OUT);
    pier_task_shield(task, true);
    assert_status(pier_task_status(task), PIER_OK);
    return PIER_ADDRESS_IN_USE;
}

TEST(the_result_of_a_task_has_the_os_error_of_its_own_synchronous_failure)
{
    uint16_t port = port_of(listen_on("127.0.0.1", NULL));
    int32_t error = await_status(start(listen_on_port, &port), PIER_ADDRESS_IN_USE)->os_error;
    assert_int_equal(error, pier_loop_os_error(loop));
    assert_true(error != 0 || os_sim_host());
    assert_int_equal(await_status(start(claim_port_is_in_use, NULL), PIER_ADDRESS_IN_USE)->os_error,
                     0);
}

/* Start functions of the application's own. */
static pier_op send_and_receive(pier_stream *stream, const void *data, size_t size, pier_cb *cb,
                                void *user)
{
    pier_op write = pier_write(stream, data, size, NULL, NULL);
    return write < 0 ? write : pier_recv(stream, cb, user);
}

static pier_op open_event(pier_scope **event, pier_cb *cb, void *user)
{
    pier_status status = pier_scope_open(loop, NULL, cb, user, event);
    return status == PIER_OK ? pier_scope_id(*event) : status;
}

static pier_status lend_results(pier_task *task, void *stream)
{
    const pier_result *result = PIER_AWAIT(task, pier_recv, stream);
    result = PIER_AWAIT(task, send_and_receive, stream, result->data, (size_t)result->bytes);
    result = PIER_AWAIT(task, pier_read_exactly, stream, pier_buf_data(result->buf), 3);
    return result->status;
}

TEST(a_read_or_a_start_function_of_the_application_may_borrow_the_last_result)
{
    pair ends = connect_pair();
    pier_op task = start(lend_results, ends.server);
    send_text(ends.client, "one");
    expect_text(ends.client, "one");
    send_text(ends.client, "two");
    run_for(5 * MS);
    assert_true(stats().buffers > 0);
    send_text(ends.client, "end");
    await_ok(task);
}

static pier_status await_event(pier_task *task, void *is_shielded)
{
    pier_scope *event;
    pier_task_shield(task, is_shielded);
    assert_status(PIER_AWAIT_WITHIN(task, 0, open_event, &event)->status, PIER_TIMED_OUT);
    return PIER_AWAIT(task, open_event, &event)->status;
}

TEST(a_timeout_a_cancel_or_a_freed_loop_ends_the_await_of_an_open_scope)
{
    pier_op plain = start(await_event, NULL), shielded = start(await_event, &plain);
    for (int i = 0; i < 10; i++)
        run_for(MS);
    pier_cancel(loop, plain);
    pier_cancel(loop, shielded);
    await_status(plain, PIER_CANCELLED);
    assert_null(outcome_of(shielded));
    free_loop();
    assert_status(outcome_of(shielded)->result.status, PIER_CLOSED);
}

static pier_status yield_for_ever(pier_task *task, void *unused)
{
    (void)unused;
    const pier_result *result;
    while ((result = PIER_AWAIT(task, pier_post, loop))->status == PIER_OK)
        continue;
    return result->status;
}

TEST(a_task_that_yields_with_posts_sees_its_deadline)
{
    await_status(pier_timeout(loop, start(yield_for_ever, NULL), MS), PIER_TIMED_OUT);
}

TEST(a_step_returns_after_a_task_has_begun)
{
    pier_task *task = NULL;
    start(publish, &task);
    assert_int_equal(pier_loop_step(loop, TEST_TIMEOUT), 1);
    assert_non_null(task);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_task_may_write_what_it_has_just_received),
        CASE(an_idle_task_holds_no_buffer_and_a_busy_one_allocates_nothing),
        CASE(the_function_runs_once_from_the_loop_even_if_the_task_is_cancelled_first),
        CASE(the_result_of_a_task_has_the_os_error_of_the_failed_await),
        CASE(a_cancel_or_a_deadline_fails_every_later_await_unless_it_is_shielded_or_a_close),
        CASE(a_cancel_during_a_shield_applies_after_it),
        CASE(the_timeout_of_an_await_is_its_own_and_a_passed_deadline_starts_nothing),
        CASE(a_task_that_retries_a_refusal_does_not_block_the_loop),
        CASE(jobs_tasks_posts_and_closes_can_be_awaited),
        CASE(the_next_operation_may_borrow_datagrams_and_text),
        CASE(a_background_task_and_what_it_awaits_do_not_keep_the_loop_running),
        CASE(freeing_the_loop_unwinds_every_task),
        CASE(an_await_outside_its_task_is_invalid_and_starts_nothing),
        CASE(awaiting_an_operation_of_another_loop_is_invalid_and_harms_neither),
        CASE(a_task_that_cannot_start_is_refused),
        CASE(a_task_may_sleep_after_a_result_that_its_operation_still_has_to_release),
        CASE(a_task_that_has_seen_its_deadline_pass_stays_timed_out),
        CASE(a_task_that_fails_resets_its_streams_but_the_end_of_input_is_no_failure),
        CASE(the_result_of_a_task_has_the_os_error_of_its_own_synchronous_failure),
        CASE(a_read_or_a_start_function_of_the_application_may_borrow_the_last_result),
        CASE(a_timeout_a_cancel_or_a_freed_loop_ends_the_await_of_an_open_scope),
        CASE(a_task_that_yields_with_posts_sees_its_deadline),
        CASE(a_step_returns_after_a_task_has_begun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
