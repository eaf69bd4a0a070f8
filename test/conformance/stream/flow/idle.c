/* Idle timeouts: detecting that a stream makes no progress. */
#include "fixture.h"

/* Long enough that a loaded machine is not mistaken for an idle peer. */
#define PERIOD PIER_SECOND

TEST(a_silent_stream_is_idle_after_the_period_and_not_before)
{
    pair ends = connect_pair();
    for (uint32_t directions = PIER_READS; directions <= PIER_BOTH; directions++) {
        pier_time start = os_clock();
        assert_ptr_equal(await_ok(pier_idle(ends.server, directions, 50 * MS, RECORD))->stream,
                         ends.server);
        assert_true(os_clock() - start >= 50 * MS);
    }
    pier_idle(ends.server, PIER_BOTH, PIER_FOREVER, RECORD);
    assert_loop_sleeps();
}

TEST(part_of_a_frame_is_movement_for_reads_and_both_but_not_for_writes)
{
    pair ends = connect_pair();
    pier_op frame = pier_read_frame(ends.server, PIER_FRAMING(PIER_FRAME_LINE), RECORD);
    pier_op reads = pier_idle(ends.server, PIER_READS, PERIOD, RECORD);
    pier_op writes = pier_idle(ends.server, PIER_WRITES, PERIOD, RECORD);
    pier_op both = pier_idle(ends.server, PIER_BOTH, PERIOD, RECORD);
    pier_op peers_reads = pier_idle(ends.client, PIER_READS, PERIOD, RECORD);
    pier_op peers_writes = pier_idle(ends.client, PIER_WRITES, PERIOD, RECORD);
    pier_time last = 0;
    for (int after = 0; after < 5; after += outcome_of(writes) && outcome_of(peers_reads)) {
        last = os_clock();
        send_text(ends.client, "x");
        run_for(20 * MS);
    }
    await_ok(writes);
    await_ok(peers_reads);
    assert_true(!outcome_of(reads) && !outcome_of(both) && !outcome_of(peers_writes));
    await_ok(reads);
    assert_true(os_clock() - last >= PERIOD);
    await_ok(both);
    await_ok(peers_writes);
    assert_null(outcome_of(frame));
}

/* Reads 64 KiB every `pause` for two periods, and then stops reading. */
static void check_slow_drain(pair ends, pier_op write, pier_time pause)
{
    pier_op idle = pier_idle(ends.client, PIER_WRITES, PERIOD, RECORD);
    uint8_t *into = scratch(64 * KIB);
    for (pier_time until = os_clock() + 2 * PERIOD; os_clock() < until; run_for(pause))
        await_ok(pier_read_exactly(ends.server, into, 64 * KIB, RECORD));
    assert_null(outcome_of(idle));
    await_ok(idle);
    assert_null(outcome_of(write));
}

TEST(one_large_write_that_drains_slowly_is_not_idle_until_it_stops)
{
    pair ends = connect_narrow_pair();
    check_slow_drain(ends, stall(ends.client), 40 * MS);
}

TEST(a_file_that_drains_slowly_is_not_idle_until_it_stops)
{
    replace_loop((pier_loop_opts){.send_file = PIER_SEND_FILE_DIRECT});
    make_file("large", scratch(STALLING_SIZE), STALLING_SIZE);
    pier_file *file = open_file("large", PIER_FILE_READ);
    pair ends = connect_narrow_pair();
    check_slow_drain(ends, pier_send_file(ends.client, file, 0, STALLING_SIZE, RECORD), 40 * MS);
}

TEST(what_the_peer_takes_from_a_large_buffer_in_the_os_is_movement)
{
    SKIP_UNLESS(os_counts_unsent_bytes, "this platform does not say what the peer has taken");
    pier_listener *listener =
        listen_on("127.0.0.1", PIER_OPTS(pier_tcp_opts, .receive_buffer = 64 * KIB));
    pair ends = connect_to(listener, "127.0.0.1", NULL);
    pier_op write = pier_write(ends.client, scratch(32 * MIB), 32 * MIB, RECORD);
    check_slow_drain(ends, write, 150 * MS);
}

TEST(waiting_for_a_rate_limit_is_not_being_idle)
{
    pair ends = connect_pair();
    pier_stream_set_rate(ends.client, PIER_WRITES, 1);
    pier_op write =
        pier_write(ends.client, "a minute's worth, or nearly so, at one a second", 47, RECORD);
    pier_op idle = pier_idle(ends.client, PIER_BOTH, 100 * MS, RECORD);
    run_for(400 * MS);
    assert_null(outcome_of(idle));
    pier_cancel(loop, write);
    await_ok(idle);
}

static void send_heartbeat(void *beats, const pier_result *result)
{
    if (result->status != PIER_OK)
        return;
    ++*(size_t *)beats;
    pier_write(result->stream, "ping\n", 5, NULL, NULL);
    pier_idle(result->stream, PIER_WRITES, 20 * MS, send_heartbeat, beats);
}

TEST(a_heartbeat_goes_out_once_in_each_silent_period)
{
    static size_t beats;
    pair ends = connect_pair();
    pier_time start = os_clock();
    pier_idle(ends.client, PIER_WRITES, 20 * MS, send_heartbeat, &beats);
    expect_text(ends.server, "ping\nping\nping\n");
    assert_in_range(beats, 3, (uint64_t)((os_clock() - start) / (20 * MS)));
}

