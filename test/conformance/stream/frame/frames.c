/* Reading and writing frames on a stream, mixed with its other reads and writes. */
#include "fixture.h"

static const pier_framing line = {sizeof line, PIER_FRAME_LINE};
static const pier_framing sized = {sizeof sized, PIER_FRAME_LENGTH, .strip = 4};

static void assert_frame(const pier_result *result, const char *text)
{
    assert_int_equal(result->bytes, strlen(text));
    assert_memory_equal(result->data, text, strlen(text));
    assert_ptr_equal(result->data, pier_buf_data(result->buf));
    assert_int_equal(result->bytes, pier_buf_size(result->buf));
}

static const pier_result *expect_frame(pier_stream *stream, const pier_framing *framing,
                                       const char *text)
{
    const pier_result *result = await_ok(pier_read_frame(stream, framing, RECORD));
    assert_frame(result, text);
    assert_ptr_equal(result->stream, stream);
    return result;
}

TEST(the_framing_changes_from_read_to_read_and_back_to_raw_bytes_without_loss)
{
    pair ends = connect_pair();
    send_text(ends.client, "5\r\nhelloabcdef\nraw and ");
    const pier_result *first = expect_frame(ends.server, &line, "5");
    const pier_result *second =
        expect_frame(ends.server, PIER_FRAMING(PIER_FRAME_FIXED, .length = 5), "hello");
    assert_ptr_equal(second->data, (const char *)first->data + 3);

    char two[2];
    assert_int_equal(await_ok(pier_read(ends.server, two, 2, RECORD))->bytes, 2);
    assert_memory_equal(two, "ab", 2);
    expect_frame(ends.server, &line, "cdef");
    send_text(ends.client, "more");
    expect_text(ends.server, "raw and more");

    send_text(ends.client, "x\nrest");
    pier_shutdown(ends.client, NULL, NULL);
    expect_frame(ends.server, &line, "x");
    assert_frame(await_ok(pier_recv(ends.server, RECORD)), "rest");
    await_status(pier_read_frame(ends.server, &line, RECORD), PIER_END);
    await_status(pier_recv(ends.server, RECORD), PIER_END);
}

static void read_another(void *third, const pier_result *result)
{
    record(NULL, result);
    *(pier_op *)third = pier_read_frame(result->stream, &line, RECORD);
}

TEST(reads_of_any_kind_complete_in_the_order_started_and_copy_their_framing)
{
    pair ends = connect_pair();
    char delimiter[] = "::";
    pier_framing framing = {sizeof framing, PIER_FRAME_DELIMITED, .delimiter = delimiter};
    char two[2];
    pier_op fourth = 0;
    pier_op first = pier_read_frame(ends.server, &line, read_another, &fourth);
    pier_op second = pier_read_exactly(ends.server, two, 2, RECORD);
    pier_op third = pier_read_frame(ends.server, &framing, RECORD);
    delimiter[0] = '?';
    framing.kind = PIER_FRAME_VARINT;
    send_text(ends.client, "1\n223::4\n");
    assert_before(first, second);
    assert_before(second, third);
    assert_before(third, fourth);
    assert_frame(await_ok(third), "3");
    assert_frame(await_ok(fourth), "4");
}

TEST(a_frame_read_that_ends_early_or_fails_takes_nothing_from_the_stream)
{
    pair ends = connect_pair();
    send_text(ends.client, "half");
    const pier_result *late = await_status(
        pier_timeout(loop, pier_read_frame(ends.server, &line, RECORD), 20 * MS), PIER_TIMED_OUT);
    assert_null(late->buf);
    assert_int_equal(late->bytes, 0);
    send_text(ends.client, " a line\ntoo long\nend");
    pier_shutdown(ends.client, NULL, NULL);
    expect_frame(ends.server, &line, "half a line");

    for (int i = 0; i < 2; i++)
        await_status(
            pier_read_frame(ends.server, PIER_FRAMING(PIER_FRAME_LINE, .limit = 3), RECORD),
            PIER_TOO_LARGE);
    expect_frame(ends.server, &line, "too long");
    await_status(pier_read_frame(ends.server, &sized, RECORD), PIER_TRUNCATED);
    const pier_result *rest =
        await_status(pier_read_exactly(ends.server, scratch(4), 4, RECORD), PIER_END);
    assert_int_equal(rest->bytes, 3);
    assert_memory_equal(rest->data, "end", 3);
}

