/* Relaying one stream to another, and memory pairs. */
#include "fixture.h"

/* left -- first | second -- right */
typedef struct route {
    pier_stream *left, *first, *second, *right;
    pier_op relay;
} route;

static route relay_between(pair (*connect)(void), const pier_relay_opts *opts)
{
    pair near = connect();
    pair far = connect();
    return (route){near.client, near.server, far.client, far.server,
                   pier_relay(near.server, far.client, opts, RECORD)};
}

static pair (*const kinds[])(void) = {connect_narrow_pair, memory_pair};

TEST(each_direction_is_passed_on_whole_and_ends_by_itself)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        route way = relay_between(kinds[i], NULL);
        pier_write(way.left, patterned(3 * MIB), 3 * MIB, NULL, NULL);
        pier_write(way.right, patterned(MIB), MIB, NULL, NULL);
        pier_shutdown(way.left, NULL, NULL);
        assert_int_equal(expect_pattern_until(way.right, 0, PIER_END), 3 * MIB);
        assert_null(outcome_of(way.relay));

        pier_write(way.right, patterned(MIB + 5) + MIB, 5, NULL, NULL);
        pier_shutdown(way.right, NULL, NULL);
        assert_int_equal(expect_pattern_until(way.left, 0, PIER_END), MIB + 5);
        const pier_result *done = await_ok(way.relay);
        assert_int_equal(done->bytes, 3 * MIB);
        assert_int_equal(done->bytes_back, MIB + 5);
        assert_null(done->stream);
        assert_false(pier_loop_busy(loop));
    }
}

TEST(a_reader_that_stops_holds_the_sender_up_and_not_the_other_direction)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        route way = relay_between(kinds[i], NULL);
        size_t before = bytes_allocated();
        pier_op write = stall(way.left);
        run_for(100 * MS);
        assert_loop_sleeps();
        assert_null(outcome_of(write));
        assert_true(bytes_allocated() < before + MIB);
        send_text(way.right, "still here");
        expect_text(way.left, "still here");
    }
}

TEST(a_relay_that_is_cancelled_drops_nothing_and_another_can_take_over)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        route way = relay_between(kinds[i], NULL);
        pier_stream_set_cap(way.second, 1);
        stall(way.left);
        pier_shutdown(way.left, NULL, NULL);
        uint64_t seed = 1;
        uint64_t passed = 0;
        uint64_t got = 0;
        uint8_t *into = scratch(50000);
        for (int round = 0; round < 40; round++) {
            if (round % 2) {
                await_ok(pier_read_exactly(way.right, into, 50000, RECORD));
                assert_pattern(into, 50000, got);
                got += 50000;
            }
            for (uint32_t steps = random_below(&seed, 4); steps > 0; steps--)
                pier_loop_step(loop, 0);
            pier_cancel(loop, way.relay);
            passed += await_status(way.relay, PIER_CANCELLED)->bytes;
            way.relay = pier_relay(way.first, way.second, NULL, RECORD);
        }
        assert_int_equal(expect_pattern_until(way.right, got, PIER_END), STALLING_SIZE - got);
        pier_shutdown(way.right, NULL, NULL);
        assert_int_equal(passed + await_ok(way.relay)->bytes, STALLING_SIZE);
    }
}

TEST(what_was_read_ahead_behind_a_frame_is_passed_on_first)
{
    pair near = connect_pair();
    pair far = memory_pair();
    send_text(near.client, "CONNECT\r\nearly ");
    await_ok(pier_read_frame(near.server, PIER_FRAMING(PIER_FRAME_LINE), RECORD));
    pier_relay(near.server, far.client, NULL, NULL, NULL);
    send_text(near.client, "data");
    expect_text(far.server, "early data");
}

TEST(a_one_way_relay_reads_only_the_first_stream_and_may_keep_the_second_open)
{
    route way =
        relay_between(connect_pair, PIER_OPTS(pier_relay_opts,
                                              .flags = PIER_RELAY_ONE_WAY | PIER_RELAY_KEEP_OPEN));
    send_text(way.right, "unread");
    send_text(way.left, "one ");
    pier_shutdown(way.left, NULL, NULL);
    await_ok(way.relay);
    send_text(way.second, "two");
    expect_text(way.right, "one two");
    expect_text(way.second, "unread");

    pair ends = connect_pair();
    assert_status(pier_relay(ends.server, ends.server, NULL, RECORD), PIER_INVALID);
    pier_op echo = pier_relay(ends.server, ends.server,
                              PIER_OPTS(pier_relay_opts, .flags = PIER_RELAY_ONE_WAY), RECORD);
    pier_write(ends.client, patterned(MIB), MIB, NULL, NULL);
    pier_shutdown(ends.client, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.client, 0, PIER_END), MIB);
    await_ok(echo);
}

