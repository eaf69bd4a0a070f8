/* The standard streams, on everything except a terminal. */
#include "children.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct piped {
    pier_stream *input, *output;
} piped;

/* Standard input and output at the two ends of one pipe. */
static piped standard_pipe(void)
{
    pier_native reader;
    pier_native writer;
    assert_status(pier_native_pipe(loop, &reader, &writer), PIER_OK);
    return (piped){standard_from(PIER_STDIN, reader), standard_from(PIER_STDOUT, writer)};
}

TEST(a_pipe_carries_every_byte_in_order_and_a_shutdown_ends_it)
{
    piped ends = standard_pipe();
    const uint8_t *data = patterned(2 * MIB);
    const pier_bytes pieces[] = {{data, 1}, {data + 1, 70000}, {data + 70001, 2 * MIB - 70001}};
    pier_op write = pier_writev(ends.output, pieces, COUNT_OF(pieces), RECORD);
    pier_op shutdown = pier_shutdown(ends.output, RECORD);
    assert_int_equal(expect_pattern_until(ends.input, 0, PIER_END), 2 * MIB);
    assert_int_equal(await_ok(write)->bytes, 2 * MIB);
    await_ok(shutdown);
    await_status(pier_recv(ends.input, RECORD), PIER_END);
    assert_status(pier_write(ends.output, "x", 1, RECORD), PIER_CLOSED);
}

TEST(a_read_takes_no_more_from_the_shared_stream_than_it_was_asked_for)
{
    pier_native reader;
    pier_stream *writer = writer_of_new_pipe(&reader);
    send_text(writer, "mine, and the next one's");
    pier_stream *first = standard_on(PIER_STDIN, reader);
    expect_text(first, "mine, ");
    close_stream(first);
    const pier_result *rest = await_ok(pier_recv(standard_from(PIER_STDIN, reader), RECORD));
    assert_int_equal(rest->bytes, 18);
    assert_memory_equal(rest->data, "and the next one's", 18);
}

TEST(closing_a_stream_leaves_the_processs_own_open)
{
    pier_native writer;
    pier_stream *reader = reader_of_new_pipe(&writer);
    for (int which = PIER_STDOUT; which <= PIER_STDERR; which++) {
        pier_stream *stream = standard_on(which, writer);
        assert_true(pier_stream_native(stream) != writer &&
                    pier_stream_native(stream) != PIER_NO_NATIVE);
        pier_write(stream, "once ", 5, NULL, NULL);
        await_ok(pier_flush_close(stream, RECORD));
    }
    pier_native_close(loop, writer);
    assert_string_equal(read_all(reader).data, "once once ");
}

TEST(no_flag_of_a_shared_stream_changes_and_no_child_inherits_the_duplicate)
{
    pier_native ends[2];
    assert_status(pier_native_pipe(loop, &ends[0], &ends[1]), PIER_OK);
    const uint32_t flags[] = {os_shared_flags(ends[0]), os_shared_flags(ends[1])};
    size_t inheritable = os_count_inheritable();
    piped streams = {standard_on(PIER_STDIN, ends[0]), standard_on(PIER_STDOUT, ends[1])};
    send_text(streams.output, "text");
    expect_text(streams.input, "text");
    assert_int_equal(os_count_inheritable(), inheritable);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(os_shared_flags(ends[i]), flags[i]);
        close_stream(i ? streams.output : streams.input);
        assert_int_equal(os_shared_flags(ends[i]), flags[i]);
        pier_native_close(loop, ends[i]);
    }
}

TEST(a_pipe_that_another_program_made_non_blocking_works_all_the_same)
{
    pier_native ends[2];
    assert_status(pier_native_pipe(loop, &ends[0], &ends[1]), PIER_OK);
    os_unblock(ends[0]);
    pier_stream *input = standard_from(PIER_STDIN, ends[0]);
    pier_stream *output = standard_from(PIER_STDOUT, ends[1]);
    pier_op read = pier_recv(input, RECORD);
    assert_loop_sleeps();
    assert_null(outcome_of(read));
    send_text(output, "late");
    assert_memory_equal(await_ok(read)->data, "late", 4);
}