TEST(a_frame_that_came_in_time_beats_the_deadline)
{
    pair ends = connect_pair();
    pier_op read = pier_read_frame(ends.server, &line, RECORD);
    send_text(ends.client, "in time\n");
    os_sleep(50 * MS);
    pier_timeout(loop, read, 0);
    assert_frame(await_ok(read), "in time");
}

TEST(a_reset_inside_a_line_is_a_reset_and_no_last_line)
{
    pair ends = connect_pair();
    send_text(ends.client, "one\ntwo\nthr");
    expect_frame(ends.server, &line, "one");
    reset_stream(ends.client);
    expect_frame(ends.server, &line, "two");
    await_status(pier_read_frame(ends.server, &line, RECORD), PIER_RESET);
}

TEST(an_oversized_frame_is_skipped_in_bounded_memory_even_by_a_raw_read)
{
    const pier_framing *framings[] = {
        PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_DISCARD, .limit = 100),
        PIER_FRAMING(PIER_FRAME_VARINT, .flags = PIER_FRAME_DISCARD, .limit = 100)};
    for (size_t i = 0; i < COUNT_OF(framings); i++) {
        pair ends = connect_pair();
        pier_write_frame(ends.client, PIER_FRAMING(framings[i]->kind), scratch(8 * MIB), 8 * MIB,
                         NULL, NULL);
        pier_write(ends.client, "after", 5, NULL, NULL);
        size_t before = bytes_allocated();
        await_status(pier_read_frame(ends.server, framings[i], RECORD), PIER_TOO_LARGE);
        char after[5];
        pier_op read = pier_read_exactly(ends.server, after, 5, RECORD);
        while (!outcome_of(read)) {
            pier_loop_step(loop, MS);
            assert_true(bytes_allocated() < before + 512 * KIB + 2 * LAYER_MEMORY);
        }
        await_ok(read);
        assert_memory_equal(after, "after", 5);
    }
}

TEST(each_way_of_writing_a_frame_gives_the_same_bytes_at_any_size)
{
    const pier_framing *framings[] = {
        &sized, PIER_FRAMING(PIER_FRAME_VARINT),
        PIER_FRAMING(PIER_FRAME_LENGTH, .offset = 1, .width = 3, .strip = 4),
        PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "-- a long delimiter --")};
    const size_t sizes[] = {1, 127, 128, 512, 513, 64 * KIB, MIB + 1};
    pair ends = connect_pair();
    uint8_t *data = patterned(MIB + 1);
    for (size_t i = 0; i < COUNT_OF(framings) * COUNT_OF(sizes); i++) {
        const pier_framing *framing = framings[i % COUNT_OF(framings)];
        size_t size = sizes[i / COUNT_OF(framings)];
        pier_buf *copy = pier_buf_copy(loop, data, size);
        pier_op write = pier_write_frame(ends.client, framing, data, size, RECORD);
        pier_write_frame_copy(ends.client, framing, pier_buf_data(copy), size, NULL, NULL);
        pier_write_frame_buf(ends.client, framing, copy, NULL, NULL);
        pier_buf_release(copy);
        for (int way = 0; way < 3; way++) {
            const pier_result *frame = await_ok(pier_read_frame(ends.server, framing, RECORD));
            assert_int_equal(frame->bytes, size - framing->offset);
            assert_pattern(frame->data, size - framing->offset, framing->offset);
        }
        assert_true(await_ok(write)->bytes > size);
    }
    assert_status(pier_write_frame(ends.client, &line, "a\nb", 3, RECORD), PIER_BAD_FRAME);
    pier_write_frame(ends.client, PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_CRLF), "a", 1,
                     NULL, NULL);
    expect_text(ends.server, "a\r\n");
}

static void echo_lines(void *count, const pier_result *result)
{
    if (result->status != PIER_OK)
        return;
    ++*(size_t *)count;
    assert_true(pier_write_frame_buf(result->stream, &line, result->buf, NULL, NULL) > 0);
    assert_true(pier_read_frame(result->stream, &line, echo_lines, count) > 0);
}

