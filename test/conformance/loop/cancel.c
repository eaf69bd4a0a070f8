/* Cancelling, and deadlines. */
#include "fixture.h"

TEST(a_cancelled_or_late_read_leaves_the_stream_usable)
{
    pair ends = connect_pair();
    pier_op cancelled = pier_read(ends.server, scratch(10), 10, RECORD);
    pier_loop_step(loop, 0);
    pier_cancel(loop, cancelled);
    assert_int_equal(await_status(cancelled, PIER_CANCELLED)->os_error, 0);

    pier_time start = os_clock();
    await_status(pier_timeout(loop, pier_recv(ends.server, RECORD), 20 * MS), PIER_TIMED_OUT);
    assert_true(os_clock() - start >= 20 * MS);
    send_text(ends.client, "usable");
    expect_text(ends.server, "usable");
}

TEST(a_read_behind_another_is_cancelled_without_waiting_for_it)
{
    pair ends = connect_pair();
    pier_op first = pier_recv(ends.server, RECORD);
    await_status(pier_timeout(loop, pier_recv(ends.server, RECORD), MS), PIER_TIMED_OUT);
    assert_null(outcome_of(first));
    send_text(ends.client, "x");
    await_ok(first);
}

TEST(input_that_came_in_time_beats_a_deadline_that_the_loop_sees_late)
{
    enum { READERS = 200 };
    pair ends[READERS];
    for (size_t i = 0; i < READERS; i++) {
        ends[i] = connect_pair();
        send_text(ends[i].client, "in time");
    }
    pier_op receives[READERS];
    for (size_t i = 0; i < READERS; i++)
        receives[i] = pier_timeout(loop, pier_recv(ends[i].server, RECORD), MS);
    os_sleep(20 * MS);
    for (size_t i = 0; i < READERS; i++)
        await_ok(receives[i]);
}

TEST(a_deadline_can_be_moved_and_cleared)
{
    pair ends = connect_pair();
    pier_op receive = pier_timeout(loop, pier_recv(ends.server, RECORD), 0);
    pier_timeout(loop, receive, 3600 * PIER_SECOND);
    run_for(10 * MS);
    pier_timeout(loop, receive, 0);
    pier_deadline(loop, receive, PIER_FOREVER);
    run_for(10 * MS);
    assert_null(outcome_of(receive));
    await_status(pier_deadline(loop, receive, pier_now(loop) + MS), PIER_TIMED_OUT);
}

TEST(a_deadline_ends_with_its_operation)
{
    pair ends = connect_pair();
    pier_op write = pier_write(ends.client, "x", 1, RECORD);
    pier_timeout(loop, pier_drain(ends.server, 0, RECORD), 0);
    await_ok(write);
    pier_op successor = pier_timer(loop, PIER_FOREVER, RECORD); /* in a slot that had a deadline */
    pier_op other_successor = pier_timer(loop, PIER_FOREVER, RECORD);
    run_for(10 * MS);
    assert_null(outcome_of(successor));
    assert_null(outcome_of(other_successor));
}

TEST(the_first_reason_to_end_an_operation_is_the_one_reported)
{
    pair ends = connect_pair();
    pier_op receive = pier_recv(ends.server, RECORD);
    pier_cancel(loop, receive);
    pier_cancel(loop, receive);
    pier_timeout(loop, receive, 0);
    close_stream(ends.server);
    await_status(receive, PIER_CANCELLED);
}