TEST(a_file_is_read_and_written_from_where_it_stands)
{
    const size_t size = 200 * KIB;
    const uint8_t *data = patterned(size);
    for (int blocking = 0; blocking < 2; blocking++) {
        const char *name = blocking ? "one" : "other";
        make_file(name, "", 0);
        pier_native file = os_open_native(path_of(name), blocking);
        await_ok(pier_write(standard_on(PIER_STDOUT, file), data, 10, RECORD));
        pier_stream *errors = standard_from(PIER_STDERR, file);
        await_ok(pier_write(errors, data + 10, size - 10, RECORD));
        await_ok(pier_shutdown(errors, RECORD));
        expect_file(name, data, size);

        file = os_open_native(path_of(name), blocking);
        await_ok(pier_read_exactly(standard_on(PIER_STDIN, file), scratch(7), 7, RECORD));
        assert_int_equal(expect_pattern_until(standard_from(PIER_STDIN, file), 7, PIER_END),
                         size - 7);
    }
}

TEST(the_null_device_is_empty_and_takes_all)
{
    pier_native device = os_open_native(os_null_device, true);
    await_status(pier_recv(standard_on(PIER_STDIN, device), RECORD), PIER_END);
    pier_stream *output = standard_from(PIER_STDOUT, device);
    assert_false(pier_is_terminal(output));
    assert_int_equal(await_ok(pier_write(output, patterned(MIB), MIB, RECORD))->bytes, MIB);
    await_ok(pier_flush_close(output, RECORD));
}

TEST(a_full_device_is_a_status)
{
    SKIP_UNLESS(os_full_device(), "there is no device that is always full");
    pier_stream *output = standard_from(PIER_STDOUT, os_open_native(os_full_device(), true));
    await_status(pier_write(output, "x", 1, RECORD), PIER_NO_SPACE);
}

TEST(a_socket_serves_as_input_and_output_and_can_be_half_closed)
{
    pair ends = connect_pair();
    pier_stream *input = standard_on(PIER_STDIN, pier_stream_native(ends.server));
    pier_stream *output = standard_on(PIER_STDOUT, pier_stream_native(ends.server));
    pier_op cancelled = pier_timeout(loop, pier_recv(input, RECORD), 20 * MS);
    await_status(cancelled, PIER_TIMED_OUT);
    send_text(output, "question");
    await_ok(pier_shutdown(output, RECORD));
    expect_text(ends.client, "question");
    await_status(pier_recv(ends.client, RECORD), PIER_END);

    send_text(ends.client, "answer");
    await_ok(pier_shutdown(ends.client, RECORD));
    assert_string_equal(read_all(input).data, "answer");
}

TEST(a_read_that_waits_on_a_two_way_pipe_does_not_hold_up_a_write)
{
    pier_native ends[2];
    pier_stream *streams[2];
    os_two_way_pipe(ends);
    for (size_t i = 0; i < 2; i++)
        assert_status(pier_adopt_stream(loop, ends[i], &streams[i]), PIER_OK);
    for (int round = 0; round < 20; round++) {
        pier_op answer = pier_recv(streams[0], RECORD);
        run_for(round % 2 ? MS : 0);
        send_text(streams[0], "?");
        expect_text(streams[1], "?");
        send_text(streams[1], "!");
        assert_memory_equal(await_ok(answer)->data, "!", 1);
    }
}

TEST(a_file_can_be_sent_to_a_standard_stream)
{
    piped ends = standard_pipe();
    make_file("file", patterned(300 * KIB), 300 * KIB);
    pier_op send =
        pier_send_file(ends.output, open_file("file", PIER_FILE_READ), 5, 200 * KIB, RECORD);
    pier_flush_close(ends.output, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.input, 5, PIER_END), 200 * KIB);
    await_ok(send);
}

TEST(a_write_to_a_pipe_without_a_reader_is_a_status)
{
    piped ends = standard_pipe();
    close_stream(ends.input);
    await_status(pier_write(ends.output, "x", 1, RECORD), PIER_RESET);
}

