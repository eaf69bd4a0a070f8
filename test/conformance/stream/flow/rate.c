/* Rate limits. A test can show only that nothing goes too fast. The benchmark shows that the rate
 * is reached. */
#include "fixture.h"

enum { RATE = 1000 * 1000, SIZE = 300 * 1000 };

/* Returns the least time that `size` bytes may take, allowing for the first burst. */
static pier_time least_time(uint64_t size)
{
    return (pier_time)(size - RATE / 10) * PIER_SECOND / RATE;
}

static void send_pattern(pier_stream *stream, size_t size)
{
    assert_true(pier_write(stream, patterned(size), size, NULL, NULL) > 0);
    pier_shutdown(stream, NULL, NULL);
}

static pier_limiter *new_limiter(uint64_t rate, uint64_t burst)
{
    pier_limiter *limiter;
    assert_status(
        pier_limiter_new(loop, rate, PIER_OPTS(pier_limiter_opts, .burst = burst), &limiter),
        PIER_OK);
    return limiter;
}

static pier_op read_some(pier_stream *stream, uint64_t turn, uint8_t *into)
{
    if (turn % 3 == 0)
        return pier_recv(stream, RECORD);
    if (turn % 3 == 1)
        return pier_read(stream, into, SIZE, RECORD);
    return pier_read_frame(stream, PIER_FRAMING(PIER_FRAME_FIXED, .length = 1), RECORD);
}

TEST(reads_of_every_kind_are_never_ahead_of_the_rate)
{
    pair ends = connect_pair();
    pier_time start = os_clock();
    assert_status(pier_stream_set_rate(ends.server, PIER_READS, RATE), PIER_OK);
    send_pattern(ends.client, SIZE);
    uint8_t *into = scratch(SIZE);
    for (uint64_t turn = 0, got = 0; got < SIZE; turn++) {
        const pier_result *read = await_ok(read_some(ends.server, turn, into));
        assert_pattern(read->data, (size_t)read->bytes, got);
        got += read->bytes;
        assert_true(got <= RATE / 10 || os_clock() - start >= least_time(got));
    }
    await_status(pier_recv(ends.server, RECORD), PIER_END);
}

TEST(writes_and_files_keep_their_order_and_the_rate)
{
    replace_loop((pier_loop_opts){.send_file = PIER_SEND_FILE_DIRECT});
    uint8_t *data = patterned(SIZE);
    make_file("file", data, SIZE);
    pier_file *file = open_file("file", PIER_FILE_READ);
    pair ends = connect_pair();
    pier_time start = os_clock();
    pier_stream_set_rate(ends.client, PIER_BOTH, RATE);
    for (size_t at = 0; at < 50000; at += 100)
        pier_write(ends.client, data + at, 100, NULL, NULL);
    pier_writev(ends.client, (pier_bytes[]){{data + 50000, 30000}, {data + 80000, 20000}}, 2, NULL,
                NULL);
    pier_send_file(ends.client, file, 100000, SIZE - 100000, NULL, NULL);
    pier_shutdown(ends.client, NULL, NULL);
    uint64_t waits = stats().waits;
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), SIZE);
    assert_true(os_clock() - start >= least_time(SIZE));
    assert_in_range(stats().waits - waits, 1, 400);
}

TEST(a_rate_limits_pipes_and_memory_pairs_too)
{
    NOT_SIMULATED("it has no pipes");
    pair pairs[2];
    assert_status(pier_memory_pair(loop, &pairs[0].client, &pairs[0].server), PIER_OK);
    assert_status(pier_pipe(loop, &pairs[1].server, &pairs[1].client), PIER_OK);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        pier_time start = os_clock();
        pier_stream_set_rate(pairs[i].server, PIER_READS, RATE);
        send_pattern(pairs[i].client, SIZE / 2);
        for (uint64_t got = 0; got < SIZE / 2;) {
            const pier_result *read = await_ok(pier_recv(pairs[i].server, RECORD));
            assert_in_range(read->bytes, 1, RATE / 10);
            assert_pattern(read->data, (size_t)read->bytes, got);
            got += read->bytes;
        }
        assert_true(os_clock() - start >= least_time(SIZE / 2));
    }
}