TEST(reads_that_are_cancelled_at_random_lose_no_byte)
{
    const size_t size = 2 * MIB;
    pair ends = connect_pair();
    const uint8_t *data = patterned(size);
    uint8_t *into = scratch(8 * KIB);
    uint64_t seed = 3;
    size_t interrupted = 0;

    for (size_t sent = 0, received = 0; received < size;) {
        size_t room = 1 + random_below(&seed, 8 * KIB);
        uint32_t way = random_below(&seed, 3);
        pier_op read = way == 0   ? pier_read(ends.server, into, room, RECORD)
                       : way == 1 ? pier_read_exactly(ends.server, into, room, RECORD)
                                  : pier_recv(ends.server, RECORD);
        size_t more = random_below(&seed, 2) ? random_below(&seed, 4 * KIB) : 0;
        more = more < size - sent ? more : size - sent;
        pier_write(ends.client, data + sent, more, NULL, NULL);
        sent += more;
        interrupt_at_random(read, &seed);

        const pier_result *result = await(read);
        assert_pattern(result->data, (size_t)result->bytes, received);
        received += (size_t)result->bytes;
        interrupted += result->status == PIER_CANCELLED || result->status == PIER_TIMED_OUT;
    }
    assert_true(interrupted > 100);
}

TEST(a_stale_negative_or_truncated_id_hits_nothing)
{
    pier_op stale = pier_timer(loop, 0, RECORD);
    await_ok(stale);
    pier_op live = pier_timer(loop, PIER_FOREVER, RECORD);
    assert_true((int32_t)live > 0);
    assert_int_equal((int32_t)live, (int32_t)stale); /* the slot was reused */

    const pier_op harmless[] = {stale,          (int32_t)live, live + 1, 0,
                                PIER_NO_MEMORY, INT64_MAX,     INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        pier_cancel(loop, harmless[i]);
        assert_true(pier_timeout(loop, harmless[i], 0) == harmless[i]);
        assert_true(pier_background(loop, harmless[i], true) == harmless[i]);
        assert_false(pier_timer_move(loop, harmless[i], 0));
    }
    assert_true(pier_loop_busy(loop));
    run_for(5 * MS);
    assert_null(outcome_of(live));
}

static void cancel_both(void *user, const pier_result *result)
{
    const pier_op *timers = user;
    pier_cancel(loop, timers[0]);
    pier_cancel(loop, timers[1]);
    record(NULL, result);
}

TEST(a_timer_cancelled_in_the_turn_it_is_due_calls_back_once)
{
    pier_op *timers = scratch(2 * sizeof *timers);
    timers[0] = pier_timer_at(loop, 1, cancel_both, timers);
    timers[1] = pier_timer_at(loop, 1, cancel_both, timers);
    pier_op bystander = pier_timer_at(loop, 1, RECORD);
    assert_before(timers[0], timers[1]);
    await_ok(bystander);
    assert_false(pier_loop_busy(loop));
}

TEST(a_late_write_ends_the_write_side_and_the_peer_sees_no_hole)
{
    pair ends = connect_narrow_pair();
    pier_op late = pier_timeout(loop, stall(ends.client), 20 * MS);
    pier_op behind = pier_write(ends.client, "hole", 4, RECORD);
    pier_op drain = pier_drain(ends.client, 0, RECORD);

    uint64_t sent = await_status(late, PIER_TIMED_OUT)->bytes;
    assert_int_equal(await_status(behind, PIER_ABORTED)->bytes, 0);
    assert_before(late, behind);
    await_status(drain, PIER_ABORTED);
    await_status(pier_write(ends.client, "hole", 4, RECORD), PIER_ABORTED);
    await_status(pier_shutdown(ends.client, RECORD), PIER_ABORTED);

    close_stream(ends.client);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), sent);
}

TEST(the_writes_ahead_of_a_cancelled_one_go_on)
{
    pair ends = connect_narrow_pair();
    pier_op ahead = stall(ends.client);
    pier_op cancelled = pier_write(ends.client, "never", 5, RECORD);
    pier_op behind = pier_write(ends.client, "hole", 4, RECORD);
    pier_cancel(loop, cancelled);
    await_status(cancelled, PIER_CANCELLED);
    await_status(behind, PIER_ABORTED);
    assert_before(cancelled, behind);

    uint8_t *into = scratch(STALLING_SIZE);
    await_ok(pier_read_exactly(ends.server, into, STALLING_SIZE, RECORD));
    await_ok(ahead);
    send_text(ends.server, "reading goes on");
    expect_text(ends.client, "reading goes on");
    close_stream(ends.client);
    await_status(pier_recv(ends.server, RECORD), PIER_END);
}