TEST(the_replies_to_a_run_of_frames_leave_together_and_cost_no_allocation)
{
    static size_t count;
    pair ends = connect_pair();
    char *lines = memset(scratch(201), '\n', 200);
    char back[200];
    pier_read_frame(ends.server, &line, echo_lines, &count);
    for (int round = 0; round < 3; round++) {
        uint64_t sends = stats().sends;
        size_t before = allocations();
        send_text(ends.client, lines);
        await_ok(pier_read_exactly(ends.client, back, sizeof back, RECORD));
        assert_int_equal(stats().sends - sends, 2);
        assert_true(round == 0 || allocations() == before);
    }
    assert_int_equal(count, 600);
}

static void read_nothing_for_ever(void *count, const pier_result *result)
{
    ++*(size_t *)count;
    pier_read_frame(result->stream, PIER_FRAMING(PIER_FRAME_FIXED), read_nothing_for_ever, count);
}

TEST(frames_that_are_always_ready_starve_nothing)
{
    static size_t count;
    pair busy = connect_pair();
    pair other = connect_pair();
    pier_read_frame(busy.server, PIER_FRAMING(PIER_FRAME_FIXED), read_nothing_for_ever, &count);
    assert_int_equal(count, 0);
    assert_in_range(pier_loop_step(loop, 0), 2, 10000);
    run_for(MS);
    send_text(other.client, "served");
    expect_text(other.server, "served");
}

TEST(a_reader_that_stops_gets_no_further_frame_and_holds_bounded_memory)
{
    pair ends = connect_narrow_pair();
    pier_op write = pier_write(ends.client, memset(scratch(STALLING_SIZE), '\n', STALLING_SIZE),
                               STALLING_SIZE, RECORD);
    size_t before = bytes_allocated();
    expect_frame(ends.server, &line, "");
    run_for(100 * MS);
    assert_int_equal(stats().operations, 1);
    assert_null(outcome_of(write));
    assert_true(bytes_allocated() < before + 256 * KIB + 2 * LAYER_MEMORY);
    assert_loop_sleeps();
}

TEST(a_connection_that_waits_for_a_frame_holds_no_more_than_its_part)
{
    pair ends = connect_pair();
    char *lines = memset(scratch(60001), 'x', 60000);
    lines[59989] = '\n';
    send_text(ends.client, lines);
    await_ok(pier_read_frame(ends.server, &line, RECORD));
    forget_outcomes();
    pier_op read = pier_read_frame(ends.server, &line, RECORD);
    RUN_UNTIL(stats().buffer_bytes == 64);
    send_text(ends.client, "\n");
    assert_frame(await_ok(read), "xxxxxxxxxx");
    forget_outcomes();
    pier_read_frame(ends.server, &line, RECORD);
    assert_int_equal(stats().buffers, 0);
}

TEST(closing_ends_the_frame_reads_in_order_and_frees_what_was_read_ahead)
{
    for (int flushes = 0; flushes < 2; flushes++) {
        pair ends = connect_pair();
        send_text(ends.client, "one\nunfinished");
        expect_frame(ends.server, &line, "one");
        pier_op first = pier_read_frame(ends.server, &line, RECORD);
        pier_op second = pier_read_frame(ends.server, &sized, RECORD);
        assert_true((flushes ? pier_flush_close(ends.server, NULL, NULL)
                             : pier_close(ends.server, NULL, NULL)) >= 0);
        assert_status(pier_read_frame(ends.server, &line, RECORD), PIER_CLOSED);
        assert_before(first, second);
        await_status(first, PIER_CLOSED);
        await_status(second, PIER_CLOSED);
        close_stream(ends.client);
        pier_loop_run(loop);
        forget_outcomes();
        assert_int_equal(stats().buffers, 0);
    }
}

static pier_op read_some(uint64_t *seed, pier_stream *stream, uint8_t *into)
{
    uint32_t size = 1 + random_below(seed, random_below(seed, 4) ? 300 : 100000);
    switch (random_below(seed, 6)) {
    case 0:
        return pier_read(stream, into, size, RECORD);
    case 1:
        return pier_read_exactly(stream, into, size, RECORD);
    case 2:
        return pier_recv(stream, RECORD);
    default:
        return pier_read_frame(stream, PIER_FRAMING(PIER_FRAME_FIXED, .length = size), RECORD);
    }
}

