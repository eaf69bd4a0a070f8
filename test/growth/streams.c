/* Cost grows linearly for the queues of one stream, and for many streams under one limiter. */
#include "counter.h"
#include "layers.h"
#include "simulation.h"

enum { SMALL = 8, PAIR_CAPACITY = 64 * 1024 };

static pair ends;
static char bytes[PAIR_CAPACITY], read_buffer[PAIR_CAPACITY];

/* Fills a memory pair, which then accepts only as many bytes as are read. */
static void fill_pair(void)
{
    ends = memory_pair();
    await_ok(pier_write(ends.client, bytes, PAIR_CAPACITY, RECORD));
    count_from_here();
}

static void read_in_pieces(size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        assert_true(pier_read_exactly(ends.server, read_buffer, size, TALLY) > 0);
        await_tally(1);
    }
}

static void write_small(size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_true(pier_write(ends.client, bytes, SMALL, NULL, NULL) > 0);
}

static void read_small_writes(size_t count)
{
    fill_pair();
    write_small(count);
    read_in_pieces(count, SMALL);
}

static void read_a_vector_in_pieces(size_t count)
{
    fill_pair();
    pier_bytes *pieces = scratch(count * sizeof *pieces);
    for (size_t i = 0; i < count; i++)
        pieces[i] = (pier_bytes){bytes, SMALL};
    assert_true(pier_writev(ends.client, pieces, count, NULL, NULL) > 0);
    read_in_pieces(count, SMALL);
}

static void read_ahead_of_empty_writes(size_t count)
{
    fill_pair();
    pier_write(ends.client, bytes, count * SMALL, NULL, NULL);
    for (size_t i = 0; i < count; i++)
        assert_true(pier_write(ends.client, NULL, 0, NULL, NULL) > 0);
    read_in_pieces(count, SMALL);
}

static void read_unevenly(size_t count)
{
    fill_pair();
    write_small(count);
    for (size_t left = count; left >= 20; left -= 20) {
        read_in_pieces(2, SMALL);
        read_in_pieces(1, (size_t)18 * SMALL);
    }
}

TEST(a_write_queue_that_is_taken_a_little_at_a_time_costs_in_step_with_its_length)
{
    assert_linear(read_small_writes, 400);
    assert_linear(read_a_vector_in_pieces, 400);
    assert_linear(read_ahead_of_empty_writes, 400);
    assert_linear(read_unevenly, 400);
}

static void discard(void *user, const pier_result *result)
{
    if (!result || result->status == PIER_OK)
        pier_recv(user, discard, user);
}

static void send_small_writes(size_t count)
{
    count_from_here();
    discard(ends.server, NULL);
    write_small(count);
    await_ok(pier_drain(ends.client, 0, RECORD));
}

static void send_at_a_rate(size_t count)
{
    SIMULATE(.seed = 1);
    ends = connect_across(NULL);
    assert_status(pier_stream_set_rate(ends.client, PIER_WRITES, 1000), PIER_OK);
    send_small_writes(count);
}

static void send_through_tiny_buffers(size_t count)
{
    SIMULATE(.seed = 1, .faults = PIER_SIM_SHORT_IO);
    ends = connect_across(PIER_OPTS(pier_tcp_opts, .send_buffer = 1, .receive_buffer = 1));
    send_small_writes(count);
}

static void send_through_a_layer(size_t count)
{
    ends = with_blocks(memory_pair());
    send_small_writes(count);
}

TEST(small_writes_cost_in_step_with_their_number_under_a_rate_tiny_buffers_or_a_layer)
{
    assert_linear(send_at_a_rate, 400);
    assert_linear(send_through_tiny_buffers, 1500);
    assert_linear(send_through_a_layer, 3000);
}

static void drain_behind_each_write(size_t count)
{
    fill_pair();
    for (size_t i = 0; i < count; i++) {
        write_small(1);
        assert_true(pier_drain(ends.client, 0, NULL, NULL) > 0);
    }
    read_in_pieces(count, SMALL);
    await_ok(pier_drain(ends.client, 0, RECORD));
}

static void drain_to_each_mark(size_t count)
{
    fill_pair();
    write_small(count);
    const size_t *marks = shuffled(count);
    for (size_t i = 0; i < count; i++)
        assert_true(pier_drain(ends.client, marks[i] * SMALL, NULL, NULL) > 0);
    read_in_pieces(count, SMALL);
    await_ok(pier_drain(ends.client, 0, RECORD));
}

TEST(drains_cost_in_step_with_their_number_whatever_their_marks)
{
    assert_linear(drain_behind_each_write, 400);
    assert_linear_in_any_order(drain_to_each_mark, 400);
}

static pier_op start_write(void)
{
    return pier_write(ends.client, bytes, SMALL, TALLY);
}

static pier_op start_write_and_drain(void)
{
    pier_op write = start_write();
    pier_drain(ends.client, 0, NULL, NULL);
    return write;
}

/* This uses the simulator's clock. On a real clock, the loop would trim its memory during any run
 * that takes over a second, so a slow machine would count more steps. */
