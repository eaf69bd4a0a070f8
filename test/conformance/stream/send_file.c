/* Sending a file to a stream. Every test runs once for each method of sending. */
#include "fixture.h"

static uint32_t mode, promise;

static pier_file *open_patterned(size_t size)
{
    replace_loop((pier_loop_opts){.send_file = mode});
    make_file("file", patterned(size), size);
    return open_file("file", PIER_FILE_READ | promise);
}

static pier_file *open_empty(void)
{
    replace_loop((pier_loop_opts){.send_file = mode});
    return open_file("file", promise | PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_CREATE);
}

/* When the send of a range ends early, the peer receives exactly the bytes that were counted.
 * PIER_SEND_FILE_DIRECT on Windows promises less: the peer receives a prefix that is up to 2 MiB
 * longer, and then the end or a reset. */
static void expect_cut_range(pier_stream *peer, uint64_t counted)
{
    const pier_result *read =
        await(pier_read_exactly(peer, scratch(STALLING_SIZE), STALLING_SIZE, RECORD));
    assert_pattern(read->data, (size_t)read->bytes, 0);
    if (mode != PIER_SEND_FILE_DIRECT || os_counts_direct_file_sends()) {
        assert_status(read->status, PIER_END);
        assert_int_equal(read->bytes, counted);
    } else {
        assert_true(read->status == PIER_END || read->status == PIER_RESET);
        assert_in_range(read->bytes, read->status == PIER_END ? counted : 0, counted + 2 * MIB);
    }
}

TEST(ranges_go_out_in_order_with_the_writes_around_them)
{
    const size_t cuts[] = {0,       10,          11,     20, 20, 30, 100 * KIB, 100 * KIB + 5,
                           5 * MIB, 5 * MIB + 1, 6 * MIB};
    pier_file *file = open_patterned(6 * MIB);
    const uint8_t *data = patterned(6 * MIB);
    pair ends = connect_narrow_pair();
    pier_op ops[COUNT_OF(cuts) - 1];
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        size_t size = cuts[i + 1] - cuts[i];
        ops[i] = i % 2 ? pier_send_file(ends.client, file, cuts[i], size, RECORD)
                       : pier_write(ends.client, data + cuts[i], size, RECORD);
    }
    assert_int_equal(pier_stream_queued(ends.client), 6 * MIB);
    pier_shutdown(ends.client, NULL, NULL);

    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), 6 * MIB);
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        assert_int_equal(await_ok(ops[i])->bytes, cuts[i + 1] - cuts[i]);
        assert_ptr_equal(await_ok(ops[i])->file, i % 2 ? file : NULL);
        if (i > 0)
            assert_before(ops[i - 1], ops[i]);
    }
}

TEST(one_file_goes_to_several_streams_and_closes_after_the_last)
{
    pier_file *file = open_patterned(3 * MIB);
    pair ends[] = {connect_narrow_pair(), connect_narrow_pair(), connect_narrow_pair()};
    pier_op sends[COUNT_OF(ends)];
    pier_op reads[COUNT_OF(ends)];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        sends[i] = pier_send_file(ends[i].client, file, i, 3 * MIB - i, RECORD);
        pier_shutdown(ends[i].client, NULL, NULL);
        reads[i] = pier_read_exactly(ends[i].server, scratch(4 * MIB), 4 * MIB, RECORD);
    }
    pier_op *closed = new_tag();
    pier_file_close(file, record_tagged, closed);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        assert_int_equal(await_status(reads[i], PIER_END)->bytes, 3 * MIB - i);
        assert_pattern(await(reads[i])->data, 3 * MIB - i, i);
        assert_before(sends[i], *closed);
    }
}

TEST(a_range_can_lie_beyond_4_gib)
{
    pier_file *file = open_empty();
    SKIP_UNLESS(os_make_sparse(path_of("file")), "this file system has no sparse files");
    await_ok(pier_file_write(file, patterned(200 * KIB), 200 * KIB, 5 * GIB, RECORD));
    pair ends = connect_pair();
    pier_send_file(ends.client, file, 5 * GIB + 1, 100 * KIB, NULL, NULL);
    pier_shutdown(ends.client, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.server, 1, PIER_END), 100 * KIB);
}

TEST(a_range_has_what_the_earlier_writes_to_its_file_put_there)
{
    enum { PART = 100 * KIB, PARTS = 20, SIZE = PARTS * PART };
    pier_file *file = open_empty();
    pair ends = connect_pair();
    const uint8_t *data = patterned(SIZE);
    for (size_t offset = SIZE; offset > 0; offset -= PART)
        pier_file_write(file, data + offset - PART, PART, offset - PART, NULL, NULL);
    pier_op send = pier_send_file(ends.client, file, 0, SIZE, RECORD);
    pier_file_close(file, NULL, NULL);
    pier_shutdown(ends.client, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), SIZE);
    await_ok(send);
}