TEST(reads_of_every_kind_that_are_cancelled_or_lack_memory_at_random_join_up_exactly)
{
    enum { TOTAL = 4 * 1024 * 1024 };
    pair ends = connect_pair();
    uint8_t *data = patterned(TOTAL);
    uint8_t *into = scratch(100000);
    uint64_t seed = 1;
    size_t starved = 0;
    for (size_t sent = 0, got = 0; got < TOTAL; forget_outcomes()) {
        size_t more = random_below(&seed, random_below(&seed, 8) ? 500 : 60000);
        more = more < TOTAL - sent ? more : TOTAL - sent;
        pier_write(ends.client, data + sent, more, NULL, NULL);
        sent += more;
        fail_allocations_after(random_below(&seed, 4) ? SIZE_MAX : 0);
        pier_op read = read_some(&seed, ends.server, into);
        for (uint32_t steps = random_below(&seed, 3); steps > 0; steps--)
            pier_loop_step(loop, 0);
        pier_cancel(loop, read);
        starved += allow_allocations();
        if (read == PIER_NO_MEMORY)
            continue;
        const pier_result *result = await(read);
        assert_true(result->status == PIER_OK || result->status == PIER_CANCELLED ||
                    result->status == PIER_NO_MEMORY);
        assert_pattern(result->data, (size_t)result->bytes, got);
        got += (size_t)result->bytes;
    }
    assert_true(starved > 0);
}

TEST(a_frame_read_needs_a_stream_a_framing_and_a_callback)
{
    pair ends = connect_pair();
    assert_status(pier_read_frame(NULL, &line, RECORD), PIER_INVALID);
    assert_status(pier_read_frame(ends.server, NULL, RECORD), PIER_INVALID);
    assert_status(pier_read_frame(ends.server, &line, NULL, NULL), PIER_INVALID);
    assert_status(pier_write_frame(ends.server, &line, NULL, 1, RECORD), PIER_INVALID);
    assert_status(pier_write_frame_buf(ends.server, &line, NULL, RECORD), PIER_INVALID);
}

TEST(one_input_cut_at_every_offset_by_a_cancelled_read_gives_the_same_frames_and_errors)
{
    static const char input[] = "ab\r\nabc\r\nabcd\r\nabcdefg\nok\n";
    static const char *const frames[] = {"ab", "abc", NULL, NULL, "ok"};
    const pier_framing *framing =
        PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_DISCARD, .limit = 3);
    pair ends;
    pier_memory_pair(loop, &ends.client, &ends.server);
    for (size_t cut = 0; cut < sizeof input; cut++) {
        await_ok(pier_write(ends.client, input, cut, RECORD));
        for (size_t i = 0; i < COUNT_OF(frames); i++) {
            const pier_result *read =
                await(pier_timeout(loop, pier_read_frame(ends.server, framing, RECORD), MS));
            if (read->status == PIER_TIMED_OUT) {
                send_text(ends.client, input + cut);
                read = await(pier_read_frame(ends.server, framing, RECORD));
            }
            assert_status(read->status, frames[i] ? PIER_OK : PIER_TOO_LARGE);
            if (frames[i])
                assert_frame(read, frames[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_framing_changes_from_read_to_read_and_back_to_raw_bytes_without_loss),
        CASE(reads_of_any_kind_complete_in_the_order_started_and_copy_their_framing),
        CASE(a_frame_read_that_ends_early_or_fails_takes_nothing_from_the_stream),
        CASE(a_frame_that_came_in_time_beats_the_deadline),
        CASE(a_reset_inside_a_line_is_a_reset_and_no_last_line),
        CASE(an_oversized_frame_is_skipped_in_bounded_memory_even_by_a_raw_read),
        CASE(each_way_of_writing_a_frame_gives_the_same_bytes_at_any_size),
        CASE(the_replies_to_a_run_of_frames_leave_together_and_cost_no_allocation),
        CASE(frames_that_are_always_ready_starve_nothing),
        CASE(a_reader_that_stops_gets_no_further_frame_and_holds_bounded_memory),
        CASE(a_connection_that_waits_for_a_frame_holds_no_more_than_its_part),
        CASE(closing_ends_the_frame_reads_in_order_and_frees_what_was_read_ahead),
        CASE(reads_of_every_kind_that_are_cancelled_or_lack_memory_at_random_join_up_exactly),
        CASE(a_frame_read_needs_a_stream_a_framing_and_a_callback),
        CASE(one_input_cut_at_every_offset_by_a_cancelled_read_gives_the_same_frames_and_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
