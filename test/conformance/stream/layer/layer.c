/* What pier does for a layer, and what it requires of a layer. The stream topics also run over
 * layers. */
#include "layers.h"

#define LAYER(...) PIER_OPTS(pier_layer, __VA_ARGS__)

static pier_stream *wrap(pier_stream *stream, const pier_layer *layer, void *state)
{
    return await_ok(pier_wrap(stream, layer, state, RECORD))->stream;
}

static pier_status shout(void *state, pier_passage *passage)
{
    (void)state;
    for (size_t i = 0; i < passage->input.size; i++)
        pier_bytebuf_put_uint(passage->wire, ((const uint8_t *)passage->input.data)[i] & ~0x20U, 1,
                              PIER_BIG_ENDIAN);
    return PIER_OK;
}

TEST(a_layer_needs_only_the_functions_that_it_has_a_use_for)
{
    pair ends = connect_pair();
    pier_stream *loud = wrap(ends.client, LAYER(.encode = shout), NULL);
    send_text(loud, "hello");
    expect_text(ends.server, "HELLO");
    send_text(ends.server, "as it is");
    close_stream(ends.server);
    expect_text(loud, "as it is");
    await_status(pier_recv(loud, RECORD), PIER_END);
}

TEST(layers_go_on_any_stream_and_stack_and_each_can_be_found)
{
    NOT_SIMULATED("it has no pipes");
    pair ends[2] = {memory_pair()};
    assert_status(pier_pipe(loop, &ends[1].server, &ends[1].client), PIER_OK);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        int own = 0;
        pier_stream *writer = wrap(ends[i].client, LAYER(.encode = shout), &own);
        writer = wrap(writer, LAYER(.flags = 0), NULL);
        assert_ptr_equal(pier_layer_state(writer, LAYER(.encode = shout)), &own);
        assert_null(pier_layer_state(writer, &blocks));
        assert_null(pier_layer_state(ends[i].server, &blocks));
        assert_status(pier_tcp_peer_addr(writer, &(pier_addr){0}), PIER_INVALID);
        pier_write(writer, "last", 4, NULL, NULL);
        pier_op close = pier_flush_close(writer, RECORD);
        assert_null(pier_layer_state(writer, LAYER(.encode = shout)));
        expect_text(ends[i].server, "LAST");
        await_status(pier_recv(ends[i].server, RECORD), PIER_END);
        close_stream(ends[i].server);
        await_ok(close);
    }
}

TEST(the_calls_on_a_socket_reach_through_layers)
{
    pair bare = connect_pair();
    uint16_t port = local_port_of(bare.client);
    pier_native native = pier_stream_native(bare.client);
    pier_stream_set_cap(bare.client, 1);
    pair ends = with_blocks(with_blocks(bare));
    uint32_t value = 1;
    assert_int_equal(local_port_of(ends.client), port);
    assert_true(pier_stream_native(ends.client) == native);
    assert_status(pier_tcp_set(ends.client, PIER_TCP_NO_DELAY, 0), PIER_OK);
    assert_status(pier_tcp_get(ends.client, PIER_TCP_NO_DELAY, &value), PIER_OK);
    assert_int_equal(value, 0);
    assert_int_equal(stats().handles, 2);
    pier_write(ends.client, "the cap", 7, NULL, NULL);
    assert_status(pier_write(ends.client, "stays", 5, RECORD), PIER_QUEUE_FULL);
}

TEST(the_old_stream_refuses_whoever_still_uses_it)
{
    pair bare = connect_pair();
    pair ends = with_blocks(bare);
    assert_status(pier_write(bare.client, "in the clear", 12, RECORD), PIER_INVALID);
    assert_status(pier_recv(bare.client, RECORD), PIER_INVALID);
    assert_status(pier_shutdown(bare.client, RECORD), PIER_INVALID);
    assert_status(pier_relay(bare.client, bare.server, NULL, RECORD), PIER_INVALID);
    assert_status(pier_flush_close(bare.client, RECORD), PIER_INVALID);
    assert_status(pier_reset(bare.client, NULL, NULL), PIER_INVALID);
    assert_status(wrap_in_blocks(bare.client), PIER_INVALID);
    send_text(ends.client, "unharmed");
    close_stream(ends.client);
    expect_text(ends.server, "unharmed");
    await_status(pier_recv(ends.server, RECORD), PIER_END);
}

