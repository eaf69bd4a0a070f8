/* Writing to a stream. */
#include "fixture.h"

static pier_op write_in_some_way(pier_stream *stream, const uint8_t *data, size_t size,
                                 uint32_t way)
{
    if (way == 0)
        return pier_write(stream, data, size, RECORD);
    if (way == 1)
        return pier_write_copy(stream, data, size, RECORD);
    if (way == 2) {
        pier_bytes pieces[] = {{data, size / 3}, {NULL, 0}, {data + size / 3, size - size / 3}};
        return pier_writev(stream, pieces, COUNT_OF(pieces), RECORD);
    }
    pier_buf *buf = pier_buf_new(loop, size);
    memcpy(pier_buf_data(buf), data, size);
    pier_op write = pier_write_buf(stream, buf, RECORD);
    pier_buf_release(buf);
    return write;
}

TEST(writes_of_every_kind_and_size_arrive_whole_and_in_order)
{
    enum { WRITES = 2000 };
    pair ends = connect_narrow_pair();
    const uint8_t *data = patterned(32 * MIB);
    pier_op writes[WRITES];
    size_t sizes[WRITES];
    size_t total = 0;
    uint64_t seed = 2;
    for (size_t i = 0; i < WRITES; total += sizes[i++]) {
        sizes[i] = i % 500 == 7 ? 2 * MIB + 1 : random_below(&seed, 1U << random_below(&seed, 14));
        writes[i] = write_in_some_way(ends.client, data + total, sizes[i], random_below(&seed, 4));
        if (i % 64 == 0)
            pier_loop_step(loop, 0);
    }
    pier_shutdown(ends.client, NULL, NULL);

    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), total);
    for (size_t i = 0; i < WRITES; i++) {
        assert_int_equal(await_ok(writes[i])->bytes, sizes[i]);
        if (i > 0)
            assert_before(writes[i - 1], writes[i]);
    }
}

TEST(the_writes_of_one_turn_leave_in_one_call)
{
    enum { WRITES = 3000, SIZE = 10 };
    pair ends = connect_pair();
    const uint8_t *data = patterned((size_t)WRITES * SIZE);
    uint64_t sends = stats().sends;
    pier_op last = 0;
    for (size_t i = 0; i < WRITES; i++)
        last = write_in_some_way(ends.client, data + i * SIZE, SIZE, i % 4);
    await_ok(last);
    assert_int_equal(stats().sends - sends, 1);
    pier_shutdown(ends.client, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), WRITES * SIZE);
}

static void write_a_word(void *stream, const pier_result *result)
{
    (void)result;
    pier_write(stream, "word", 4, NULL, NULL);
}

TEST(writes_from_different_callbacks_of_a_turn_leave_together_and_need_no_flush)
{
    pair ends = connect_pair();
    uint64_t sends = stats().sends;
    for (int i = 0; i < 3; i++)
        pier_timer_at(loop, 0, write_a_word, ends.client);
    expect_text(ends.server, "wordwordword");
    assert_int_equal(stats().sends - sends, 1);
}

TEST(a_vectored_write_takes_more_pieces_than_the_os_does)
{
    enum { PIECES = 5000, SIZE = 600 };
    pair ends = connect_pair();
    const uint8_t *data = patterned((size_t)PIECES * SIZE);
    pier_bytes *pieces = scratch(PIECES * sizeof *pieces);
    for (size_t i = 0; i < PIECES; i++)
        pieces[i] = (pier_bytes){data + i * SIZE, SIZE};
    pier_op write = pier_writev(ends.client, pieces, PIECES, RECORD);
    memset(pieces, 0, PIECES * sizeof *pieces); /* the array was copied */
    pier_shutdown(ends.client, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), PIECES * SIZE);
    assert_int_equal(await_ok(write)->bytes, PIECES * SIZE);
}

TEST(a_copied_write_leaves_the_caller_its_memory)
{
    pair ends = connect_pair();
    char text[] = "as it was";
    pier_write_copy(ends.client, text, strlen(text), NULL, NULL);
    memset(text, '?', strlen(text));
    expect_text(ends.server, "as it was");
}