TEST(a_reset_ends_a_relay_names_its_stream_and_is_not_passed_on_as_an_end)
{
    route way = relay_between(connect_pair, NULL);
    pier_op read = pier_recv(way.left, RECORD);
    reset_stream(way.right);
    assert_ptr_equal(await_status(way.relay, PIER_RESET)->stream, way.second);
    run_for(20 * MS);
    assert_null(outcome_of(read));
}

TEST(the_reply_of_a_peer_that_has_stopped_listening_still_gets_through)
{
    route way = relay_between(memory_pair, NULL);
    pier_stream_set_rate(way.second, PIER_READS, 100000);
    pier_write(way.right, patterned(20000), 20000, NULL, NULL);
    await_ok(pier_drain(way.right, 0, RECORD));
    close_stream(way.right);
    send_text(way.left, "too late");
    const pier_result *done = await_status(way.relay, PIER_RESET);
    assert_ptr_equal(done->stream, way.second);
    assert_int_equal(done->bytes, 0);
    assert_int_equal(done->bytes_back, 20000);
}

TEST(a_relay_is_idle_only_when_neither_stream_moves)
{
    const pier_relay_opts *opts = PIER_OPTS(pier_relay_opts, .idle = PIER_SECOND);
    route way = relay_between(connect_narrow_pair, opts);
    pier_write(way.second, scratch(STALLING_SIZE), STALLING_SIZE, NULL, NULL);
    uint8_t *into = scratch(64 * KIB);
    for (pier_time until = os_clock() + 1500 * MS; os_clock() < until; run_for(40 * MS))
        await_ok(pier_read_exactly(way.right, into, 64 * KIB, RECORD));
    assert_null(outcome_of(way.relay));
    assert_null(await_status(way.relay, PIER_IDLE)->stream);
}

TEST(closing_either_stream_in_any_way_ends_a_relay_even_while_it_waits_for_the_other)
{
    for (int way_of_closing = 0; way_of_closing < 5; way_of_closing++) {
        replace_loop((pier_loop_opts){0});
        route way = relay_between(memory_pair, PIER_OPTS(pier_relay_opts, .idle = TEST_TIMEOUT,
                                                         .flags = PIER_RELAY_ONE_WAY));
        stall(way.left);
        pier_stream *closed = way_of_closing % 2 ? way.first : way.second;
        if (way_of_closing < 2)
            close_stream(closed);
        else if (way_of_closing < 4)
            assert_true(pier_flush_close(closed, NULL, NULL) > 0);
        else
            free_loop();
        await_status(way.relay, PIER_CLOSED);
    }
}

TEST(a_relay_refuses_streams_that_it_cannot_join)
{
    pair ends = memory_pair();
    pier_loop *other;
    pair strangers;
    pier_loop_new(SAME_HOST_OPTS, &other);
    pier_memory_pair(other, &strangers.client, &strangers.server);
    assert_status(pier_relay(ends.client, strangers.client, NULL, RECORD), PIER_INVALID);
    pier_loop_free(other);
    assert_status(pier_relay(ends.client, NULL, NULL, RECORD), PIER_INVALID);
    assert_status(
        pier_relay(ends.client, ends.server, PIER_OPTS(pier_relay_opts, .idle = -1), RECORD),
        PIER_INVALID);
    pier_close(ends.server, NULL, NULL);
    assert_status(pier_relay(ends.client, ends.server, NULL, RECORD), PIER_CLOSED);
    assert_int_equal(stats().operations, 0);
}

TEST(a_memory_pair_has_no_descriptor_and_holds_64_kib_each_way)
{
    size_t descriptors = os_count_descriptors();
    pair ends = memory_pair();
    assert_int_equal(os_count_descriptors(), descriptors);
    assert_true(pier_stream_native(ends.client) == PIER_NO_NATIVE);
    assert_status(pier_tcp_peer_addr(ends.client, &(pier_addr){0}), PIER_INVALID);
    assert_false(pier_is_terminal(ends.client));

    pier_op write = stall(ends.client);
    assert_int_equal(pier_stream_queued(ends.client), STALLING_SIZE - 64 * KIB);
    pier_cancel(loop, write);
    assert_int_equal(await_status(write, PIER_CANCELLED)->bytes, 64 * KIB);
    await_status(pier_timeout(loop, pier_recv(ends.client, RECORD), MS), PIER_TIMED_OUT);
    send_text(ends.server, "usable");
    expect_text(ends.client, "usable");
    close_stream(ends.client);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), 64 * KIB);
    await_status(pier_write(ends.server, "x", 1, RECORD), PIER_RESET);
}

TEST(a_memory_pair_carries_files_and_flushes_past_input_that_nobody_reads)
{
    make_file("file", patterned(MIB), MIB);
    pair ends = memory_pair();
    pier_op unread = stall(ends.server);
    pier_send_file(ends.client, open_file("file", PIER_FILE_READ), 0, MIB, NULL, NULL);
    pier_op flush = pier_flush_close(ends.client, RECORD);
    await_ok(unread);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), MIB);
    pier_shutdown(ends.server, NULL, NULL);
    await_ok(flush);
}