TEST(a_wrap_that_is_refused_leaves_the_stream_as_it_was)
{
    pair ends = connect_pair();
    assert_status(pier_wrap(NULL, &blocks, NULL, RECORD), PIER_INVALID);
    assert_status(pier_wrap(ends.client, NULL, NULL, RECORD), PIER_INVALID);
    assert_status(pier_wrap(ends.client, &blocks, NULL, NULL, NULL), PIER_INVALID);
    assert_status(pier_wrap(ends.client, LAYER(.flags = 1), NULL, RECORD), PIER_UNSUPPORTED);
    assert_status(pier_connect_wrap(loop, "no name", 1, NULL, &blocks, NULL, RECORD),
                  PIER_BAD_ADDRESS);
    pier_op read = pier_recv(ends.client, RECORD);
    assert_status(wrap_in_blocks(ends.client), PIER_BUSY);
    send_text(ends.server, "x");
    await_ok(read);
    pier_close(ends.client, NULL, NULL);
    assert_status(wrap_in_blocks(ends.client), PIER_CLOSED);
}

TEST(queued_writes_leave_first_and_what_was_read_ahead_goes_into_the_layer)
{
    pair ends = connect_narrow_pair();
    pier_op plain = stall(ends.client);
    pier_write(ends.client, "\n", 1, NULL, NULL);
    pier_op client = wrap_in_blocks(ends.client);
    await_ok(pier_read_exactly(ends.server, scratch(STALLING_SIZE), STALLING_SIZE, RECORD));
    await_ok(plain);
    run_for(20 * MS);
    await_ok(pier_read_frame(ends.server, PIER_FRAMING(PIER_FRAME_LINE), RECORD));
    pier_stream *server = await_ok(wrap_in_blocks(ends.server))->stream;
    send_text(await_ok(client)->stream, "wrapped");
    expect_text(server, "wrapped");
}

typedef struct tally {
    size_t calls, largest, frees;
    pier_status status;
    uint64_t left;
} tally;

static void count_free(void *state)
{
    ((tally *)state)->frees++;
}

static pier_status count_runs(void *state, pier_passage *passage)
{
    tally *self = state;
    self->calls++;
    self->largest = passage->input.size > self->largest ? passage->input.size : self->largest;
    return pier_bytebuf_put(passage->wire, passage->input.data, passage->input.size);
}

TEST(small_writes_are_encoded_together_and_large_ones_in_runs)
{
    tally *runs = scratch(sizeof *runs);
    pair ends = connect_pair();
    pier_stream *stream = wrap(ends.client, LAYER(.encode = count_runs), runs);
    const uint8_t *data = patterned(5 * PIER_LAYER_RUN);
    for (size_t at = 0; at < 20000; at += 1000)
        pier_write(stream, data + at, 1000, NULL, NULL);
    pier_write(stream, data + 20000, 5 * PIER_LAYER_RUN - 20000, NULL, NULL);
    pier_shutdown(stream, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), 5 * PIER_LAYER_RUN);
    assert_int_equal(runs->calls, 5);
    assert_int_equal(runs->largest, PIER_LAYER_RUN);
}

TEST(input_that_comes_in_any_pieces_is_joined_and_ends_cleanly_only_at_the_mark)
{
    static const char input[] = "blocks?\0\0\2`c\0\1a\0";
    for (size_t end = 8; end <= sizeof input; end++) {
        pair ends = memory_pair();
        pier_op wrapping = wrap_in_blocks(ends.server);
        pier_op read = 0;
        char *got = scratch(5);
        for (size_t i = 0; i < end; i++) {
            await_ok(pier_write(ends.client, input + i, 1, RECORD));
            if (i == 7)
                read = pier_read_exactly(await_ok(wrapping)->stream, got, 4, RECORD);
        }
        pier_shutdown(ends.client, NULL, NULL);
        await_status(read, end == sizeof input ? PIER_END : PIER_TRUNCATED);
        assert_string_equal(got, end >= 15 ? "abc" : end >= 12 ? "ab" : "");
    }
}

