/* Reading from a stream. */
#include "fixture.h"

static const size_t sizes_around_the_buffers[] = {
    0, 1, 4 * KIB - 1, 4 * KIB, 4 * KIB + 1, 64 * KIB - 1, 64 * KIB, 64 * KIB + 1, 3 * MIB};

static void check_data_with_fin(size_t size, bool pooled, bool read_first)
{
    pair ends = connect_pair();
    uint8_t *into = scratch(4 * KIB);
    pier_op read = 0;
    if (read_first) {
        read =
            pooled ? pier_recv(ends.server, RECORD) : pier_read(ends.server, into, 4 * KIB, RECORD);
        pier_loop_step(loop, 0);
    }
    pier_write(ends.client, patterned(size), size, NULL, NULL);
    pier_op shutdown = pier_shutdown(ends.client, RECORD);
    if (size < 8 * KIB)
        await_ok(shutdown);

    uint64_t total = 0;
    for (const pier_result *result;; total += result->bytes, read = 0) {
        if (!read)
            read = pooled ? pier_recv(ends.server, RECORD)
                          : pier_read(ends.server, into, 4 * KIB, RECORD);
        result = await(read);
        if (result->status != PIER_OK)
            break;
        assert_true(result->bytes > 0);
        assert_pattern(result->data, (size_t)result->bytes, total);
    }
    await_status(read, PIER_END);
    assert_int_equal(total, size);
}

TEST(data_that_comes_with_the_fin_is_all_read_and_then_the_stream_ends)
{
    for (size_t i = 0; i < COUNT_OF(sizes_around_the_buffers); i++) {
        for (unsigned variant = 0; variant < 4; variant++)
            check_data_with_fin(sizes_around_the_buffers[i], variant & 1, variant & 2);
    }
}

static void say_and_hang_up(void *user, const pier_result *result)
{
    (void)user;
    assert_status(result->status, PIER_OK);
    pier_write(result->stream, "bye", 3, NULL, NULL);
    pier_shutdown(result->stream, NULL, NULL);
}

TEST(a_fin_that_comes_in_one_event_with_the_data_is_not_lost)
{
    /* The peer has its own loop, so that the data and the FIN arrive before this loop runs. */
    pier_loop *other;
    assert_status(pier_loop_new(SAME_HOST_OPTS, &other), PIER_OK);
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    pier_connect(other, "127.0.0.1", port_of(listener), NULL, say_and_hang_up, NULL);
    pier_stream *server = await_ok(pier_accept(listener, RECORD))->stream;
    pier_op read = pier_read_exactly(server, scratch(100), 100, RECORD);
    pier_loop_step(loop, 0);

    pier_loop_run(other);
    assert_int_equal(await_status(read, PIER_END)->bytes, 3);
    pier_loop_free(other);
}

TEST(the_end_of_a_stream_repeats_and_leaves_the_other_direction_open)
{
    pair ends = connect_pair();
    await_ok(pier_shutdown(ends.client, RECORD));
    for (int i = 0; i < 3; i++) {
        const pier_result *end = await_status(pier_recv(ends.server, RECORD), PIER_END);
        assert_null(end->buf);
        assert_int_equal(end->bytes + (uint64_t)end->os_error, 0);
    }
    assert_loop_sleeps();
    send_text(ends.server, "still open");
    expect_text(ends.client, "still open");
}

TEST(a_read_takes_no_more_than_it_has_room_for)
{
    pair ends = connect_pair();
    char *into = scratch(8);
    send_text(ends.client, "abcdef");
    const pier_result *result = await_ok(pier_read(ends.server, into, 1, RECORD));
    assert_ptr_equal(result->stream, ends.server);
    assert_ptr_equal(result->data, into);
    assert_string_equal(into, "a");
    expect_text(ends.server, "bcdef");
}

TEST(an_exact_read_waits_for_all_its_bytes)
{
    pair ends = connect_pair();
    char *into = scratch(7);
    pier_op read = pier_read_exactly(ends.server, into, 6, RECORD);
    send_text(ends.client, "abc");
    run_for(10 * MS);
    assert_null(outcome_of(read));
    send_text(ends.client, "defg");
    assert_int_equal(await_ok(read)->bytes, 6);
    assert_string_equal(into, "abcdef");
    expect_text(ends.server, "g");
}

TEST(an_exact_read_that_meets_the_end_says_how_far_it_got)
{
    pair ends = connect_pair();
    char *into = scratch(10);
    send_text(ends.client, "abc");
    pier_shutdown(ends.client, NULL, NULL);
    assert_int_equal(await_status(pier_read_exactly(ends.server, into, 9, RECORD), PIER_END)->bytes,
                     3);
    assert_string_equal(into, "abc");
}

TEST(queued_reads_are_served_in_order)
{
    pair ends = connect_pair();
    uint8_t *into = scratch(5 * MIB);
    pier_op first = pier_read_exactly(ends.server, into, 3, RECORD);
    pier_op empty = pier_read_exactly(ends.server, NULL, 0, RECORD);
    pier_op large = pier_read_exactly(ends.server, into + 3, 5 * MIB - 3, RECORD);
    pier_op last = pier_recv(ends.server, RECORD);
    pier_write(ends.client, patterned(5 * MIB + 1), 5 * MIB + 1, NULL, NULL);

    assert_before(first, empty);
    assert_before(empty, large);
    assert_before(large, last);
    assert_pattern(into, 5 * MIB, 0);
    assert_pattern(await_ok(last)->data, 1, 5 * MIB);
}