TEST(an_idle_wait_ends_by_a_cancel_a_deadline_or_any_close)
{
    pair ends = connect_pair();
    pier_op cancelled = pier_idle(ends.server, PIER_READS, TEST_TIMEOUT, RECORD);
    pier_cancel(loop, cancelled);
    await_status(cancelled, PIER_CANCELLED);
    await_status(pier_timeout(loop, pier_idle(ends.server, PIER_BOTH, TEST_TIMEOUT, RECORD), MS),
                 PIER_TIMED_OUT);

    pier_op flushed = pier_idle(ends.server, PIER_READS, TEST_TIMEOUT, RECORD);
    pier_op closed = pier_idle(ends.client, PIER_WRITES, TEST_TIMEOUT, RECORD);
    pier_op flush = pier_flush_close(ends.server, RECORD);
    assert_status(pier_idle(ends.server, PIER_READS, MS, RECORD), PIER_CLOSED);
    close_stream(ends.client);
    assert_status(outcome_of(closed)->result.status, PIER_CLOSED);
    assert_before(flushed, flush);
    await_status(flushed, PIER_CLOSED);

    pier_stream *stream = connect_pair().server;
    assert_status(pier_idle(stream, 0, MS, RECORD), PIER_INVALID);
    assert_status(pier_idle(stream, PIER_BOTH + 1, MS, RECORD), PIER_INVALID);
    assert_status(pier_idle(stream, PIER_BOTH, 0, RECORD), PIER_INVALID);
    pier_op freed = pier_idle(stream, PIER_BOTH, TEST_TIMEOUT, RECORD);
    free_loop();
    await_status(freed, PIER_CLOSED);
}

TEST(input_that_came_in_time_counts_though_the_loop_was_too_busy_to_read_it)
{
    enum { STREAMS = 100 };
    pair pairs[STREAMS];
    pier_op waits[STREAMS];
    pier_op reads[STREAMS];
    for (size_t i = 0; i < STREAMS; i++)
        pairs[i] = connect_pair();
    for (size_t i = 0; i < STREAMS; i++) {
        reads[i] = pier_recv(pairs[i].server, RECORD);
        waits[i] = pier_idle(pairs[i].server, PIER_READS, 50 * MS, RECORD);
        pier_write(pairs[i].client, "x", 1, NULL, NULL);
    }
    pier_time start = os_clock();
    os_sleep(60 * MS);
    for (size_t i = 0; i < STREAMS; i++) {
        assert_before(reads[i], waits[i]);
        await_ok(reads[i]);
    }
    assert_true(os_clock() - start >= 110 * MS);
}

static pier_status wait_for_a_whole_record(void *state, pier_passage *passage)
{
    (void)state;
    (void)passage;
    return PIER_INCOMPLETE;
}

TEST(input_that_was_read_ahead_is_movement_when_a_read_takes_it)
{
    enum { LINES = 10000 };
    static const char line[] = "ab\n";
    pair ends = connect_pair();
    char *text = scratch(LINES * 3 + 1);
    for (size_t i = 0; i < LINES; i++)
        memcpy(text + 3 * i, line, sizeof line);
    send_text(ends.client, text);
    const pier_framing *lines = PIER_FRAMING(PIER_FRAME_LINE);
    await_ok(pier_read_frame(ends.server, lines, RECORD));

    for (int by_frames = 0; by_frames < 2; by_frames++) {
        pier_op idle = pier_idle(ends.server, PIER_READS, PERIOD, RECORD);
        for (pier_time until = os_clock() + PERIOD * 3 / 2; os_clock() < until; run_for(20 * MS))
            await_ok(by_frames ? pier_read_frame(ends.server, lines, RECORD)
                               : pier_read_exactly(ends.server, scratch(3), 3, RECORD));
        assert_null(outcome_of(idle));
    }
}

TEST(part_of_a_layers_record_is_movement_and_so_is_a_limit_below_the_layer)
{
    pair trickling = connect_pair();
    const pier_layer *records = PIER_OPTS(pier_layer, .decode = wait_for_a_whole_record);
    pier_stream *reader = await_ok(pier_wrap(trickling.server, records, NULL, RECORD))->stream;
    pier_op read = pier_recv(reader, RECORD);
    pier_op reads = pier_idle(reader, PIER_READS, PERIOD, RECORD);

    pier_stream *limited = connect_pair().client;
    assert_status(pier_stream_set_rate(limited, PIER_WRITES, 1), PIER_OK);
    limited = await_ok(pier_wrap(limited, records, NULL, RECORD))->stream;
    pier_op write = pier_write(limited, patterned(KIB), KIB, RECORD);
    pier_op writes = pier_idle(limited, PIER_WRITES, PERIOD / 2, RECORD);

    for (pier_time until = os_clock() + PERIOD * 3 / 2; os_clock() < until; run_for(20 * MS))
        send_text(trickling.client, "x");
    assert_true(!outcome_of(read) && !outcome_of(write));
    assert_null(outcome_of(reads));
    assert_null(outcome_of(writes));
    await_ok(reads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_silent_stream_is_idle_after_the_period_and_not_before),
        CASE(part_of_a_frame_is_movement_for_reads_and_both_but_not_for_writes),
        CASE(one_large_write_that_drains_slowly_is_not_idle_until_it_stops),
        CASE(a_file_that_drains_slowly_is_not_idle_until_it_stops),
        CASE(what_the_peer_takes_from_a_large_buffer_in_the_os_is_movement),
        CASE(waiting_for_a_rate_limit_is_not_being_idle),
        CASE(a_heartbeat_goes_out_once_in_each_silent_period),
        CASE(an_idle_wait_ends_by_a_cancel_a_deadline_or_any_close),
        CASE(input_that_came_in_time_counts_though_the_loop_was_too_busy_to_read_it),
        CASE(input_that_was_read_ahead_is_movement_when_a_read_takes_it),
        CASE(part_of_a_layers_record_is_movement_and_so_is_a_limit_below_the_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