static pier_status hold_all(void *state, pier_passage *passage)
{
    if (!state || !passage->ended)
        return PIER_OK; /* without progress, this means the same as PIER_INCOMPLETE */
    passage->used = passage->made = passage->input.size;
    memcpy(passage->output.data, passage->input.data, passage->made);
    return PIER_INCOMPLETE;
}

TEST(a_layer_is_notified_of_the_end_and_may_leave_only_so_much_unused)
{
    for (int flushes = 0; flushes < 2; flushes++) {
        pair ends = connect_pair();
        pier_stream *stream = wrap(ends.server, LAYER(.decode = hold_all), flushes ? &ends : NULL);
        pier_write(ends.client, patterned(50000), 50000, NULL, NULL);
        pier_shutdown(ends.client, NULL, NULL);
        assert_int_equal(expect_pattern_until(stream, 0, flushes ? PIER_END : PIER_TRUNCATED),
                         flushes ? 50000 : 0);
    }
    pair ends = connect_pair();
    pier_stream *stream = wrap(ends.server, LAYER(.decode = hold_all), NULL);
    pier_write(ends.client, scratch(STALLING_SIZE), STALLING_SIZE, NULL, NULL);
    size_t before = bytes_allocated();
    await_status(pier_recv(stream, RECORD), PIER_TOO_LARGE);
    assert_true(bytes_allocated() < before + 4 * PIER_LAYER_HELD);
}

static pier_status expand(void *state, pier_passage *passage)
{
    tally *self = state;
    self->left += passage->input.size * GIB;
    passage->used = passage->input.size;
    passage->made = self->left < passage->output.size ? (size_t)self->left : passage->output.size;
    memset(passage->output.data, 'x', passage->made);
    self->left -= passage->made;
    self->calls++;
    return PIER_OK;
}

TEST(input_that_expands_without_bound_is_decoded_only_as_it_is_read)
{
    tally *steps = scratch(sizeof *steps);
    pair ends = connect_pair();
    pier_stream *stream = wrap(ends.server, LAYER(.decode = expand), steps);
    send_text(ends.client, "bomb");
    expect_text(stream, "xxx");
    size_t calls = steps->calls;
    assert_loop_sleeps();
    expect_text(stream, "xxx");
    assert_int_equal(steps->calls, calls);
    assert_true(steps->left >= GIB - PIER_LAYER_ROOM);
}

static pier_status echo_back(void *state, pier_passage *passage)
{
    passage->used = passage->input.size;
    return count_runs(state, passage);
}

TEST(replies_leave_by_themselves_and_do_not_pile_up_for_a_peer_that_takes_none)
{
    pair ends = connect_narrow_pair();
    pier_stream *stream = wrap(ends.server, LAYER(.decode = echo_back), scratch(sizeof(tally)));
    pier_op read = pier_recv(stream, RECORD);
    send_text(ends.client, "ping");
    expect_text(ends.client, "ping");
    size_t before = bytes_allocated();
    pier_write(ends.client, scratch(STALLING_SIZE), STALLING_SIZE, NULL, NULL);
    await_status(read, PIER_QUEUE_FULL);
    assert_true(bytes_allocated() < before + 4 * PIER_LAYER_HELD);
}

static pier_status echo_but_fail_at_two(void *state, pier_passage *passage)
{
    if (passage->input.size > 0 && *(const char *)passage->input.data == '2')
        pier_bytebuf_put(passage->wire, "", SIZE_MAX / 2);
    echo_back(state, passage);
    return PIER_OK;
}

TEST(no_reply_follows_one_that_was_lost)
{
    pair ends = connect_pair();
    pier_stream *stream =
        wrap(ends.server, LAYER(.decode = echo_but_fail_at_two), scratch(sizeof(tally)));
    pier_recv(stream, RECORD);
    for (const char *const *text = (const char *[]){"1", "2", "3", NULL}; *text; text++) {
        send_text(ends.client, *text);
        run_for(30 * MS);
    }
    expect_text(ends.client, "1");
    await_status(pier_timeout(loop, pier_recv(ends.client, RECORD), 30 * MS), PIER_TIMED_OUT);
}