/* The socket's buffer is full, and pier passes the rest of one write to the OS together with the
 * next write. */
TEST(a_write_goes_on_even_if_a_cancelled_one_was_in_the_same_call)
{
    enum { SIZE = 4000, WRITES = STALLING_SIZE / SIZE };
    pair ends = connect_narrow_pair();
    const uint8_t *data = patterned(STALLING_SIZE);
    pier_op *writes = scratch(WRITES * sizeof *writes);
    for (size_t i = 0; i < WRITES; i++)
        writes[i] = pier_write(ends.client, data + i * SIZE, SIZE, RECORD);
    for (uint64_t turns = 0; turns != stats().turns; pier_loop_step(loop, 50 * MS))
        turns = stats().turns;
    size_t first = 0;
    while (outcome_of(writes[first]))
        first++;

    /* Choose a write beyond those that a layer may have encoded, because those count as sent. */
    size_t cancelled = first + 50;
    pier_cancel(loop, writes[cancelled]);
    assert_int_equal(await_status(writes[cancelled], PIER_CANCELLED)->bytes, 0);
    await_status(writes[cancelled + 1], PIER_ABORTED);
    await_ok(pier_read_exactly(ends.server, scratch(STALLING_SIZE), cancelled * SIZE, RECORD));
    for (size_t i = 0; i < cancelled; i++)
        await_ok(writes[i]);
    close_stream(ends.client);
    await_status(pier_recv(ends.server, RECORD), PIER_END);
}

TEST(writes_that_are_cancelled_at_random_leave_the_peer_exactly_what_was_counted)
{
    enum { WRITES = 40 };
    const uint8_t *data = patterned((size_t)WRITES * 64 * KIB);
    uint64_t seed = 7;
    for (int round = 0; round < 40; round++) {
        pair ends = connect_narrow_pair();
        pier_op writes[WRITES];
        for (size_t i = 0, offset = 0, size; i < WRITES; i++, offset += size) {
            size = random_below(&seed, 64 * KIB);
            writes[i] = pier_write(ends.client, data + offset, size, RECORD);
        }
        interrupt_at_random(writes[random_below(&seed, WRITES)], &seed);
        run_for(MS);
        pier_close(ends.client, NULL, NULL);

        uint64_t counted = 0;
        for (size_t i = 0, failures = 0; i < WRITES; i++) {
            const pier_result *result = await(writes[i]);
            assert_true(failures == 0 || (result->status != PIER_OK && result->bytes == 0));
            failures += result->status != PIER_OK;
            counted += result->bytes;
        }
        assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), counted);
    }
}

TEST(a_late_drain_does_not_harm_the_writes)
{
    pair ends = connect_narrow_pair();
    pier_op write = stall(ends.client);
    await_status(pier_timeout(loop, pier_drain(ends.client, 0, RECORD), MS), PIER_TIMED_OUT);
    pier_shutdown(ends.client, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), STALLING_SIZE);
    await_ok(write);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_cancelled_or_late_read_leaves_the_stream_usable),
        CASE(a_read_behind_another_is_cancelled_without_waiting_for_it),
        CASE(input_that_came_in_time_beats_a_deadline_that_the_loop_sees_late),
        CASE(a_deadline_can_be_moved_and_cleared),
        CASE(a_deadline_ends_with_its_operation),
        CASE(the_first_reason_to_end_an_operation_is_the_one_reported),
        CASE(reads_that_are_cancelled_at_random_lose_no_byte),
        CASE(a_stale_negative_or_truncated_id_hits_nothing),
        CASE(a_timer_cancelled_in_the_turn_it_is_due_calls_back_once),
        CASE(a_late_write_ends_the_write_side_and_the_peer_sees_no_hole),
        CASE(the_writes_ahead_of_a_cancelled_one_go_on),
        CASE(a_write_goes_on_even_if_a_cancelled_one_was_in_the_same_call),
        CASE(writes_that_are_cancelled_at_random_leave_the_peer_exactly_what_was_counted),
        CASE(a_late_drain_does_not_harm_the_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