TEST(streams_share_a_limiter_in_turns_and_silent_ones_take_nothing_from_it)
{
    enum { BUSY = 4 };
    pier_time start = os_clock();
    pier_limiter *limiter = new_limiter(RATE, 0);
    for (int i = 0; i < 20; i++) {
        pair silent = connect_pair();
        pier_stream_set_limiter(silent.server, PIER_BOTH, limiter);
        pier_recv(silent.server, RECORD);
    }
    pair pairs[BUSY];
    pier_op reads[BUSY];
    for (size_t i = 0; i < BUSY; i++)
        pairs[i] = connect_pair();
    for (size_t i = 0; i < BUSY; i++) {
        pier_stream_set_limiter(i % 2 ? pairs[i].client : pairs[i].server, PIER_BOTH, limiter);
        send_pattern(pairs[i].client, SIZE);
        reads[i] = pier_read_exactly(pairs[i].server, scratch(SIZE), SIZE, RECORD);
    }
    pier_limiter_free(limiter);

    await_ok(reads[0]);
    uint64_t total = 0;
    for (size_t i = 0; i < BUSY; i++)
        pier_cancel(loop, reads[i]);
    for (size_t i = 0; i < BUSY; i++) {
        const pier_result *read = await(reads[i]);
        assert_in_range(read->bytes, SIZE / 3, SIZE);
        assert_pattern(read->data, (size_t)read->bytes, 0);
        total += read->bytes;
    }
    assert_true(os_clock() - start >= least_time(total - RATE / 10));
}

TEST(the_lower_of_a_streams_own_rate_and_its_limiters_holds)
{
    for (int own_is_lower = 0; own_is_lower < 2; own_is_lower++) {
        pair ends = connect_pair();
        pier_time start = os_clock();
        pier_limiter *limiter = new_limiter(own_is_lower ? PIER_MAX_RATE : RATE, 0);
        pier_stream_set_limiter(ends.client, PIER_WRITES, limiter);
        pier_limiter_free(limiter);
        pier_stream_set_rate(ends.client, PIER_WRITES, own_is_lower ? RATE : PIER_MAX_RATE);
        send_pattern(ends.client, SIZE);
        assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), SIZE);
        assert_true(os_clock() - start >= least_time(SIZE));
    }
}

/* At one byte a second, sending this test's data would take longer than TEST_TIMEOUT. */
TEST(a_stream_that_waits_follows_a_new_rate_or_none)
{
    for (int way = 0; way < 4; way++) {
        pair ends = connect_pair();
        pier_limiter *limiter = new_limiter(1, 0);
        pier_stream *slow = way % 2 ? ends.client : ends.server;
        if (way < 2)
            pier_stream_set_limiter(slow, PIER_BOTH, limiter);
        else
            pier_stream_set_rate(slow, PIER_BOTH, 1);
        send_pattern(ends.client, SIZE);
        pier_op read = pier_read_exactly(ends.server, scratch(SIZE), SIZE, RECORD);
        run_for(30 * MS);
        assert_null(outcome_of(read));
        if (way == 0)
            pier_limiter_set_rate(limiter, 100 * RATE);
        else if (way == 1)
            pier_stream_set_limiter(slow, PIER_BOTH, NULL);
        else
            pier_stream_set_rate(slow, PIER_BOTH, way == 2 ? 0 : 100 * RATE);
        assert_pattern(await_ok(read)->data, SIZE, 0);
        pier_limiter_free(limiter);
    }
}