TEST(a_stream_in_a_relay_cannot_be_wrapped_even_while_it_has_no_read)
{
    pair source = memory_pair();
    pair sink = memory_pair();
    pier_relay(source.server, sink.client, PIER_OPTS(pier_relay_opts, .flags = PIER_RELAY_ONE_WAY),
               RECORD);
    assert_status(wrap_in_blocks(sink.client), PIER_BUSY);
}

static pier_status give_up(void *state, pier_passage *passage)
{
    pier_bytebuf_put(passage->wire, "no", 2);
    passage->os_error = 42;
    if (passage->output.size > 0)
        memcpy(passage->output.data, "some", passage->made = 4);
    return ((tally *)state)->status;
}

TEST(a_failed_handshake_sends_its_last_output_closes_the_stream_and_frees_the_state)
{
    tally *self = scratch(sizeof *self);
    self->status = PIER_DENIED;
    pair ends = connect_pair();
    pier_op op =
        pier_wrap(ends.server, LAYER(.handshake = give_up, .free = count_free), self, RECORD);
    assert_null(outcome_of(op));
    const pier_result *failed = await_status(op, PIER_DENIED);
    assert_true(!failed->stream && failed->os_error == 42 && self->frees == 1);
    assert_int_equal(stats().handles, 1);
    expect_text(ends.client, "no");
    await_status(pier_recv(ends.client, RECORD), PIER_END);
}

TEST(a_failure_ends_its_own_direction_for_good_after_what_was_made)
{
    tally *self = scratch(sizeof *self);
    self->status = PIER_BAD_FRAME;
    pair ends = connect_pair();
    pier_stream *stream = wrap(ends.server, LAYER(.decode = give_up), self);
    expect_text(stream, "some");
    assert_int_equal(await_status(pier_recv(stream, RECORD), PIER_BAD_FRAME)->os_error, 42);
    await_status(pier_recv(stream, RECORD), PIER_BAD_FRAME);
    send_text(stream, ", but writing");
    expect_text(ends.client, "no, but writing");

    stream = wrap(ends.client, LAYER(.encode = give_up), self);
    const pier_result *write = await_status(pier_write(stream, "x", 1, RECORD), PIER_BAD_FRAME);
    assert_true(write->bytes == 0 && write->os_error == 42);
    await_status(pier_write(stream, "x", 1, RECORD), PIER_ABORTED);
}

static pier_status fail_fatally(void *state, pier_passage *passage)
{
    (void)state;
    passage->is_fatal = true;
    return PIER_BAD_FRAME;
}

TEST(a_fatal_failure_ends_both_directions_and_the_layers_above)
{
    const pier_layer *failing[] = {LAYER(.decode = fail_fatally), LAYER(.encode = fail_fatally)};
    for (size_t way = 0; way < 4; way++) {
        pier_stream *stream = wrap(connect_pair().server, failing[way % 2], NULL);
        if (way >= 2)
            stream = wrap(stream, LAYER(.flags = 0), NULL);
        pier_op read = pier_recv(stream, RECORD);
        run_for(10 * MS);
        await_status(pier_write(stream, "x", 1, RECORD), PIER_BAD_FRAME);
        await_status(read, PIER_BAD_FRAME);
        await_status(pier_drain(stream, 0, RECORD), PIER_BAD_FRAME);
        await_status(pier_flush_close(stream, RECORD), PIER_BAD_FRAME);
    }
}

static pier_status report_too_much(void *state, pier_passage *passage)
{
    *(state ? &passage->used : &passage->made) = SIZE_MAX;
    return PIER_OK;
}

static pier_status put_badly(void *state, pier_passage *passage)
{
    (void)state;
    pier_bytebuf_put_uint(passage->wire, 256, 1, PIER_BIG_ENDIAN);
    return PIER_OK;
}