TEST(one_buffer_can_go_to_many_streams)
{
    pair ends[] = {connect_pair(), connect_pair()};
    pier_buf *buf = pier_buf_new(loop, 4);
    memmove(pier_buf_data(buf), "news", 4);
    pier_write_buf(ends[0].client, buf, NULL, NULL);
    pier_write_buf(ends[1].client, buf, NULL, NULL);
    pier_buf_release(buf);
    expect_text(ends[0].server, "news");
    expect_text(ends[1].server, "news");
}

TEST(the_queued_figure_falls_as_the_peer_reads_and_drains_follow_it)
{
    pair ends = connect_narrow_pair();
    await_ok(pier_drain(ends.client, 0, RECORD));
    pier_write(ends.client, patterned(STALLING_SIZE), STALLING_SIZE, NULL, NULL);
    assert_int_equal(pier_stream_queued(ends.client), STALLING_SIZE);
    pier_op empty = pier_drain(ends.client, 0, RECORD);
    pier_op half = pier_drain(ends.client, STALLING_SIZE / 2, RECORD);
    run_for(20 * MS);
    assert_null(outcome_of(half));

    uint8_t *into = scratch(STALLING_SIZE);
    await_ok(pier_read_exactly(ends.server, into, STALLING_SIZE / 8 * 5, RECORD));
    await_ok(half);
    assert_in_range(pier_stream_queued(ends.client), 1, STALLING_SIZE / 2);
    assert_null(outcome_of(empty));
    await_ok(pier_read_exactly(ends.server, into, STALLING_SIZE / 8 * 3, RECORD));
    await_ok(empty);
    assert_int_equal(pier_stream_queued(ends.client), 0);
}

TEST(the_cap_refuses_a_write_and_leaves_the_stream_whole)
{
    pair ends = connect_pair();
    const uint8_t *data = patterned(10 * KIB);
    pier_stream_set_cap(ends.client, 6 * KIB);
    assert_true(pier_write(ends.client, data, 4 * KIB, NULL, NULL) > 0);
    assert_status(pier_write_copy(ends.client, data, 2 * KIB + 1, RECORD), PIER_QUEUE_FULL);
    assert_true(pier_write(ends.client, data + 4 * KIB, 2 * KIB, NULL, NULL) > 0);
    assert_status(pier_write(ends.client, "X", 1, RECORD), PIER_QUEUE_FULL);
    await_ok(pier_drain(ends.client, 0, RECORD));

    pier_stream_set_cap(ends.client, 1); /* an empty queue admits any one write */
    await_ok(pier_write(ends.client, data + 6 * KIB, 4 * KIB, RECORD));
    close_stream(ends.client);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), 10 * KIB);
}

TEST(tiny_writes_count_towards_the_cap_as_what_they_are)
{
    pier_stream *stream = connect_pair().client;
    pier_stream_set_cap(stream, 6000);
    for (int i = 0; i < 1000; i++)
        assert_true(pier_write(stream, "hello\n", 6, NULL, NULL) > 0);
    assert_status(pier_write(stream, "x", 1, NULL, NULL), PIER_QUEUE_FULL);
}

TEST(drains_complete_by_their_marks_and_those_that_complete_together_keep_their_order)
{
    const uint64_t marks[] = {2, 30, 0, 50, 30, 1, 40};
    pier_op drains[COUNT_OF(marks)];
    pair ends = memory_pair();
    pier_op write = pier_write(ends.client, patterned(64 * KIB + 100), 64 * KIB + 100, RECORD);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        drains[i] = pier_drain(ends.client, marks[i], RECORD);
    RUN_UNTIL(pier_stream_queued(ends.client) == 100);

    await_ok(pier_read_exactly(ends.server, scratch(70), 70, RECORD));
    assert_before(drains[1], drains[3]);
    assert_before(drains[3], drains[4]);
    assert_before(drains[4], drains[6]);
    assert_status(outcome_of(drains[6])->result.status, PIER_OK);
    assert_null(outcome_of(drains[0]));

    pier_close(ends.client, NULL, NULL);
    assert_before(write, drains[0]);
    assert_before(drains[0], drains[2]);
    assert_before(drains[2], drains[5]);
    await_status(drains[5], PIER_CLOSED);
}