TEST(reads_that_are_cancelled_at_any_moment_lose_no_byte)
{
    enum { SIZE = 400 };
    piped ends = standard_pipe();
    const uint8_t *data = patterned(SIZE);
    uint8_t *into = scratch(SIZE);
    size_t got = 0;
    uint64_t seed = 3;
    for (size_t sent = 0; sent < SIZE; sent += 2) {
        pier_op read = pier_read(ends.input, into + got, 1 + random_below(&seed, 2), RECORD);
        pier_write(ends.output, data + sent, 2, NULL, NULL);
        for (uint32_t turns = random_below(&seed, 4); turns > 0; turns--)
            pier_loop_step(loop, random_below(&seed, 2) * MS);
        pier_cancel(loop, read);
        got += (size_t)await(read)->bytes;
        assert_status(await(read)->status, await(read)->bytes ? PIER_OK : PIER_CANCELLED);
    }
    assert_pattern(into, got, 0);
    pier_shutdown(ends.output, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.input, got, PIER_END), SIZE - got);
}

TEST(a_stream_that_is_closed_while_it_reads_takes_nothing_from_the_next_reader)
{
    pier_native reader;
    pier_stream *writer = writer_of_new_pipe(&reader);
    send_text(writer, "warm");
    size_t descriptors = os_count_descriptors();
    pier_stream *input = standard_on(PIER_STDIN, reader);
    expect_text(input, "warm");
    pier_op read = pier_recv(input, RECORD);
    assert_loop_sleeps();
    close_stream(input);
    await_status(read, PIER_CLOSED);
    RUN_UNTIL(os_count_descriptors() <= descriptors + 1); /* perhaps a thread of the loop's pool */

    send_text(writer, "next");
    expect_text(standard_from(PIER_STDIN, reader), "next");
}

TEST(a_write_that_nobody_reads_ends_at_its_deadline_and_little_more_arrives)
{
    piped ends = standard_pipe();
    pier_op write = pier_timeout(loop, stall(ends.output), 50 * MS);
    pier_op behind = pier_write(ends.output, "x", 1, RECORD);
    uint64_t taken = await_status(write, PIER_TIMED_OUT)->bytes;
    await_status(behind, PIER_ABORTED);
    close_stream(ends.output);
    assert_in_range(expect_pattern_until(ends.input, 0, PIER_END), taken, taken + 64 * KIB);
}

TEST(freeing_the_loop_ends_a_read_and_a_write_that_wait)
{
    pier_op read = pier_recv(standard_pipe().input, RECORD);
    pier_op write = stall(standard_pipe().output);
    run_for(50 * MS);
    free_loop();
    assert_true(await(read)->status == PIER_CLOSED);
    assert_true(await(write)->status == PIER_CLOSED);
}

TEST(streams_that_wait_take_no_thread_from_other_work)
{
    for (int i = 0; i < 12; i++)
        pier_recv(standard_pipe().input, RECORD);
    make_file("file", "x", 1);
    piped ends = standard_pipe();
    send_text(ends.output, "through");
    expect_text(ends.input, "through");
}

TEST(a_program_relays_its_inherited_pipes_and_files)
{
    child relay =
        start_child(WORDS(own_program, "relay"), SPAWN_OPTS(.input = PIPED, .output = PIPED));
    pier_write(relay.input, patterned(MIB), MIB, NULL, NULL);
    pier_flush_close(relay.input, NULL, NULL);
    assert_int_equal(expect_pattern_until(relay.output, 0, PIER_END), MIB);
    expect_exit(relay.process, 0, 0);

    make_file("in", "\r\n\x1a\n", 4);
    make_file("out", "first", 5);
    relay = start_child(WORDS(own_program, "relay"),
                        SPAWN_OPTS(.input = {PIER_TO_FILE, .path = path_of("in")},
                                   .output = {PIER_TO_FILE_END, .path = path_of("out")}));
    expect_exit(relay.process, 0, 0);
    expect_file("out", "first\r\n\x1a\n", 9);
}

/* The pipes stay open, with nothing written or read, until the child has exited. */
TEST(a_program_exits_at_once_after_giving_up_on_an_inherited_pipe)
{
    for (const char *const *how = WORDS("give-up", "give-up-and-free"); *how; how++) {
        child impatient =
            start_child(WORDS(own_program, *how), SPAWN_OPTS(.input = PIPED, .output = PIPED));
        expect_exit(impatient.process, 0, 0);
    }
}

