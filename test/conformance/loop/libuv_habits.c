/* What happens to a program that keeps its habits from libuv. docs/from-libuv.md warns of each. */
#include "children.h"
#include "files.h"
#include "network.h"

#include <stdatomic.h>

static void count_call(void *calls, const pier_result *result)
{
    (void)result;
    ++*(int *)calls;
}

static void run_to_the_end(void)
{
    assert_status(pier_loop_run(loop), PIER_OK);
}

TEST(a_write_that_is_followed_by_a_close_sends_nothing)
{
    pair ends = connect_pair();
    pier_op write = pier_write(ends.client, "lost", 4, RECORD);
    pier_close(ends.client, NULL, NULL);
    assert_int_equal(await_status(write, PIER_CLOSED)->bytes, 0);
    await_status(pier_recv(ends.server, RECORD), PIER_END);

    ends = connect_pair();
    pier_write(ends.client, "kept", 4, NULL, NULL);
    pier_flush_close(ends.client, NULL, NULL);
    expect_text(ends.server, "kept");
}

static pier_status note_run(void *has_run, const pier_job *job)
{
    (void)job;
    *(atomic_bool *)has_run = true;
    return PIER_OK;
}

TEST(no_job_write_or_file_call_begins_before_the_loop_runs)
{
    static atomic_bool has_run;
    pair ends = connect_pair();
    make_text("file", "text");
    uint64_t sends = stats().sends;
    pier_job_start(loop, note_run, NULL, &has_run);
    pier_write(ends.client, "late", 4, NULL, NULL);
    pier_op removal = pier_fs_unlink(loop, path_of("file"), RECORD);
    os_sleep(20 * MS);
    assert_false(has_run);
    assert_int_equal(stats().sends, sends);
    assert_true(os_remove(path_of("file")));
    run_to_the_end();
    assert_true(has_run);
    expect_text(ends.server, "late");
    await_status(removal, PIER_NOT_FOUND);
}

TEST(a_write_with_a_deadline_that_passes_ends_the_write_side)
{
    pair ends = connect_narrow_pair();
    await_status(pier_timeout(loop, stall(ends.client), 0), PIER_TIMED_OUT);
    await_status(pier_write(ends.client, "next", 4, RECORD), PIER_ABORTED);
}

TEST(a_write_past_the_cap_has_no_callback_and_leaves_a_gap)
{
    int calls = 0;
    pair ends = connect_pair();
    assert_status(pier_stream_set_cap(ends.client, 4), PIER_OK);
    assert_true(pier_write(ends.client, "12", 2, NULL, NULL) > 0);
    assert_int_equal(pier_write(ends.client, "345", 3, count_call, &calls), PIER_QUEUE_FULL);
    assert_true(pier_write(ends.client, "6", 1, NULL, NULL) > 0);
    expect_text(ends.server, "126");
    assert_int_equal(calls, 0);
}

TEST(open_handles_do_not_keep_the_loop_running)
{
    pier_trap *trap;
    assert_status(pier_trap_open(loop, (int[]){PIER_SIGNAL_INTERRUPT}, 1, &trap), PIER_OK);
    listen_on("127.0.0.1", NULL);
    await_ok(pier_watch_open(loop, path_of("."), NULL, RECORD));
    child running = start_child(WORDS(child_program, "copy"), SPAWN_OPTS(.input = PIPED));
    assert_false(pier_loop_busy(loop));
    run_to_the_end();
    close_stream(running.input);
    expect_exit(running.process, 0, 0);
}

TEST(a_read_has_one_callback_however_much_arrives)
{
    int calls = 0;
    pair ends = connect_pair();
    pier_recv(ends.server, count_call, &calls);
    send_text(ends.client, "1");
    run_to_the_end();
    send_text(ends.client, "2");
    run_to_the_end();
    assert_int_equal(calls, 1);
    expect_text(ends.server, "2");
}

