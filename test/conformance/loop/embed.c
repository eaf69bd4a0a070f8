/* Embedding: another event loop drives pier's loop, and steps it only when its waitable is
 * ready. */
#include "foreign.h"

static pier_native waitable;
static size_t steps;

static void embed(void)
{
    assert_status(pier_loop_waitable(loop, &waitable), PIER_OK);
    steps = 0;
}

static const pier_result *drive(pier_op op)
{
    assert_true(op > 0);
    for (; !outcome_of(op); steps++) {
        assert_true(foreign_wait(waitable, TEST_TIMEOUT));
        assert_true(pier_loop_step(loop, 0) >= 0);
    }
    return &outcome_of(op)->result;
}

static void assert_falls_quiet(void)
{
    for (int i = 0; foreign_wait(waitable, 50 * MS); i++) {
        assert_true(i < 8);
        pier_loop_step(loop, 0);
    }
}

TEST(an_idle_loop_is_not_ready_and_has_one_waitable)
{
    pier_recv(connect_pair().server, RECORD);
    pier_timer(loop, TEST_TIMEOUT, RECORD);
    embed();
    assert_falls_quiet();
    pier_native again;
    assert_status(pier_loop_waitable(loop, &again), PIER_OK);
    assert_int_equal(again, waitable);
}

TEST(a_timer_makes_it_ready_on_time_and_in_few_steps)
{
    embed();
    pier_timer(loop, TEST_TIMEOUT, RECORD);
    assert_falls_quiet();
    pier_time start = os_clock();
    assert_status(drive(pier_timer(loop, 150 * MS, RECORD))->status, PIER_OK);
    assert_in_range(os_clock() - start, 150 * MS, TEST_TIMEOUT / 2);
    assert_in_range(steps, 1, 12);
}

TEST(bytes_from_outside_make_it_ready_until_it_has_stepped)
{
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    embed();
    pier_op accept = pier_accept(listener, RECORD);
    assert_falls_quiet();
    pier_native client = foreign_client(port_of(listener));
    pier_stream *server = drive(accept)->stream;
    for (int round = 0; round < 3; round++) {
        pier_op receive = pier_recv(server, RECORD);
        assert_falls_quiet();
        foreign_send(client, "ping");
        assert_true(foreign_wait(waitable, TEST_TIMEOUT) && foreign_wait(waitable, 0));
        assert_int_equal(drive(receive)->bytes, 4);
        assert_status(drive(pier_write(server, "pong", 4, RECORD))->status, PIER_OK);
        foreign_expect(client, "pong");
    }
}

TEST(whatever_is_done_between_steps_makes_it_ready)
{
    pair ends = connect_pair();
    embed();
    pier_op receives[3];
    for (size_t i = 0; i < COUNT_OF(receives); i++)
        receives[i] = pier_recv(ends.server, RECORD);
    assert_falls_quiet();
    pier_cancel(loop, receives[0]);
    assert_status(drive(receives[0])->status, PIER_CANCELLED);
    assert_falls_quiet();
    assert_status(drive(pier_timeout(loop, receives[1], 10 * MS))->status, PIER_TIMED_OUT);
    assert_falls_quiet();
    pier_write(ends.client, "x", 1, NULL, NULL);
    assert_status(drive(receives[2])->status, PIER_OK);
    assert_falls_quiet();
    assert_status(drive(pier_fs_stat(loop, path_of(""), RECORD))->status, PIER_OK);
    assert_falls_quiet();
    pier_op *closed = new_tag();
    pier_close(ends.client, record_tagged, closed);
    assert_status(drive(*closed)->status, PIER_OK);
}

TEST(a_socket_that_is_first_waited_for_between_steps_makes_it_ready)
{
    pier_native listener = foreign_listener();
    embed();
    assert_falls_quiet();
    pier_op poll = pier_poll(loop, listener, PIER_READABLE, RECORD);
    foreign_client(foreign_port(listener));
    assert_int_equal(drive(poll)->events, PIER_READABLE);
}

static void post_later(void *tag)
{
    os_sleep(20 * MS);
    pier_post(loop, record_tagged, tag);
}

TEST(a_post_from_another_thread_makes_it_ready)
{
    embed();
    for (int round = 0; round < 3; round++) {
        assert_falls_quiet();
        pier_op *posted = new_tag();
        os_thread *thread = os_thread_start(post_later, posted);
        drive(*posted);
        os_thread_join(thread);
    }
}

TEST(a_large_transfer_needs_no_other_help)
{
    pair ends = connect_narrow_pair();
    embed();
    void *into = scratch(STALLING_SIZE);
    pier_write(ends.client, patterned(STALLING_SIZE), STALLING_SIZE, NULL, NULL);
    assert_status(drive(pier_read_exactly(ends.server, into, STALLING_SIZE, RECORD))->status,
                  PIER_OK);
    assert_pattern(into, STALLING_SIZE, 0);
    assert_falls_quiet();
}

TEST(an_embedded_loop_can_still_be_run_and_freed)
{
    pier_op receive = pier_recv(connect_pair().server, RECORD);
    embed();
    assert_falls_quiet();
    assert_loop_sleeps();
    assert_falls_quiet();
    free_loop();
    await_status(receive, PIER_CLOSED);
    assert_status(pier_loop_waitable(NULL, &waitable), PIER_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOREIGN_CASE(an_idle_loop_is_not_ready_and_has_one_waitable),
        FOREIGN_CASE(a_timer_makes_it_ready_on_time_and_in_few_steps),
        FOREIGN_CASE(bytes_from_outside_make_it_ready_until_it_has_stepped),
        FOREIGN_CASE(whatever_is_done_between_steps_makes_it_ready),
        FOREIGN_CASE(a_socket_that_is_first_waited_for_between_steps_makes_it_ready),
        FOREIGN_CASE(a_post_from_another_thread_makes_it_ready),
        FOREIGN_CASE(a_large_transfer_needs_no_other_help),
        FOREIGN_CASE(an_embedded_loop_can_still_be_run_and_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