TEST(a_range_that_waits_for_writes_to_its_file_can_be_ended_and_they_go_on)
{
    pier_file *file = open_empty();
    for (int way = 0; way < 4; way++) {
        pair ends = connect_pair();
        pier_op write = 0;
        for (size_t i = 0; i < 100; i++)
            write = pier_file_write(file, "x", 1, i, RECORD);
        pier_op send = pier_send_file(ends.client, file, 0, 100, RECORD);
        if (way & 1)
            pier_loop_step(loop, 0);
        if (way & 2)
            pier_cancel(loop, send);
        else
            pier_close(ends.client, NULL, NULL);
        assert_int_equal(await_status(send, way & 2 ? PIER_CANCELLED : PIER_CLOSED)->bytes, 0);
        await_ok(write);
    }
}

TEST(a_range_is_not_sent_if_an_earlier_write_to_its_file_fails)
{
    pier_file *file = open_empty();
    await_ok(pier_file_write(file, "old", 3, 0, RECORD));
    for (int fails_first = 0; fails_first < 2; fails_first++) {
        pair ends = connect_pair();
        pier_file_sync(file, NULL, NULL);
        pier_op write = pier_file_write(file, "new", 3, 0, RECORD);
        if (fails_first)
            pier_cancel(loop, write);
        pier_op send = pier_send_file(ends.client, file, 0, 3, RECORD);
        pier_cancel(loop, write);
        await_status(write, PIER_CANCELLED);
        assert_int_equal(await_status(send, PIER_ABORTED)->bytes, 0);
    }
}

TEST(a_file_that_ends_early_ends_the_write_side)
{
    pier_file *file = open_patterned(100 * KIB);
    pair ends = connect_pair();
    uint8_t *into = scratch(MIB);
    pier_op read = pier_read_exactly(ends.server, into, MIB, RECORD);
    pier_op send = pier_send_file(ends.client, file, 0, MIB, RECORD);
    pier_op behind = pier_write(ends.client, "hole", 4, RECORD);
    assert_int_equal(await_status(send, PIER_END)->bytes, 100 * KIB);
    await_status(behind, PIER_ABORTED);
    close_stream(ends.client);
    assert_int_equal(await_status(read, PIER_END)->bytes, 100 * KIB);
    assert_pattern(into, 100 * KIB, 0);
}

static void run_until_stalled(void)
{
    for (uint64_t turns = 0; turns != stats().turns; pier_loop_step(loop, 50 * MS))
        turns = stats().turns;
}

TEST(a_stalled_range_costs_no_turns_little_memory_and_ends_at_its_deadline)
{
    pier_file *file = open_patterned(STALLING_SIZE);
    pair ends = connect_narrow_pair();
    size_t before = bytes_allocated();
    pier_stream_set_cap(ends.client, KIB);
    pier_op send = pier_send_file(ends.client, file, 0, STALLING_SIZE, RECORD);
    pier_op behind = pier_write(ends.client, "under cap", 9, RECORD);
    run_until_stalled();
    assert_true(bytes_allocated() - before < 100 * KIB + LAYER_MEMORY);

    uint64_t sent = await_status(pier_timeout(loop, send, 0), PIER_TIMED_OUT)->bytes;
    await_status(behind, PIER_ABORTED);
    close_stream(ends.client);
    expect_cut_range(ends.server, sent);
}

TEST(a_range_can_be_ended_at_any_moment)
{
    pier_file *file = open_patterned(STALLING_SIZE);
    for (int steps = 0; steps < 20; steps++) {
        pair ends = connect_narrow_pair();
        pier_op send = pier_send_file(ends.client, file, 0, STALLING_SIZE, RECORD);
        for (int i = 0; i < steps / 2; i++)
            pier_loop_step(loop, 0);
        if (steps % 2)
            pier_cancel(loop, send);
        close_stream(ends.client);
        uint64_t sent = await_status(send, steps % 2 ? PIER_CANCELLED : PIER_CLOSED)->bytes;
        expect_cut_range(ends.server, sent);
    }
}

TEST(sending_to_a_peer_that_has_gone_is_a_status_and_no_signal)
{
    pier_file *file = open_patterned(STALLING_SIZE);
    for (int resets = 0; resets < 2; resets++) {
        pair ends = connect_narrow_pair();
        (resets ? reset_stream : close_stream)(ends.server);
        await_status(pier_send_file(ends.client, file, 0, STALLING_SIZE, RECORD), PIER_RESET);
    }
}

/* The reset arrives while a thread may be sending, and the OS reports it only to that thread's
 * call. */
TEST(a_reset_during_a_range_is_not_taken_for_the_end)
{
    pier_file *file = open_patterned(STALLING_SIZE);
    for (int round = 0; round < 100; round++) {
        pair ends = connect_pair();
        pier_op receive = pier_recv(ends.client, RECORD);
        pier_op send = pier_send_file(ends.client, file, 0, STALLING_SIZE, RECORD);
        await_ok(pier_read(ends.server, scratch(1), 1, RECORD));
        pier_reset(ends.server, NULL, NULL);
        pier_loop_step(loop, 0);
        os_sleep(round % 2 * MS);
        await_status(receive, PIER_RESET);
        await(send);
        close_stream(ends.client);
    }
}