static void stall_pair(void)
{
    SIMULATE(.seed = 1);
    fill_pair();
    pier_write(ends.client, bytes, PAIR_CAPACITY, NULL, NULL);
}

static pier_op start_drain(void)
{
    static uint64_t seed;
    return pier_drain(ends.client, random_below(&seed, PAIR_CAPACITY), TALLY);
}

TEST(writes_and_drains_that_are_interrupted_cost_in_step_with_their_number)
{
    assert_interrupts_are_linear(fill_pair, start_write, 400);
    assert_interrupts_are_linear(fill_pair, start_write_and_drain, 400);
    assert_interrupts_are_linear(stall_pair, start_drain, 2000);
}

/* The read makes room for the first write, so that write has been sent when it is cancelled. */
static void cancel_each_write_too_late(size_t count)
{
    fill_pair();
    pier_op *writes = scratch(count * sizeof *writes);
    for (size_t i = 0; i < count; i++)
        writes[i] = pier_write(ends.client, bytes, SMALL, RECORD);
    for (size_t i = 0; i < count; i++) {
        pier_loop_step(loop, 0);
        pier_read_exactly(ends.server, read_buffer, SMALL, TALLY);
        pier_cancel(loop, writes[i]);
        await_ok(writes[i]);
    }
}

TEST(cancels_that_lose_to_their_writes_cost_in_step_with_their_number)
{
    assert_linear(cancel_each_write_too_late, 400);
}

static pier_op start_read(void)
{
    return pier_read(ends.client, read_buffer, SMALL, TALLY);
}

static pier_op start_frame_read(void)
{
    return pier_read_frame(ends.client, PIER_OPTS(pier_framing, PIER_FRAME_LINE), TALLY);
}

static pier_op start_idle_wait(void)
{
    return pier_idle(ends.client, PIER_BOTH, 100 * TEST_TIMEOUT, TALLY);
}

TEST(reads_and_idle_waits_that_are_interrupted_cost_in_step_with_their_number)
{
    assert_interrupts_are_linear(fill_pair, start_read, 400);
    assert_interrupts_are_linear(fill_pair, start_frame_read, 400);
    assert_interrupts_are_linear(fill_pair, start_idle_wait, 400);
}

static void read_a_line_by_the_byte(size_t count)
{
    ends = memory_pair();
    pier_op line = pier_read_frame(ends.server, PIER_OPTS(pier_framing, PIER_FRAME_LINE), RECORD);
    for (size_t i = 0; i < count; i++) {
        pier_write(ends.client, i + 1 < count ? "x" : "\n", 1, TALLY);
        await_tally(1);
    }
    assert_int_equal(await_ok(line)->bytes, count - 1);
}

TEST(a_frame_that_arrives_a_byte_at_a_time_costs_in_step_with_its_length)
{
    assert_linear(read_a_line_by_the_byte, 3000);
}

static pier_op *queue_at_one_limiter(size_t count, uint64_t rate)
{
    SIMULATE(.seed = 1);
    pier_limiter *limiter;
    assert_status(pier_limiter_new(loop, rate, NULL, &limiter), PIER_OK);
    pier_op *writes = scratch(count * sizeof *writes);
    count_from_here();
    for (size_t i = 0; i < count; i++) {
        ends = memory_pair();
        assert_status(pier_stream_set_limiter(ends.client, PIER_WRITES, limiter), PIER_OK);
        writes[i] = pier_write(ends.client, bytes, 1000, TALLY);
    }
    pier_limiter_free(limiter);
    return writes;
}

static void share_a_limiter(size_t count)
{
    queue_at_one_limiter(count, 25000);
    assert_status(pier_loop_run(loop), PIER_OK);
    await_tally(count);
}

static void give_up_at_a_limiter(size_t count)
{
    const pier_op *writes = queue_at_one_limiter(count, 100);
    run_for(MS);
    const size_t *turns = shuffled(count);
    for (size_t i = 0; i < count; i++)
        pier_cancel(loop, writes[turns[i]]);
    await_tally(count);
}

TEST(streams_that_wait_for_one_limiter_cost_in_step_with_their_number)
{
    assert_linear(share_a_limiter, 200);
    assert_linear_in_any_order(give_up_at_a_limiter, 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_write_queue_that_is_taken_a_little_at_a_time_costs_in_step_with_its_length),
        SIM_CASE(small_writes_cost_in_step_with_their_number_under_a_rate_tiny_buffers_or_a_layer),
        CASE(drains_cost_in_step_with_their_number_whatever_their_marks),
        SIM_CASE(writes_and_drains_that_are_interrupted_cost_in_step_with_their_number),
        CASE(cancels_that_lose_to_their_writes_cost_in_step_with_their_number),
        CASE(reads_and_idle_waits_that_are_interrupted_cost_in_step_with_their_number),
        CASE(a_frame_that_arrives_a_byte_at_a_time_costs_in_step_with_its_length),
        SIM_CASE(streams_that_wait_for_one_limiter_cost_in_step_with_their_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
