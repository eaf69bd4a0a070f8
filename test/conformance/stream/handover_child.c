/* Handing over the streams between a process and its parent or its child. */
#include "children.h"

#define LINES PIER_OPTS(pier_framing, .kind = PIER_FRAME_LINE, .limit = 100)

static pier_stream *move(pier_stream *stream)
{
    pier_detached *detached;
    assert_status(pier_stream_detach(stream, &detached), PIER_OK);
    assert_status(pier_stream_attach(loop, detached, &stream), PIER_OK);
    return stream;
}

TEST(a_childs_pipes_move_and_still_end)
{
    child started =
        start_child(WORDS(child_program, "copy"), SPAWN_OPTS(.input = PIPED, .output = PIPED));
    send_text(started.input, "first\nahead");
    await_ok(pier_read_frame(started.output, LINES, RECORD));
    pier_stream *input = move(started.input);
    pier_stream *output = move(started.output);
    send_text(input, " more");
    expect_text(output, "ahead more");

    pier_detached *detached;
    assert_status(pier_stream_detach(input, &detached), PIER_OK);
    pier_detached_close(detached);
    await_status(pier_recv(output, RECORD), PIER_END);
    expect_exit(started.process, 0, 0);
}

TEST(the_streams_of_a_childs_terminal_stay_on_their_loop)
{
    child started =
        start_child(WORDS(child_program, "terminal"), SPAWN_OPTS(.flags = PIER_SPAWN_TERMINAL));
    assert_status(pier_stream_detach(started.input, &(pier_detached *){NULL}), PIER_UNSUPPORTED);
    assert_status(pier_stream_release(started.output, &(pier_native){0}, NULL), PIER_UNSUPPORTED);
    assert_non_null(strstr(read_all(started.output).data, "terminal="));
    expect_exit(started.process, 0, 0);
}

TEST(standard_input_moves_with_its_read_ahead_and_is_released)
{
    pier_native reader;
    pier_stream *writer = writer_of_new_pipe(&reader);
    pier_stream *input = standard_from(PIER_STDIN, reader);
    send_text(writer, "first\nahead");
    await_ok(pier_read_frame(input, LINES, RECORD));
    input = move(input);
    await_status(pier_write(input, "x", 1, RECORD), PIER_INVALID);
    send_text(writer, " more");
    expect_text(input, "ahead more");

    assert_status(pier_stream_release(input, &reader, NULL), PIER_OK);
    send_text(writer, "last");
    assert_status(pier_adopt_stream(loop, reader, &input), PIER_OK);
    expect_text(input, "last");
}

int main(int count, char **arguments)
{
    (void)count;
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        CASE(a_childs_pipes_move_and_still_end),
        SLOW_CLOSE_CASE(the_streams_of_a_childs_terminal_stay_on_their_loop),
        CASE(standard_input_moves_with_its_read_ahead_and_is_released),
    };
    return cmocka_run_group_tests(tests, warm_up_children, NULL);
}