TEST(a_layer_that_breaks_the_rules_gets_a_status)
{
    pair ends = connect_pair();
    const pier_layer *broken = LAYER(.decode = report_too_much, .encode = put_badly);
    pier_stream *streams[] = {wrap(ends.client, broken, NULL), wrap(ends.server, broken, &ends)};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        await_status(pier_recv(streams[i], RECORD), PIER_INVALID);
        await_status(pier_write(streams[i], "x", 1, RECORD), PIER_TOO_LARGE);
    }
}

/* Each run of output, except the first, needs a one-byte token from the peer. */
static pier_status take_token(void *state, pier_passage *passage)
{
    tally *self = state;
    passage->used = self->calls > 0 && passage->input.size > 0;
    self->left += self->calls == 0 || passage->used;
    return self->left > 0 ? PIER_OK : PIER_INCOMPLETE;
}

static pier_status spend_token(void *state, pier_passage *passage)
{
    tally *self = state;
    if (self->left == 0)
        return PIER_INCOMPLETE;
    self->left--;
    return count_runs(state, passage);
}

TEST(a_write_waits_during_a_second_handshake)
{
    pair ends = connect_pair();
    pier_stream *stream = wrap(
        ends.client, LAYER(.handshake = take_token, .encode = spend_token, .finish = spend_token),
        scratch(sizeof(tally)));
    send_text(stream, "one ");
    pier_op write = pier_write(stream, "two", 3, RECORD);
    pier_op shutdown = pier_shutdown(stream, RECORD);
    run_for(50 * MS);
    await_status(pier_timeout(loop, pier_recv(stream, RECORD), MS), PIER_TIMED_OUT);
    assert_loop_sleeps();
    assert_null(outcome_of(write));
    send_text(ends.server, "!");
    expect_text(ends.server, "one two");
    assert_null(outcome_of(shutdown));
    send_text(ends.server, "!data");
    await_ok(shutdown);
    expect_text(stream, "data");
}

/* This completes the first handshake at once, and treats all input as part of a second
 * handshake. */
static pier_status handshake_for_ever(void *state, pier_passage *passage)
{
    tally *self = state;
    passage->used = passage->input.size;
    self->left += passage->used;
    return self->calls++ == 0 ? PIER_OK : PIER_INCOMPLETE;
}

static pier_status ask_for_handshake(void *state, pier_passage *passage)
{
    (void)state;
    (void)passage;
    return PIER_INCOMPLETE;
}

TEST(freeing_a_loop_reads_no_further_for_a_second_handshake)
{
    pair ends = connect_pair();
    tally *steps = scratch(sizeof *steps);
    pier_stream *stream = wrap(
        ends.client, LAYER(.handshake = handshake_for_ever, .encode = ask_for_handshake), steps);
    pier_write(stream, "x", 1, NULL, NULL);
    pier_write(ends.server, scratch(64 * MIB), 64 * MIB, NULL, NULL);
    RUN_UNTIL(steps->left > 0);
    uint64_t before = steps->left;
    free_loop();
    assert_true(steps->left - before <= PIER_LAYER_ROOM);
}

TEST(a_write_waits_for_memory_and_goes_on_when_there_is_some)
{
    pair ends = with_blocks(connect_pair());
    pier_op write = pier_write(ends.client, patterned(100000), 100000, RECORD);
    pier_shutdown(ends.client, NULL, NULL);
    fail_allocations_after(0);
    uint64_t waits = stats().waits;
    run_for(50 * MS);
    assert_in_range(stats().waits - waits, 1, 20);
    assert_true(allow_allocations());
    assert_null(outcome_of(write));
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), 100000);
}