TEST(a_callback_runs_after_a_cancel_a_close_and_the_freeing_of_the_loop)
{
    pier_op timer = pier_timer(loop, PIER_FOREVER, RECORD);
    pier_cancel(loop, timer);
    assert_null(outcome_of(timer));
    await_status(timer, PIER_CANCELLED);

    pair ends = connect_pair();
    pier_op read = pier_recv(ends.server, RECORD);
    pier_close(ends.server, NULL, NULL);
    await_status(read, PIER_CLOSED);

    int calls = 0;
    pier_timer(loop, PIER_FOREVER, count_call, &calls);
    free_loop();
    assert_int_equal(calls, 1);
}

TEST(two_timers_or_two_posts_with_one_callback_are_two_calls)
{
    int calls = 0;
    for (int i = 0; i < 2; i++) {
        pier_timer(loop, 0, count_call, &calls);
        pier_post(loop, count_call, &calls);
    }
    run_to_the_end();
    assert_int_equal(calls, 4);
}

TEST(a_delay_of_five_thousand_is_shorter_than_a_millisecond)
{
    pier_op bare = pier_timer(loop, 5000, RECORD);
    pier_op millisecond = pier_timer(loop, PIER_MILLISECOND, RECORD);
    assert_before(bare, millisecond);
}

TEST(the_next_operation_does_not_inherit_the_background_mark)
{
    pair ends = connect_pair();
    pier_op first = pier_background(loop, pier_recv(ends.server, RECORD), true);
    assert_false(pier_loop_busy(loop));
    send_text(ends.client, "1");
    await_ok(first);
    pier_recv(ends.server, RECORD);
    assert_true(pier_loop_busy(loop));
}

TEST(a_step_waits_though_nothing_is_pending_and_returns_no_sign_of_pending_work)
{
    pier_time before = pier_now(loop);
    assert_int_equal(pier_loop_step(loop, 5 * MS), 0);
    assert_true(pier_now(loop) - before >= 5 * MS);
    pier_timer(loop, PIER_FOREVER, NULL, NULL);
    assert_int_equal(pier_loop_step(loop, 0), 0);
}

TEST(a_file_has_no_position_and_its_end_is_a_status)
{
    pier_file *file = open_file("file", PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_CREATE);
    await_ok(pier_file_write(file, "first", 5, 0, RECORD));
    await_ok(pier_file_write(file, "2", 1, 0, RECORD));
    assert_int_equal(pier_file_write(file, "3", 1, (uint64_t)-1, NULL, NULL), PIER_LIMIT);
    expect_contents_of(file, "2irst");
    await_status(pier_file_read(file, scratch(1), 1, 5, RECORD), PIER_END);
}

TEST(a_mode_of_zero_is_the_default_mode)
{
    await_ok(pier_fs_mkdir(loop, path_of("directory"), 0, 0, RECORD));
    assert_int_equal(stat_of("directory")->mode & 0700, 0700);
}

TEST(a_trap_swallows_its_signal_after_its_wait_is_cancelled)
{
    pier_trap *trap;
    os_count_interrupts(true);
    assert_status(pier_trap_open(loop, (int[]){PIER_SIGNAL_INTERRUPT}, 1, &trap), PIER_OK);
    pier_op wait = pier_trap_wait(trap, RECORD);
    pier_cancel(loop, wait);
    await_status(wait, PIER_CANCELLED);
    os_raise(PIER_SIGNAL_INTERRUPT);
    await_ok(pier_trap_wait(trap, RECORD));
    assert_int_equal(os_interrupts_counted(), 0);
    free_loop();
    os_count_interrupts(false);
}

TEST(a_child_outlives_the_deadline_of_a_wait_and_the_close_of_its_handle)
{
    child made =
        start_child(WORDS(child_program, "copy"), SPAWN_OPTS(.input = PIPED, .output = PIPED));
    await_status(pier_timeout(loop, pier_process_wait(made.process, RECORD), 0), PIER_TIMED_OUT);
    pier_op wait = pier_process_wait(made.process, RECORD);
    close_process(made.process);
    const pier_result *result = await_status(wait, PIER_CLOSED);
    assert_int_equal(result->exit_code, -1);
    send_text(made.input, "alive");
    close_stream(made.input);
    assert_string_equal(read_all(made.output).data, "alive");
}