TEST(a_whole_queue_follows_a_new_rate_also_when_its_first_streams_have_left)
{
    enum { STREAMS = 6 };
    pier_limiter *limiter = new_limiter(1, 0);
    pier_stream *streams[STREAMS];
    pier_op writes[STREAMS];
    for (size_t i = 0; i < STREAMS; i++) {
        streams[i] = memory_pair().client;
        pier_stream_set_limiter(streams[i], PIER_WRITES, limiter);
        writes[i] = pier_write(streams[i], patterned(1000), 1000, RECORD);
    }
    run_for(30 * MS);
    pier_cancel(loop, writes[1]);
    pier_stream_set_limiter(streams[2], PIER_WRITES, NULL);
    pier_close(streams[0], NULL, NULL);
    await_status(writes[0], PIER_CLOSED);
    await_status(writes[1], PIER_CANCELLED);
    await_ok(writes[2]);
    assert_null(outcome_of(writes[3]));

    pier_limiter_set_rate(limiter, 100 * RATE);
    for (size_t i = 3; i < STREAMS; i++)
        await_ok(writes[i]);
    pier_limiter_free(limiter);
}

TEST(cancelling_a_read_does_not_wait_for_tokens_and_neither_loses_bytes_nor_gains_them)
{
    pair ends = connect_pair();
    pier_time start = os_clock();
    pier_stream_set_rate(ends.server, PIER_READS, 1);
    send_pattern(ends.client, 1000);
    uint64_t got = 0;
    for (int i = 0; i < 50; i++) {
        const pier_result *read = await(pier_timeout(loop, pier_recv(ends.server, RECORD), MS));
        assert_true(read->status == PIER_OK || read->status == PIER_TIMED_OUT);
        assert_pattern(read->data, (size_t)read->bytes, got);
        got += read->bytes;
    }
    assert_in_range(got, 0, 2 + (uint64_t)((os_clock() - start) / PIER_SECOND));
    pier_stream_set_rate(ends.server, PIER_READS, 0);
    assert_int_equal(expect_pattern_until(ends.server, got, PIER_END), 1000 - got);
}

TEST(cancelling_a_write_that_waits_for_tokens_spares_those_ahead_of_it)
{
    pair ends = connect_pair();
    pier_limiter *limiter = new_limiter(1000, 0);
    pier_stream_set_limiter(ends.client, PIER_WRITES, limiter);
    pier_limiter_free(limiter);
    uint8_t *data = patterned(300);
    pier_op ahead = pier_write(ends.client, data, 150, RECORD);
    pier_op behind = pier_write(ends.client, data + 150, 150, RECORD);
    RUN_UNTIL(pier_stream_queued(ends.client) < 300);
    pier_cancel(loop, behind);
    await_ok(ahead);
    uint64_t sent = 150 + await_status(behind, PIER_CANCELLED)->bytes;
    close_stream(ends.client);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), sent);
}

TEST(closing_does_not_wait_for_tokens_and_gives_back_those_that_were_claimed)
{
    enum { STREAMS = 200 };
    pier_limiter *limiter = new_limiter(1, 0);
    pair pairs[STREAMS + 1];
    pier_op writes[STREAMS];
    for (size_t i = 0; i <= STREAMS; i++) {
        pier_memory_pair(loop, &pairs[i].client, &pairs[i].server);
        pier_stream_set_limiter(pairs[i].client, PIER_BOTH, limiter);
    }
    pier_limiter_free(limiter);
    for (size_t i = 0; i < STREAMS; i++)
        writes[i] = pier_write(pairs[i].client, scratch(100), 100, RECORD);
    run_for(MS);
    for (size_t i = 0; i < STREAMS; i++) {
        close_stream(pairs[i].client);
        await_status(writes[i], PIER_CLOSED);
    }
    send_text(pairs[STREAMS].client, "x");
    pier_op last = pier_write(pairs[STREAMS].client, scratch(100), 100, RECORD);
    free_loop();
    await_status(last, PIER_CLOSED);
}

typedef struct sender {
    pier_limiter *limiter;
    const uint8_t *data;
} sender;

static void send_limited(void *user, pier_stream *stream)
{
    const sender *self = user;
    pier_stream_set_limiter(stream, PIER_WRITES, self->limiter);
    pier_write(stream, self->data, SIZE / 2, NULL, NULL);
    pier_flush_close(stream, NULL, NULL);
}