TEST(a_retained_buffer_keeps_its_bytes_while_others_come)
{
    pair ends = connect_pair();
    send_text(ends.client, "first");
    const pier_result *first = await_ok(pier_recv(ends.server, RECORD));
    send_text(ends.client, "other");
    await_ok(pier_recv(ends.server, RECORD));
    assert_ptr_equal(first->data, pier_buf_data(first->buf));
    assert_int_equal(pier_buf_size(first->buf), 5);
    assert_memory_equal(first->data, "first", 5);
}

TEST(a_stream_that_is_not_read_holds_its_peer_back_and_costs_no_memory)
{
    pair ends = connect_narrow_pair();
    pier_op write = stall(ends.client);
    size_t before = bytes_allocated();
    run_for(50 * MS);
    assert_null(outcome_of(write));
    assert_true(bytes_allocated() <= before + KIB);

    pier_shutdown(ends.client, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), STALLING_SIZE);
}

TEST(a_reset_reaches_a_pending_read)
{
    pair ends = connect_pair();
    pier_op receive = pier_recv(ends.server, RECORD);
    pier_loop_step(loop, 0);
    reset_stream(ends.client);
    assert_true(await_status(receive, PIER_RESET)->os_error != 0);
    await_status(pier_recv(ends.server, RECORD), PIER_RESET);
    await_status(pier_write(ends.server, "x", 1, RECORD), PIER_RESET);
}

TEST(a_reset_that_came_earlier_is_not_taken_for_the_end)
{
    for (int pooled = 0; pooled < 2; pooled++) {
        pair ends = connect_pair();
        reset_stream(ends.client);
        run_for(10 * MS);
        await_status(pooled ? pier_recv(ends.server, RECORD)
                            : pier_read(ends.server, scratch(1), 1, RECORD),
                     PIER_RESET);
    }
}

TEST(a_reset_is_not_taken_for_the_end_after_a_shutdown)
{
    for (int pooled = 0; pooled < 2; pooled++) {
        pair ends = connect_pair();
        await_ok(pier_shutdown(ends.server, RECORD));
        await_status(pier_recv(ends.client, RECORD), PIER_END);
        reset_stream(ends.client);
        run_for(10 * MS);
        await_status(pooled ? pier_recv(ends.server, RECORD)
                            : pier_read(ends.server, scratch(1), 1, RECORD),
                     PIER_RESET);
    }
}

TEST(a_reply_before_a_reset_survives_the_write_that_fails)
{
    pair ends = connect_pair();
    send_text(ends.server, "go away");
    reset_stream(ends.server);
    const pier_result *write;
    RUN_UNTIL((write = await(pier_write(ends.client, "x", 1, RECORD)))->status != PIER_OK);
    assert_status(write->status, PIER_RESET);

    char *reply = scratch(100);
    await_status(pier_read_exactly(ends.client, reply, 99, RECORD), PIER_RESET);
    if (os_keeps_data_after_reset)
        assert_string_equal(reply, "go away");
}

TEST(a_reset_that_a_write_met_first_reaches_a_read_that_was_waiting)
{
    for (int steps = 0; steps < 4; steps++) {
        pair ends = connect_pair();
        pier_op receive = pier_recv(ends.client, RECORD);
        pier_loop_step(loop, 0);
        pier_reset(ends.server, NULL, NULL);
        for (int i = 0; i < steps; i++)
            pier_loop_step(loop, 0);
        pier_write(ends.client, "x", 1, NULL, NULL);
        await_status(receive, PIER_RESET);
    }
}

TEST(bad_reads_are_refused_without_a_callback)
{
    pier_stream *stream = connect_pair().server;
    char byte;
    assert_status(pier_read(NULL, &byte, 1, RECORD), PIER_INVALID);
    assert_status(pier_read(stream, NULL, 1, RECORD), PIER_INVALID);
    assert_status(pier_read(stream, &byte, 0, RECORD), PIER_INVALID);
    assert_status(pier_read_exactly(stream, NULL, 1, RECORD), PIER_INVALID);
    assert_status(pier_recv(stream, NULL, NULL), PIER_INVALID);
    assert_false(pier_loop_busy(loop));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(data_that_comes_with_the_fin_is_all_read_and_then_the_stream_ends),
        CASE(a_fin_that_comes_in_one_event_with_the_data_is_not_lost),
        CASE(the_end_of_a_stream_repeats_and_leaves_the_other_direction_open),
        CASE(a_read_takes_no_more_than_it_has_room_for),
        CASE(an_exact_read_waits_for_all_its_bytes),
        CASE(an_exact_read_that_meets_the_end_says_how_far_it_got),
        CASE(queued_reads_are_served_in_order),
        CASE(a_retained_buffer_keeps_its_bytes_while_others_come),
        CASE(a_stream_that_is_not_read_holds_its_peer_back_and_costs_no_memory),
        CASE(a_reset_reaches_a_pending_read),
        CASE(a_reset_that_came_earlier_is_not_taken_for_the_end),
        CASE(a_reset_is_not_taken_for_the_end_after_a_shutdown),
        CASE(a_reply_before_a_reset_survives_the_write_that_fails),
        CASE(a_reset_that_a_write_met_first_reaches_a_read_that_was_waiting),
        CASE(bad_reads_are_refused_without_a_callback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
