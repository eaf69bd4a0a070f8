/* Standard streams on a terminal: its text, its size and its modes. */
#include "terminal.h"
#include "children.h"

/* Characters of two, three and four bytes. */
#define ACCENTS "\xc3\xa9\xe2\x82\xac"
#define SMILE "\xf0\x9f\x98\x80"

static pier_stream *input, *output;

static int set_up(void **state)
{
    os_terminal_open();
    int failed = slow_close_set_up(state);
    input = standard_from(PIER_STDIN, os_terminal_native(PIER_STDIN));
    output = standard_from(PIER_STDOUT, os_terminal_native(PIER_STDOUT));
    return failed;
}

static int tear_down(void **state)
{
    int failed = slow_close_tear_down(state);
    os_terminal_close();
    return failed;
}

#define TERMINAL_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void expect_to_receive(pier_op receive, const char *text)
{
    assert_int_equal(await_ok(receive)->bytes, strlen(text));
    assert_memory_equal(await_ok(receive)->data, text, strlen(text));
}

TEST(input_and_output_are_a_terminal_and_have_its_present_size)
{
    for (uint16_t less = 0; less < 2; less++) {
        os_terminal_resize((uint16_t)(70 - less), (uint16_t)(20 - less));
        pier_stream *streams[] = {input, output};
        for (size_t i = 0; i < COUNT_OF(streams); i++) {
            uint32_t columns;
            uint32_t rows;
            assert_true(pier_is_terminal(streams[i]));
            assert_status(pier_terminal_size(streams[i], &columns, &rows), PIER_OK);
            assert_int_equal(columns, 70 - less);
            assert_int_equal(rows, 20 - less);
        }
    }
}

TEST(input_comes_as_a_line_of_utf8_once_it_is_entered_and_is_echoed)
{
    pier_op receive = pier_recv(input, RECORD);
    os_terminal_type("typed " ACCENTS);
    RUN_UNTIL(os_terminal_shows("typed " ACCENTS));
    assert_null(outcome_of(receive));
    os_terminal_type(SMILE "\r");
    expect_to_receive(receive, "typed " ACCENTS SMILE "\n");
    os_terminal_type("\r");
    expect_to_receive(pier_recv(input, RECORD), "\n");
}

TEST(a_character_can_be_read_a_byte_at_a_time)
{
    os_terminal_type(ACCENTS SMILE "\r");
    for (const char *byte = ACCENTS SMILE "\n"; *byte; byte++)
        expect_text(input, (char[]){*byte, '\0'});
}

TEST(the_end_of_input_can_be_typed)
{
    os_terminal_type("last\r");
    expect_text(input, "last\n");
    os_terminal_type(os_terminal_end_keys);
    await_status(pier_recv(input, RECORD), PIER_END);
}

TEST(a_character_that_is_cut_between_writes_appears_whole)
{
    for (const char *byte = "<" ACCENTS ">"; *byte; byte++)
        send_text(output, (char[]){*byte, '\0'});
    RUN_UNTIL(os_terminal_shows("<" ACCENTS ">"));
}

TEST(a_long_write_appears_with_no_character_broken)
{
    /* Each character has three bytes, so some cross any boundary that is a power of two. */
    enum { COUNT = 6000 };
    char *text = scratch(3 * COUNT + 4);
    for (size_t i = 0; i < COUNT; i++)
        memcpy(text + 3 * i, "\xe2\x82\xac", 4);
    memcpy(text + 3 * COUNT, "end", 4);
    pier_op write = pier_write(output, text, strlen(text), RECORD);
    RUN_UNTIL(os_terminal_shows("\xe2\x82\xac"
                                "end"));
    assert_int_equal(await_ok(write)->bytes, strlen(text));
    assert_false(os_terminal_shows("\xef\xbf\xbd"));
}

TEST(bytes_that_are_not_utf8_do_not_stop_the_output)
{
    send_text(output, "\xff\x80 \xe2\x82");
    send_text(output, "after");
    RUN_UNTIL(os_terminal_shows("after"));
}

TEST(raw_input_comes_key_by_key_with_no_echo_and_with_ctrl_c_as_a_byte)
{
    assert_status(pier_terminal_set_raw(input, true), PIER_OK);
    for (const char *const *key = WORDS("k", "\x03", "\r", "\x1a", "\x04", ACCENTS, SMILE); *key;
         key++) {
        os_terminal_type(*key);
        expect_text(input, *key);
    }
    assert_false(os_terminal_shows("k"));

    assert_status(pier_terminal_set_raw(input, false), PIER_OK);
    os_terminal_type("line\r");
    expect_to_receive(pier_recv(input, RECORD), "line\n");
}

TEST(ctrl_space_is_a_nul_byte_in_raw_mode)
{
    assert_status(pier_terminal_set_raw(input, true), PIER_OK);
    os_terminal_press_control_space();
    const pier_result *got = await_ok(pier_recv(input, RECORD));
    assert_int_equal(got->bytes, 1);
    assert_memory_equal(got->data, "", 1);
}