TEST(a_killed_child_has_an_exit_code_and_can_be_killed_again)
{
    child made = start_child(WORDS(child_program, "copy"), SPAWN_OPTS(.input = PIPED));
    assert_status(pier_process_kill(made.process, PIER_SIGNAL_KILL), PIER_OK);
    assert_int_equal(await_ok(pier_process_wait(made.process, RECORD))->exit_code, 137);
    assert_status(pier_process_kill(made.process, PIER_SIGNAL_KILL), PIER_OK);
}

TEST(a_child_inherits_the_output_and_the_variables_that_the_options_leave_out)
{
    pier_native writer;
    pier_stream *reader = reader_of_new_pipe(&writer);
    os_set_variable("PIER_TEST_SECRET", "1");
    os_replace_standard(PIER_STDOUT, writer);
    const pier_result *spawned =
        await(pier_spawn(loop, WORDS(child_program, "environment"),
                         SPAWN_OPTS(.environment = WORDS("PIER_TEST_ONLY=1")), RECORD));
    os_restore_standard(PIER_STDOUT);
    os_set_variable("PIER_TEST_SECRET", NULL);
    pier_native_close(loop, writer);
    assert_status(spawned->status, PIER_OK);
    pier_bytes printed = read_all(reader);
    bool is_inherited = false;
    for (size_t i = 0; i < printed.size; i++)
        is_inherited |= strncmp((const char *)printed.data + i, "PIER_TEST_SECRET=1", 18) == 0;
    assert_true(is_inherited);
    expect_exit(spawned->process, 0, 0);
}

TEST(an_address_has_its_port_in_host_order_and_in_its_text_and_is_never_mapped)
{
    const pier_addr *addr = addr_of("::ffff:127.0.0.1", 80);
    assert_int_equal(addr->port, 80);
    assert_string_equal(pier_addr_format(addr, scratch(PIER_ADDR_TEXT_SIZE)), "127.0.0.1:80");
}

static int warm_up(void **state)
{
    return warm_up_network(state) || warm_up_children(state);
}

int main(int count, char **arguments)
{
    (void)count;
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        CASE(a_write_that_is_followed_by_a_close_sends_nothing),
        CASE(no_job_write_or_file_call_begins_before_the_loop_runs),
        CASE(a_write_with_a_deadline_that_passes_ends_the_write_side),
        CASE(a_write_past_the_cap_has_no_callback_and_leaves_a_gap),
        CASE(open_handles_do_not_keep_the_loop_running),
        CASE(a_read_has_one_callback_however_much_arrives),
        CASE(a_callback_runs_after_a_cancel_a_close_and_the_freeing_of_the_loop),
        CASE(two_timers_or_two_posts_with_one_callback_are_two_calls),
        CASE(a_delay_of_five_thousand_is_shorter_than_a_millisecond),
        CASE(the_next_operation_does_not_inherit_the_background_mark),
        CASE(a_step_waits_though_nothing_is_pending_and_returns_no_sign_of_pending_work),
        CASE(a_file_has_no_position_and_its_end_is_a_status),
        CASE(a_mode_of_zero_is_the_default_mode),
        CASE(a_trap_swallows_its_signal_after_its_wait_is_cancelled),
        CASE(a_child_outlives_the_deadline_of_a_wait_and_the_close_of_its_handle),
        CASE(a_killed_child_has_an_exit_code_and_can_be_killed_again),
        CASE(a_child_inherits_the_output_and_the_variables_that_the_options_leave_out),
        CASE(an_address_has_its_port_in_host_order_and_in_its_text_and_is_never_mapped),
    };
    return cmocka_run_group_tests_name("libuv_habits", tests, warm_up, NULL);
}