TEST(running_out_of_memory_at_any_point_is_a_status_and_leaks_nothing)
{
    size_t successes = 0;
    for (bool failed = true; failed; successes++) {
        replace_loop((pier_loop_opts){0});
        fail_allocations_after(successes);
        pair near;
        pair far;
        pier_memory_pair(loop, &near.client, &near.server);
        pier_memory_pair(loop, &far.client, &far.server);
        pier_stream_set_rate(near.server, PIER_BOTH, GIB);
        pier_op relay = pier_relay(near.server, far.client,
                                   PIER_OPTS(pier_relay_opts, .idle = TEST_TIMEOUT), RECORD);
        pier_write_frame(near.client, PIER_FRAMING(PIER_FRAME_VARINT), scratch(MIB), MIB, NULL,
                         NULL);
        pier_op read = pier_read_frame(far.server, PIER_FRAMING(PIER_FRAME_VARINT), RECORD);
        for (int step = 0; step < 100; step++)
            pier_loop_step(loop, 0);
        free_loop();
        failed = allow_allocations();
        assert_true(failed || (outcome_of(read) && outcome_of(read)->result.bytes == MIB));
        assert_true(relay < 0 || outcome_of(relay));
        forget_outcomes();
        assert_int_equal(bytes_allocated(), 0);
    }
    assert_true(successes > 15);
}

TEST(a_peer_that_dies_while_both_directions_are_held_up_does_not_hang_it)
{
    route way = relay_between(memory_pair, NULL);
    pier_op upload = stall(way.left);
    stall(way.right);
    run_for(20 * MS);
    close_stream(way.right);
    await_ok(upload);
    pier_read_exactly(way.left, scratch(STALLING_SIZE), STALLING_SIZE, RECORD);
    assert_ptr_equal(await_status(way.relay, PIER_RESET)->stream, way.second);
}

TEST(without_memory_for_a_write_it_ends_and_leaves_no_hole)
{
    pair near = memory_pair();
    pair far = memory_pair();
    send_text(near.client, "request");
    pier_op relay = pier_relay(near.server, far.client, NULL, RECORD);
    fail_allocations_after(0);
    pier_buf *retained[32];
    size_t count = 0;
    for (size_t size = 128; size <= 512; size *= 2) {
        while (count < COUNT_OF(retained) && (retained[count] = pier_buf_new(loop, size)))
            count++;
    }
    assert_ptr_equal(await_status(relay, PIER_NO_MEMORY)->stream, far.client);
    allow_allocations();
    while (count > 0)
        pier_buf_release(retained[--count]);
    await_status(pier_write(far.client, "next", 4, RECORD), PIER_ABORTED);
}

TEST(a_relay_that_has_carried_bulk_holds_no_buffer_once_it_is_silent)
{
    route way = relay_between(memory_pair, NULL);
    pier_write(way.left, patterned(MIB), MIB, NULL, NULL);
    assert_pattern(await_ok(pier_read_exactly(way.right, scratch(MIB), MIB, RECORD))->data, MIB, 0);
    RUN_UNTIL(stats().buffers == 0);
    send_text(way.left, "more");
    expect_text(way.right, "more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_direction_is_passed_on_whole_and_ends_by_itself),
        CASE(a_reader_that_stops_holds_the_sender_up_and_not_the_other_direction),
        CASE(a_relay_that_is_cancelled_drops_nothing_and_another_can_take_over),
        CASE(what_was_read_ahead_behind_a_frame_is_passed_on_first),
        CASE(a_one_way_relay_reads_only_the_first_stream_and_may_keep_the_second_open),
        CASE(a_reset_ends_a_relay_names_its_stream_and_is_not_passed_on_as_an_end),
        CASE(the_reply_of_a_peer_that_has_stopped_listening_still_gets_through),
        CASE(a_relay_is_idle_only_when_neither_stream_moves),
        CASE(closing_either_stream_in_any_way_ends_a_relay_even_while_it_waits_for_the_other),
        CASE(a_relay_refuses_streams_that_it_cannot_join),
        CASE(a_memory_pair_has_no_descriptor_and_holds_64_kib_each_way),
        CASE(a_memory_pair_carries_files_and_flushes_past_input_that_nobody_reads),
        CASE(running_out_of_memory_at_any_point_is_a_status_and_leaks_nothing),
        CASE(a_peer_that_dies_while_both_directions_are_held_up_does_not_hang_it),
        CASE(without_memory_for_a_write_it_ends_and_leaves_no_hole),
        CASE(a_relay_that_has_carried_bulk_holds_no_buffer_once_it_is_silent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