TEST(a_resize_in_raw_mode_is_a_signal_and_no_input)
{
    pier_trap *trap;
    assert_status(pier_trap_open(loop, (int[]){PIER_SIGNAL_RESIZE}, 1, &trap), PIER_OK);
    assert_status(pier_terminal_set_raw(input, true), PIER_OK);
    pier_op receive = pier_recv(input, RECORD);
    for (uint16_t width = 68; width > 66; width--) {
        uint32_t columns;
        uint32_t rows;
        os_terminal_resize(width, 18);
        assert_int_equal(await_ok(pier_trap_wait(trap, RECORD))->signal, PIER_SIGNAL_RESIZE);
        assert_status(pier_terminal_size(output, &columns, &rows), PIER_OK);
        assert_int_equal(columns, width);
        assert_int_equal(rows, 18);
    }
    os_terminal_type("k");
    expect_to_receive(receive, "k");
}

TEST(raw_mode_applies_to_a_read_that_already_waits)
{
    pier_op receive = pier_recv(input, RECORD);
    os_terminal_send_non_text_events();
    assert_loop_sleeps();
    assert_status(pier_terminal_set_raw(input, true), PIER_OK);
    os_terminal_type("k");
    expect_to_receive(receive, "k");
}

TEST(the_modes_come_back_when_raw_mode_is_turned_off_or_the_stream_ends)
{
    uint64_t usual = os_terminal_modes();
    for (int times = 0; times < 2; times++)
        assert_status(pier_terminal_set_raw(input, true), PIER_OK);
    assert_true(os_terminal_modes() != usual);
    assert_status(pier_terminal_set_raw(input, false), PIER_OK);
    assert_int_equal(os_terminal_modes(), usual);

    assert_status(pier_terminal_set_raw(input, true), PIER_OK);
    assert_status(pier_terminal_set_raw(output, true), PIER_OK);
    pier_recv(input, RECORD);
    run_for(20 * MS);
    close_stream(input);
    free_loop();
    assert_int_equal(os_terminal_modes(), usual);
}

TEST(a_line_that_was_begun_before_a_cancel_goes_to_the_next_read)
{
    pier_op receive = pier_recv(input, RECORD);
    os_terminal_type("begun");
    RUN_UNTIL(os_terminal_shows("begun"));
    pier_cancel(loop, receive);
    await_status(receive, PIER_CANCELLED);
    os_terminal_type(" and ended\r");
    expect_to_receive(pier_recv(input, RECORD), "begun and ended\n");
}

TEST(a_stream_that_is_closed_while_it_reads_takes_no_line_from_the_next_reader)
{
    pier_op receive = pier_recv(input, RECORD);
    os_terminal_send_non_text_events();
    run_for(50 * MS);
    close_stream(input);
    await_status(receive, PIER_CLOSED);
    os_terminal_type("next\r");
    run_for(50 * MS);
    expect_text(standard_from(PIER_STDIN, os_terminal_native(PIER_STDIN)), "next\n");
}

TEST(a_terminal_cannot_be_half_closed_but_can_be_flushed)
{
    await_status(pier_shutdown(standard_from(PIER_STDERR, os_terminal_native(PIER_STDOUT)), RECORD),
                 PIER_UNSUPPORTED);
    pier_write(output, "goodbye", 7, NULL, NULL);
    pier_op flush = pier_flush_close(output, RECORD);
    assert_status(pier_terminal_set_raw(output, true), PIER_CLOSED);
    await_ok(flush);
    RUN_UNTIL(os_terminal_shows("goodbye"));
}

TEST(an_adopted_terminal_is_one_too)
{
    pier_stream *adopted;
    assert_status(pier_adopt_stream(loop, os_terminal_native(PIER_STDIN), &adopted), PIER_OK);
    assert_true(pier_is_terminal(adopted));
    assert_status(pier_terminal_set_raw(adopted, true), PIER_OK);
    os_terminal_type("k");
    expect_text(adopted, "k");
}

static int run_all(void)
{
    const struct CMUnitTest tests[] = {
        TERMINAL_CASE(input_and_output_are_a_terminal_and_have_its_present_size),
        TERMINAL_CASE(input_comes_as_a_line_of_utf8_once_it_is_entered_and_is_echoed),
        TERMINAL_CASE(a_character_can_be_read_a_byte_at_a_time),
        TERMINAL_CASE(the_end_of_input_can_be_typed),
        TERMINAL_CASE(a_character_that_is_cut_between_writes_appears_whole),
        TERMINAL_CASE(a_long_write_appears_with_no_character_broken),
        TERMINAL_CASE(bytes_that_are_not_utf8_do_not_stop_the_output),
        TERMINAL_CASE(raw_input_comes_key_by_key_with_no_echo_and_with_ctrl_c_as_a_byte),
        TERMINAL_CASE(ctrl_space_is_a_nul_byte_in_raw_mode),
        TERMINAL_CASE(a_resize_in_raw_mode_is_a_signal_and_no_input),
        TERMINAL_CASE(raw_mode_applies_to_a_read_that_already_waits),
        TERMINAL_CASE(the_modes_come_back_when_raw_mode_is_turned_off_or_the_stream_ends),
        TERMINAL_CASE(a_line_that_was_begun_before_a_cancel_goes_to_the_next_read),
        TERMINAL_CASE(a_stream_that_is_closed_while_it_reads_takes_no_line_from_the_next_reader),
        TERMINAL_CASE(a_terminal_cannot_be_half_closed_but_can_be_flushed),
        TERMINAL_CASE(an_adopted_terminal_is_one_too),
    };
    return cmocka_run_group_tests_name("terminal", tests, NULL, NULL);
}

int main(int count, char **arguments)
{
    (void)arguments;
    return os_run_with_terminal(count, run_all);
}