TEST(small_writes_leave_together_again_once_a_slow_reader_has_become_fast)
{
    enum { COUNT = 100000, SIZE = 8 };
    pair ends = memory_pair();
    const uint8_t *data = patterned((size_t)COUNT * SIZE);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(pier_write(ends.client, data + i * SIZE, SIZE, NULL, NULL) > 0);
    pier_shutdown(ends.client, NULL, NULL);
    for (size_t i = 0; i < 100; i++)
        assert_pattern(await_ok(pier_read_exactly(ends.server, scratch(1), 1, RECORD))->data, 1, i);
    uint64_t before = stats().sends;
    assert_int_equal(expect_pattern_until(ends.server, 100, PIER_END), COUNT * SIZE - 100);
    assert_in_range(stats().sends - before, 1, 50);
}

TEST(the_cap_bounds_the_number_of_writes_and_a_drain_waits_for_room)
{
    pier_stream *stream = connect_narrow_pair().client;
    pier_op stalled = pier_write(stream, scratch(STALLING_SIZE), STALLING_SIZE, RECORD);
    size_t admitted = 1;
    while (admitted <= PIER_MAX_QUEUED_WRITES && pier_write(stream, "", 0, NULL, NULL) > 0)
        admitted++;
    assert_int_equal(admitted, PIER_MAX_QUEUED_WRITES);
    await_status(pier_timeout(loop, pier_drain(stream, UINT64_MAX, RECORD), MS), PIER_TIMED_OUT);
    assert_null(outcome_of(stalled));
}

static size_t writes_done;

static void write_again(void *user, const pier_result *result)
{
    writes_done++;
    pier_write(result->stream, "x", 1, write_again, user);
}

TEST(busy_writers_do_not_shut_a_reader_out)
{
    enum { WRITERS = 200 };
    pair quiet = connect_pair();
    pier_stream *writers[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        writers[i] = connect_pair().client;
    send_text(quiet.client, "my turn");
    for (size_t i = 0; i < WRITERS; i++)
        pier_write(writers[i], "x", 1, write_again, NULL);
    pier_loop_step(loop, 0);

    writes_done = 0;
    expect_text(quiet.server, "my turn");
    assert_in_range(writes_done, 0, 20 * WRITERS);
}

TEST(a_stream_is_capped_unless_told_otherwise)
{
    pier_stream *stream = connect_pair().client;
    const void *data = scratch(PIER_DEFAULT_CAP);
    assert_true(pier_write(stream, data, PIER_DEFAULT_CAP, NULL, NULL) > 0);
    assert_status(pier_write(stream, data, 1, NULL, NULL), PIER_QUEUE_FULL);
    pier_stream_set_cap(stream, PIER_NO_CAP);
    for (int i = 0; i < 70; i++)
        assert_true(pier_write(stream, data, PIER_DEFAULT_CAP, NULL, NULL) > 0);
    assert_true(pier_stream_queued(stream) > UINT32_MAX);
}

TEST(a_shutdown_follows_the_writes_and_nothing_can_follow_it)
{
    pair ends = connect_narrow_pair();
    pier_op write = stall(ends.client);
    pier_op shutdown = pier_shutdown(ends.client, RECORD);
    pier_op again = pier_shutdown(ends.client, RECORD);
    assert_status(pier_write(ends.client, "x", 1, RECORD), PIER_CLOSED);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), STALLING_SIZE);
    assert_before(write, shutdown);
    assert_before(shutdown, again);
    await_ok(shutdown);
    await_ok(again);
    await_ok(pier_drain(ends.client, 0, RECORD));
}