TEST(a_stream_that_the_process_lacks_is_closed)
{
    pier_stream *stream = scratch(1);
    os_replace_standard(PIER_STDIN, PIER_NO_NATIVE);
    pier_status status = pier_stdio(loop, PIER_STDIN, &stream);
    os_restore_standard(PIER_STDIN);
    assert_status(status, PIER_CLOSED);
    assert_null(stream);
}

TEST(each_stream_goes_one_way)
{
    piped ends = standard_pipe();
    await_status(pier_write(ends.input, "x", 1, RECORD), PIER_INVALID);
    await_status(pier_recv(ends.output, RECORD), PIER_INVALID);
    await_ok(pier_flush_close(ends.input, RECORD));
}

TEST(what_is_not_a_terminal_says_so)
{
    pier_stream *streams[] = {standard_pipe().input, standard_pipe().output, connect_pair().client};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        uint32_t size[2] = {1, 1};
        assert_false(pier_is_terminal(streams[i]));
        assert_status(pier_terminal_size(streams[i], &size[0], &size[1]), PIER_NOT_A_TERMINAL);
        assert_true(size[0] == 0 && size[1] == 0);
        assert_status(pier_terminal_set_raw(streams[i], true), PIER_NOT_A_TERMINAL);
        assert_status(pier_terminal_set_raw(streams[i], false), PIER_NOT_A_TERMINAL);
    }
}

TEST(misuse_of_the_standard_streams_is_refused)
{
    pier_stream *stream = scratch(1);
    uint32_t size;
    assert_status(pier_stdio(NULL, PIER_STDIN, &stream), PIER_INVALID);
    assert_null(stream);
    assert_status(pier_stdio(loop, -1, &stream), PIER_INVALID);
    assert_status(pier_stdio(loop, PIER_STDERR + 1, &stream), PIER_INVALID);
    assert_status(pier_stdio(loop, PIER_STDIN, NULL), PIER_INVALID);
    assert_false(pier_is_terminal(NULL));
    assert_status(pier_terminal_size(NULL, &size, &size), PIER_INVALID);
    assert_status(pier_terminal_size(standard_pipe().input, NULL, &size), PIER_INVALID);
    assert_status(pier_terminal_set_raw(NULL, true), PIER_INVALID);
}

TEST(running_out_of_memory_is_a_status_and_loses_no_input)
{
    pier_status status = PIER_NO_MEMORY;
    size_t successes = 0;
    for (; status != PIER_OK; successes++) {
        assert_status(status, PIER_NO_MEMORY);
        replace_loop((pier_loop_opts){0});
        pier_stream *stream;
        fail_allocations_after(successes);
        status = pier_stdio(loop, PIER_STDERR, &stream);
        assert_true(allow_allocations() == (stream == NULL));
    }
    assert_true(successes > 2);

    piped ends = standard_pipe();
    pier_op receive = pier_recv(ends.input, RECORD);
    pier_write(ends.output, patterned(2000), 2000, NULL, NULL);
    fail_allocations_after(0);
    await_status(receive, PIER_NO_MEMORY);
    allow_allocations();
    pier_shutdown(ends.output, NULL, NULL);
    assert_int_equal(expect_pattern_until(ends.input, 0, PIER_END), 2000);
}

TEST(without_a_thread_a_write_is_a_status_and_the_close_still_comes)
{
    piped ends = standard_pipe();
    SKIP_UNLESS(os_forbid_new_threads(), "threads cannot be forbidden here");
    await_status(pier_write(ends.output, "x", 1, RECORD), PIER_NO_THREADS);
    close_stream(ends.output);
    os_restore_limits();
    await_status(pier_recv(ends.input, RECORD), PIER_END);
}

static void pass_on(void *output, const pier_result *result)
{
    if (result->status != PIER_OK)
        return;
    pier_write_buf(output, result->buf, NULL, NULL);
    pier_recv(result->stream, pass_on, output);
}

static void count_time_out(void *count, const pier_result *result)
{
    *(int *)count += result->status == PIER_TIMED_OUT;
}