TEST(running_out_of_memory_at_any_point_is_a_status_and_leaks_nothing)
{
    size_t successes = 0;
    for (bool failed = true; failed; successes++) {
        replace_loop((pier_loop_opts){0});
        pair ends = memory_pair();
        pier_write(ends.client, "blocks?", 8, NULL, NULL);
        fail_allocations_after(successes);
        pier_op wraps[] = {wrap_in_blocks(ends.server),
                           pier_wrap(ends.client, LAYER(.flags = 0), NULL, RECORD)};
        pier_op read = 0;
        pier_loop_step(loop, 0);
        pier_loop_step(loop, 0);
        if (outcome_of(wraps[0]) && outcome_of(wraps[1])) {
            pier_write(await(wraps[0])->stream, scratch(MIB), MIB, NULL, NULL);
            read = pier_read_exactly(await(wraps[1])->stream, scratch(MIB), MIB, RECORD);
        }
        for (int step = 0; step < 100; step++)
            pier_loop_step(loop, 0);
        free_loop();
        failed = allow_allocations();
        assert_true(failed || (outcome_of(read) && outcome_of(read)->result.bytes == MIB));
        assert_true((wraps[0] < 0 || outcome_of(wraps[0])) && (read <= 0 || outcome_of(read)));
        forget_outcomes();
        assert_int_equal(bytes_allocated(), 0);
    }
    assert_true(successes > 10);
}

static pier_status wait_for_a_byte(void *state, pier_passage *passage)
{
    (void)state;
    passage->used = passage->input.size > 0;
    return passage->used ? PIER_OK : PIER_INCOMPLETE;
}

TEST(a_connect_and_its_handshake_can_be_ended_at_any_moment_by_one_id)
{
    const pier_layer *layer = LAYER(.handshake = wait_for_a_byte, .free = count_free);
    tally *self = scratch(sizeof *self);
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    uint16_t port = port_of(listener);
    pier_op op = pier_connect_wrap(loop, "localhost", port, NULL, layer, self, RECORD);
    send_text(await_ok(pier_accept(listener, RECORD))->stream, "!ready");
    expect_text(await_ok(op)->stream, "ready");

    uint64_t seed = 8;
    for (size_t i = 1; i <= 40; i++) {
        op = pier_connect_wrap(loop, "127.0.0.1", port, NULL, layer, self, RECORD);
        interrupt_at_random(op, &seed);
        assert_true(await(op)->status == PIER_CANCELLED || await(op)->status == PIER_TIMED_OUT);
        assert_true(!await(op)->stream && self->frees == i);
    }
    close_listener(listener);
    await_status(pier_connect_wrap(loop, "127.0.0.1", port, NULL, layer, self, RECORD),
                 PIER_REFUSED);
    assert_int_equal(self->frees, 41);
    pier_loop_run(loop);
    assert_int_equal(stats().handles, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_layer_needs_only_the_functions_that_it_has_a_use_for),
        CASE(layers_go_on_any_stream_and_stack_and_each_can_be_found),
        CASE(the_calls_on_a_socket_reach_through_layers),
        CASE(the_old_stream_refuses_whoever_still_uses_it),
        CASE(a_wrap_that_is_refused_leaves_the_stream_as_it_was),
        CASE(queued_writes_leave_first_and_what_was_read_ahead_goes_into_the_layer),
        CASE(small_writes_are_encoded_together_and_large_ones_in_runs),
        CASE(input_that_comes_in_any_pieces_is_joined_and_ends_cleanly_only_at_the_mark),
        CASE(a_layer_is_notified_of_the_end_and_may_leave_only_so_much_unused),
        CASE(input_that_expands_without_bound_is_decoded_only_as_it_is_read),
        CASE(replies_leave_by_themselves_and_do_not_pile_up_for_a_peer_that_takes_none),
        CASE(no_reply_follows_one_that_was_lost),
        CASE(a_stream_in_a_relay_cannot_be_wrapped_even_while_it_has_no_read),
        CASE(a_failed_handshake_sends_its_last_output_closes_the_stream_and_frees_the_state),
        CASE(a_failure_ends_its_own_direction_for_good_after_what_was_made),
        CASE(a_fatal_failure_ends_both_directions_and_the_layers_above),
        CASE(a_layer_that_breaks_the_rules_gets_a_status),
        CASE(a_write_waits_during_a_second_handshake),
        CASE(freeing_a_loop_reads_no_further_for_a_second_handshake),
        CASE(a_write_waits_for_memory_and_goes_on_when_there_is_some),
        CASE(running_out_of_memory_at_any_point_is_a_status_and_leaks_nothing),
        CASE(a_connect_and_its_handshake_can_be_ended_at_any_moment_by_one_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