TEST(a_reset_fails_the_queued_writes_in_order_and_all_later_ones)
{
    pair ends = connect_narrow_pair();
    pier_op ops[] = {stall(ends.client), 0, 0};
    ops[1] = pier_write(ends.client, "x", 1, RECORD);
    ops[2] = pier_shutdown(ends.client, RECORD);
    pier_op drain = pier_drain(ends.client, 0, RECORD);
    reset_stream(ends.server);

    assert_true(await_status(ops[0], PIER_RESET)->bytes < STALLING_SIZE);
    assert_int_equal(await_status(ops[1], PIER_RESET)->bytes, 0);
    await_status(ops[2], PIER_RESET);
    await_status(drain, PIER_RESET);
    assert_before(ops[0], ops[1]);
    assert_before(ops[1], ops[2]);
    assert_int_equal(pier_stream_queued(ends.client), 0);
    await_status(pier_write(ends.client, "x", 1, RECORD), PIER_RESET);
    await_status(pier_recv(ends.client, RECORD), PIER_RESET);
}

TEST(writing_to_a_peer_that_has_closed_is_a_status_and_no_signal)
{
    pair ends = connect_pair();
    close_stream(ends.server);
    await_status(pier_recv(ends.client, RECORD), PIER_END);
    const pier_result *write;
    RUN_UNTIL((write = await(pier_write(ends.client, "x", 1, RECORD)))->status != PIER_OK);
    assert_status(write->status, PIER_RESET);
    assert_true(write->os_error != 0);
}

TEST(a_large_write_ends_whenever_its_peer_goes)
{
    const uint8_t *data = patterned(STALLING_SIZE);
    uint8_t *into = scratch(MIB);
    for (size_t taken = 0; taken < MIB; taken += 100 * KIB) {
        pair ends = connect_narrow_pair();
        if (taken == 0)
            close_stream(ends.server);
        pier_op write = pier_write(ends.client, data, STALLING_SIZE, RECORD);
        if (taken > 0) {
            await_ok(pier_read_exactly(ends.server, into, taken, RECORD));
            close_stream(ends.server);
        }
        await_status(write, PIER_RESET);
    }
}

TEST(a_large_write_arrives_whole_though_its_peer_half_closes_meanwhile)
{
    for (size_t taken = 1; taken < MIB; taken += 200 * KIB) {
        pair ends = connect_narrow_pair();
        pier_op end = pier_recv(ends.client, RECORD);
        pier_op write = stall(ends.client);
        await_ok(pier_read_exactly(ends.server, scratch(taken), taken, RECORD));
        run_for(5 * MS); /* the write fills the room that has become free */
        await_ok(pier_shutdown(ends.server, RECORD));
        await_status(end, PIER_END);
        pier_shutdown(ends.client, NULL, NULL);
        assert_int_equal(taken + expect_pattern_until(ends.server, taken, PIER_END), STALLING_SIZE);
        await_ok(write);
    }
}

TEST(writes_that_have_to_wait_for_their_peers_outlast_a_lack_of_memory)
{
    enum { STREAMS = 16, SIZE = 2 * MIB };
    const uint8_t *data = patterned(SIZE);
    pair ends[STREAMS];
    pier_op writes[STREAMS];
    for (size_t i = 0; i < STREAMS; i++)
        ends[i] = connect_narrow_pair();
    pier_op pause = pier_timer(loop, PIER_FOREVER, RECORD);
    for (size_t i = 0; i < STREAMS; i++)
        writes[i] = pier_write(ends[i].client, data, SIZE, RECORD);
    fail_allocations_after(0);
    pier_timeout(loop, writes[0], 30 * MS);
    pier_timer_move(loop, pause, 60 * MS);
    await_ok(pause);
    allow_allocations();

    await_status(writes[0], PIER_TIMED_OUT);
    uint8_t *into = scratch(SIZE);
    for (size_t i = 1; i < STREAMS; i++) {
        assert_null(outcome_of(writes[i]));
        await_ok(pier_read_exactly(ends[i].server, into, SIZE, RECORD));
        assert_pattern(into, SIZE, 0);
        await_ok(writes[i]);
    }
}