/* "stdio relay" copies its input. "stdio give-up" lets a read and a write time out. */
static int be_a_child(const char *role)
{
    static char flood[STALLING_SIZE];
    piped own;
    if (pier_loop_new(NULL, &loop) != PIER_OK ||
        pier_stdio(loop, PIER_STDIN, &own.input) != PIER_OK ||
        pier_stdio(loop, PIER_STDOUT, &own.output) != PIER_OK)
        return 1;
    int timed_out = 0;
    bool relays = strcmp(role, "relay") == 0;
    if (relays) {
        pier_recv(own.input, pass_on, own.output);
    } else {
        pier_timeout(loop, pier_recv(own.input, count_time_out, &timed_out), 100 * MS);
        pier_timeout(loop, pier_write(own.output, flood, sizeof flood, count_time_out, &timed_out),
                     100 * MS);
    }
    pier_loop_run(loop);
    if (strcmp(role, "give-up") != 0)
        free_loop();
    return relays || timed_out == 2 ? 0 : 1;
}

TEST(flush_then_close_leaves_a_shared_socket_open_for_others)
{
    pair ends = connect_pair();
    pier_stream *output = standard_on(PIER_STDOUT, pier_stream_native(ends.server));
    pier_write(output, "first ", 6, NULL, NULL);
    await_ok(pier_flush_close(output, RECORD));
    send_text(ends.server, "second");
    expect_text(ends.client, "first second");
}

int main(int count, char **arguments)
{
    if (count == 2)
        return be_a_child(arguments[1]);
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        SLOW_CLOSE_CASE(a_pipe_carries_every_byte_in_order_and_a_shutdown_ends_it),
        SLOW_CLOSE_CASE(a_read_takes_no_more_from_the_shared_stream_than_it_was_asked_for),
        SLOW_CLOSE_CASE(closing_a_stream_leaves_the_processs_own_open),
        SLOW_CLOSE_CASE(no_flag_of_a_shared_stream_changes_and_no_child_inherits_the_duplicate),
        SLOW_CLOSE_CASE(a_pipe_that_another_program_made_non_blocking_works_all_the_same),
        SLOW_CLOSE_CASE(a_file_is_read_and_written_from_where_it_stands),
        SLOW_CLOSE_CASE(the_null_device_is_empty_and_takes_all),
        SLOW_CLOSE_CASE(a_full_device_is_a_status),
        SLOW_CLOSE_CASE(a_socket_serves_as_input_and_output_and_can_be_half_closed),
        SLOW_CLOSE_CASE(a_read_that_waits_on_a_two_way_pipe_does_not_hold_up_a_write),
        SLOW_CLOSE_CASE(a_file_can_be_sent_to_a_standard_stream),
        SLOW_CLOSE_CASE(a_write_to_a_pipe_without_a_reader_is_a_status),
        SLOW_CLOSE_CASE(reads_that_are_cancelled_at_any_moment_lose_no_byte),
        SLOW_CLOSE_CASE(a_stream_that_is_closed_while_it_reads_takes_nothing_from_the_next_reader),
        SLOW_CLOSE_CASE(a_write_that_nobody_reads_ends_at_its_deadline_and_little_more_arrives),
        SLOW_CLOSE_CASE(freeing_the_loop_ends_a_read_and_a_write_that_wait),
        SLOW_CLOSE_CASE(streams_that_wait_take_no_thread_from_other_work),
        SLOW_CLOSE_CASE(a_program_relays_its_inherited_pipes_and_files),
        SLOW_CLOSE_CASE(a_program_exits_at_once_after_giving_up_on_an_inherited_pipe),
        SLOW_CLOSE_CASE(a_stream_that_the_process_lacks_is_closed),
        SLOW_CLOSE_CASE(each_stream_goes_one_way),
        SLOW_CLOSE_CASE(what_is_not_a_terminal_says_so),
        SLOW_CLOSE_CASE(misuse_of_the_standard_streams_is_refused),
        SLOW_CLOSE_CASE(running_out_of_memory_is_a_status_and_loses_no_input),
        SLOW_CLOSE_CASE(without_a_thread_a_write_is_a_status_and_the_close_still_comes),
        SLOW_CLOSE_CASE(flush_then_close_leaves_a_shared_socket_open_for_others),
    };
    return cmocka_run_group_tests_name("stdio", tests, warm_up_children, NULL);
}