TEST(a_limiter_holds_across_the_loops_of_a_group)
{
    enum { CLIENTS = 4 };
    pier_group *group;
    pier_server *server;
    pier_addr addr;
    pier_time start = os_clock();
    sender *shared = scratch(sizeof *shared);
    *shared = (sender){new_limiter(RATE, 0), patterned(SIZE)};
    assert_status(pier_group_open(loop, CLIENTS, &group), PIER_OK);
    pier_serve(loop, "127.0.0.1", 0, PIER_OPTS(pier_server_opts, .group = group), send_limited,
               shared, &server);
    pier_server_addr(server, &addr);
    pier_stream *clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = await_ok(pier_connect_addr(loop, &addr, NULL, RECORD))->stream;
    for (size_t i = 0; i < CLIENTS; i++)
        assert_int_equal(expect_pattern_until(clients[i], 0, PIER_END), SIZE / 2);
    assert_true(os_clock() - start >= least_time(CLIENTS * SIZE / 2));
    pier_limiter_free(shared->limiter);
}

TEST(a_rate_or_a_direction_that_makes_no_sense_is_refused)
{
    pier_stream *stream = connect_pair().client;
    pier_limiter *limiter;
    assert_status(pier_limiter_new(loop, 0, NULL, &limiter), PIER_INVALID);
    assert_status(pier_limiter_new(loop, PIER_MAX_RATE + 1, NULL, &limiter), PIER_LIMIT);
    assert_status(
        pier_limiter_new(loop, 1, PIER_OPTS(pier_limiter_opts, .burst = UINT64_MAX), &limiter),
        PIER_LIMIT);
    assert_null(limiter);
    assert_status(pier_stream_set_rate(stream, 0, 1), PIER_INVALID);
    assert_status(pier_stream_set_rate(stream, PIER_BOTH, PIER_MAX_RATE + 1), PIER_LIMIT);
    assert_status(pier_stream_set_limiter(NULL, PIER_BOTH, NULL), PIER_INVALID);
    pier_close(stream, NULL, NULL);
    assert_status(pier_stream_set_rate(stream, PIER_BOTH, 1), PIER_CLOSED);
}

TEST(a_new_limit_holds_for_a_read_that_is_pending)
{
    pair ends = connect_pair();
    pier_op read = pier_recv(ends.server, RECORD);
    pier_loop_step(loop, 0);
    pier_stream_set_rate(ends.server, PIER_READS, 100);
    send_pattern(ends.client, 60000);
    assert_in_range(await_ok(read)->bytes, 1, 10);
}

TEST(streams_that_send_at_once_get_about_one_burst_and_newcomers_wait_behind_them)
{
    enum { SENDERS = 100 };
    pier_limiter *limiter = new_limiter(RATE, 0);
    pair pairs[SENDERS + 1];
    pier_op reads[SENDERS];
    for (size_t i = 0; i <= SENDERS; i++)
        pier_memory_pair(loop, &pairs[i].client, &pairs[i].server);
    for (size_t i = 0; i < SENDERS; i++)
        pier_stream_set_limiter(pairs[i].server, PIER_READS, limiter);
    for (size_t i = 0; i < SENDERS; i++) {
        reads[i] = pier_recv(pairs[i].server, RECORD);
        send_pattern(pairs[i].client, 60000);
    }
    uint64_t total = 0;
    for (size_t i = 0; i < SENDERS; i++)
        total += await_ok(reads[i])->bytes;
    assert_in_range(total, SENDERS, RATE / 10);

    pier_limiter_set_rate(limiter, 1);
    for (size_t i = 0; i < SENDERS; i++)
        await(pier_timeout(loop, pier_recv(pairs[i].server, RECORD), MS));
    pier_stream_set_limiter(pairs[SENDERS].server, PIER_READS, limiter);
    send_pattern(pairs[SENDERS].client, 100);
    await_status(pier_timeout(loop, pier_recv(pairs[SENDERS].server, RECORD), 20 * MS),
                 PIER_TIMED_OUT);
    pier_limiter_free(limiter);
}