TEST(bad_writes_are_refused_without_a_callback_or_harm)
{
    pair ends = connect_pair();
    const pier_bytes hole[] = {{"a", 1}, {NULL, 1}};
    const pier_bytes vast[] = {{"a", SIZE_MAX / 2}, {"a", SIZE_MAX / 2}};
    assert_status(pier_write(NULL, "x", 1, RECORD), PIER_INVALID);
    assert_status(pier_write(ends.client, NULL, 1, RECORD), PIER_INVALID);
    assert_status(pier_write(ends.client, "x", SIZE_MAX, RECORD), PIER_LIMIT);
    assert_status(pier_write_copy(ends.client, NULL, 1, RECORD), PIER_INVALID);
    assert_status(pier_write_buf(ends.client, NULL, RECORD), PIER_INVALID);
    assert_status(pier_writev(ends.client, NULL, 1, RECORD), PIER_INVALID);
    assert_status(pier_writev(ends.client, hole, 2, RECORD), PIER_INVALID);
    assert_status(pier_writev(ends.client, vast, 2, RECORD), PIER_LIMIT);
    assert_status(pier_writev(ends.client, hole, PIER_MAX_PIECES + 1, RECORD), PIER_LIMIT);
    assert_status(pier_drain(NULL, 0, RECORD), PIER_INVALID);
    assert_false(pier_loop_busy(loop));
    await_ok(pier_writev(ends.client, NULL, 0, RECORD));
    send_text(ends.client, "whole");
    expect_text(ends.server, "whole");
}

TEST(a_shutdown_succeeds_after_a_peer_has_had_everything_and_closed)
{
    for (int flushes = 0; flushes < 2; flushes++) {
        pair ends = connect_pair();
        send_text(ends.client, "request");
        expect_text(ends.server, "request");
        send_text(ends.server, "reply");
        close_stream(ends.server);
        expect_text(ends.client, "reply");
        await_status(pier_recv(ends.client, RECORD), PIER_END);
        await_ok((flushes ? pier_flush_close : pier_shutdown)(ends.client, RECORD));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(writes_of_every_kind_and_size_arrive_whole_and_in_order),
        CASE(the_writes_of_one_turn_leave_in_one_call),
        CASE(writes_from_different_callbacks_of_a_turn_leave_together_and_need_no_flush),
        CASE(a_vectored_write_takes_more_pieces_than_the_os_does),
        CASE(a_copied_write_leaves_the_caller_its_memory),
        CASE(one_buffer_can_go_to_many_streams),
        CASE(the_queued_figure_falls_as_the_peer_reads_and_drains_follow_it),
        CASE(the_cap_refuses_a_write_and_leaves_the_stream_whole),
        CASE(tiny_writes_count_towards_the_cap_as_what_they_are),
        CASE(drains_complete_by_their_marks_and_those_that_complete_together_keep_their_order),
        CASE(small_writes_leave_together_again_once_a_slow_reader_has_become_fast),
        CASE(the_cap_bounds_the_number_of_writes_and_a_drain_waits_for_room),
        CASE(busy_writers_do_not_shut_a_reader_out),
        CASE(a_stream_is_capped_unless_told_otherwise),
        CASE(a_shutdown_follows_the_writes_and_nothing_can_follow_it),
        CASE(a_reset_fails_the_queued_writes_in_order_and_all_later_ones),
        CASE(writing_to_a_peer_that_has_closed_is_a_status_and_no_signal),
        CASE(a_large_write_ends_whenever_its_peer_goes),
        CASE(a_large_write_arrives_whole_though_its_peer_half_closes_meanwhile),
        CASE(writes_that_have_to_wait_for_their_peers_outlast_a_lack_of_memory),
        CASE(bad_writes_are_refused_without_a_callback_or_harm),
        CASE(a_shutdown_succeeds_after_a_peer_has_had_everything_and_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