TEST(an_end_after_a_range_is_still_the_end)
{
    pier_file *file = open_patterned(MIB);
    pair ends = connect_pair();
    pier_op send = pier_send_file(ends.client, file, 0, MIB, RECORD);
    await_ok(pier_read_exactly(ends.server, scratch(MIB), MIB, RECORD));
    await_ok(send);
    close_stream(ends.server);
    await_status(pier_recv(ends.client, RECORD), PIER_END);
}

TEST(bad_ranges_are_refused_without_a_callback)
{
    pier_file *file = open_patterned(1);
    pier_stream *stream = connect_pair().client;
    assert_status(pier_send_file(stream, NULL, 0, 1, RECORD), PIER_INVALID);
    assert_status(pier_send_file(stream, open_file("file", PIER_FILE_WRITE), 0, 1, RECORD),
                  PIER_INVALID);
    assert_status(pier_send_file(stream, file, 1, INT64_MAX, RECORD), PIER_LIMIT);
    assert_false(pier_loop_busy(loop));
    pier_file_close(file, NULL, NULL);
    assert_status(pier_send_file(stream, file, 0, 1, RECORD), PIER_CLOSED);
}

TEST(a_change_to_the_file_after_the_callback_does_not_reach_the_peer)
{
    enum { SIZE = 100 * KIB };
    const uint32_t ways[][2] = {{PIER_SEND_FILE_AUTO, 0},
                                {PIER_SEND_FILE_BUFFERED, PIER_FILE_UNCHANGING}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        replace_loop((pier_loop_opts){.send_file = ways[i][0]});
        pier_file *file =
            open_file("file", PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_CREATE | ways[i][1]);
        await_ok(pier_file_write(file, patterned(SIZE), SIZE, 0, RECORD));
        pair ends = connect_narrow_pair();
        await_ok(pier_send_file(ends.client, file, 0, SIZE, RECORD));
        await_ok(pier_file_write(file, scratch(SIZE), SIZE, 0, RECORD));
        pier_shutdown(ends.client, NULL, NULL);
        assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), SIZE);
    }
}

TEST(an_unchanging_file_is_sent_without_a_buffer_where_the_os_does_that_well)
{
    SKIP_UNLESS(layer_count() == 0, "a layer has buffers of its own");
    make_file("file", patterned(STALLING_SIZE), STALLING_SIZE);
    pier_file *file = open_file("file", PIER_FILE_READ | PIER_FILE_UNCHANGING);
    pier_send_file(connect_narrow_pair().client, file, 0, STALLING_SIZE, RECORD);
    run_until_stalled();
    assert_int_equal(stats().buffers, os_sends_files_without_copying ? 0 : 1);
}

TEST(many_stalled_ranges_hold_one_small_buffer_each)
{
    enum { COUNT = 24 };
    make_file("file", patterned(MIB), MIB);
    pier_file *file = open_file("file", PIER_FILE_READ);
    for (size_t i = 0; i < COUNT; i++)
        pier_send_file(connect_narrow_pair().client, file, 0, MIB, RECORD);
    run_until_stalled();
    assert_in_range(stats().buffer_bytes, 0, MIB + COUNT * (64 * KIB + LAYER_MEMORY));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(ranges_go_out_in_order_with_the_writes_around_them),
        CASE(one_file_goes_to_several_streams_and_closes_after_the_last),
        CASE(a_range_can_lie_beyond_4_gib),
        CASE(a_range_has_what_the_earlier_writes_to_its_file_put_there),
        CASE(a_range_that_waits_for_writes_to_its_file_can_be_ended_and_they_go_on),
        CASE(a_range_is_not_sent_if_an_earlier_write_to_its_file_fails),
        CASE(a_file_that_ends_early_ends_the_write_side),
        CASE(a_stalled_range_costs_no_turns_little_memory_and_ends_at_its_deadline),
        CASE(a_range_can_be_ended_at_any_moment),
        CASE(sending_to_a_peer_that_has_gone_is_a_status_and_no_signal),
        CASE(a_reset_during_a_range_is_not_taken_for_the_end),
        CASE(an_end_after_a_range_is_still_the_end),
        CASE(bad_ranges_are_refused_without_a_callback),
    };
    const struct CMUnitTest choices[] = {
        CASE(a_change_to_the_file_after_the_callback_does_not_reach_the_peer),
        CASE(an_unchanging_file_is_sent_without_a_buffer_where_the_os_does_that_well),
        CASE(many_stalled_ranges_hold_one_small_buffer_each),
    };
    int failures = 0;
    for (mode = PIER_SEND_FILE_AUTO; mode <= PIER_SEND_FILE_BUFFERED; mode++) {
        print_message("send_file = %u\n", (unsigned)mode);
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    mode = PIER_SEND_FILE_AUTO;
    promise = PIER_FILE_UNCHANGING;
    print_message("send_file = %u, with PIER_FILE_UNCHANGING\n", (unsigned)mode);
    failures += cmocka_run_group_tests(tests, NULL, NULL);
    return failures + cmocka_run_group_tests(choices, NULL, NULL);
}