TEST(sends_that_waited_for_their_peers_are_paid_for_when_they_leave)
{
    enum { STREAMS = 20, LATE = 500, SPARE = 100, SLOW = 100 };
    pier_limiter *limiter = new_limiter(PIER_MAX_RATE, STREAMS * LATE + SPARE);
    pair pairs[STREAMS + 1];
    for (size_t i = 0; i <= STREAMS; i++) {
        pier_memory_pair(loop, &pairs[i].client, &pairs[i].server);
        await_ok(
            pier_write(pairs[i].client, scratch(64 * KIB), i < STREAMS ? 64 * KIB : 0, RECORD));
        pier_stream_set_limiter(pairs[i].client, PIER_WRITES, limiter);
    }
    pier_limiter_free(limiter);
    for (size_t i = 0; i < STREAMS; i++)
        pier_write(pairs[i].client, scratch(LATE), LATE, NULL, NULL);
    run_for(MS);
    run_for(200 * MS);
    /* This makes the limiter notice that its bucket is full. */
    send_text(pairs[STREAMS].client, "x");

    pier_time start = os_clock();
    pier_limiter_set_rate(limiter, SLOW);
    for (size_t i = 0; i < STREAMS; i++) {
        await_ok(
            pier_read_exactly(pairs[i].server, scratch(64 * KIB + LATE), 64 * KIB + LATE, RECORD));
        await_ok(pier_drain(pairs[i].client, 0, RECORD));
    }
    const pier_result *write = await_status(
        pier_timeout(loop, pier_write(pairs[STREAMS].client, scratch(MIB), MIB, RECORD), 200 * MS),
        PIER_TIMED_OUT);
    assert_in_range(write->bytes, 0,
                    SPARE + 1 + (uint64_t)((os_clock() - start) * SLOW / PIER_SECOND));
}

TEST(a_send_that_is_older_than_the_limit_costs_the_others_nothing)
{
    pier_limiter *limiter = new_limiter(100, 0);
    pair pairs[2];
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        pier_memory_pair(loop, &pairs[i].client, &pairs[i].server);
    stall(pairs[0].client);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        pier_stream_set_limiter(pairs[i].client, PIER_WRITES, limiter);
    pier_limiter_free(limiter);
    await_ok(pier_read_exactly(pairs[0].server, scratch(128 * KIB), 128 * KIB, RECORD));
    send_text(pairs[1].client, "x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(reads_of_every_kind_are_never_ahead_of_the_rate),
        CASE(writes_and_files_keep_their_order_and_the_rate),
        CASE(a_rate_limits_pipes_and_memory_pairs_too),
        CASE(streams_share_a_limiter_in_turns_and_silent_ones_take_nothing_from_it),
        CASE(the_lower_of_a_streams_own_rate_and_its_limiters_holds),
        CASE(a_stream_that_waits_follows_a_new_rate_or_none),
        CASE(a_whole_queue_follows_a_new_rate_also_when_its_first_streams_have_left),
        CASE(cancelling_a_read_does_not_wait_for_tokens_and_neither_loses_bytes_nor_gains_them),
        CASE(cancelling_a_write_that_waits_for_tokens_spares_those_ahead_of_it),
        CASE(closing_does_not_wait_for_tokens_and_gives_back_those_that_were_claimed),
        CASE(a_limiter_holds_across_the_loops_of_a_group),
        CASE(a_rate_or_a_direction_that_makes_no_sense_is_refused),
        CASE(a_new_limit_holds_for_a_read_that_is_pending),
        CASE(streams_that_send_at_once_get_about_one_burst_and_newcomers_wait_behind_them),
        CASE(sends_that_waited_for_their_peers_are_paid_for_when_they_leave),
        CASE(a_send_that_is_older_than_the_limit_costs_the_others_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
