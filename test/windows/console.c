/* Input records that Windows consoles produce and Wine's console does not. */
#include "children.h"
#include "imports_win.h"
#include "terminal.h"

#include <stdatomic.h>

enum { CTRL = LEFT_CTRL_PRESSED, ALT_GR = LEFT_CTRL_PRESSED | RIGHT_ALT_PRESSED };
enum { SCAN_CODE = 3 }; /* any value except 0 means that the key was really pressed */

static HANDLE keyboard;
static pier_stream *input;
static atomic_uint line_reads;

static BOOL WINAPI count_line_read(HANDLE console, void *text, DWORD size, DWORD *count,
                                   void *control)
{
    line_reads++;
    return ReadConsoleW(console, text, size, count, control);
}

static int set_up(void **state)
{
    os_terminal_open();
    keyboard = (HANDLE)os_terminal_native(PIER_STDIN);
    int failed = slow_close_set_up(state);
    input = standard_on(PIER_STDIN, (pier_native)keyboard);
    line_reads = 0;
    WRAP_IMPORT(ReadConsoleW, count_line_read);
    return failed;
}

static int tear_down(void **state)
{
    int failed = slow_close_tear_down(state);
    CloseHandle(keyboard);
    os_terminal_close();
    return failed;
}

#define CONSOLE_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

/* With escape sequences on, Windows would translate the records that are made here once more. */
static void begin_raw_mode(void)
{
    DWORD mode;
    assert_status(pier_terminal_set_raw(input, true), PIER_OK);
    assert_true(GetConsoleMode(keyboard, &mode));
    assert_true(mode & ENABLE_VIRTUAL_TERMINAL_INPUT);
    assert_true(SetConsoleMode(keyboard, mode & ~(DWORD)ENABLE_VIRTUAL_TERMINAL_INPUT));
}

static void enter(INPUT_RECORD entered)
{
    DWORD count;
    assert_true(WriteConsoleInputW(keyboard, &entered, 1, &count));
}

static void enter_key(KEY_EVENT_RECORD key)
{
    enter((INPUT_RECORD){KEY_EVENT, .Event.KeyEvent = key});
}

static void press(WORD code, WORD scan_code, WCHAR character, DWORD modifiers)
{
    enter_key((KEY_EVENT_RECORD){TRUE, 1, code, scan_code, {character}, modifiers});
    enter_key((KEY_EVENT_RECORD){FALSE, 1, code, scan_code, {character}, modifiers});
}

static void enter_size(SHORT columns, SHORT rows)
{
    enter(
        (INPUT_RECORD){WINDOW_BUFFER_SIZE_EVENT, .Event.WindowBufferSizeEvent = {{columns, rows}}});
}

static void press_keys_without_characters(void)
{
    press(VK_CONTROL, 0, 0, CTRL);
    press(VK_SHIFT, SCAN_CODE, 0, SHIFT_PRESSED);
    press(VK_UP, SCAN_CODE, 0, 0);
    press(VK_F12, 0, 0, CTRL);
    press(VK_VOLUME_UP, 0, 0, 0);
    press(VK_OEM_6, SCAN_CODE, 0, 0); /* accents, which wait for their letter */
    press('2', SCAN_CODE, 0, ALT_GR);
    press('1', SCAN_CODE, 0, CTRL);
}

static void expect_bytes(const void *expected, size_t size)
{
    void *got = scratch(size);
    await_ok(pier_timeout(loop, pier_read_exactly(input, got, size, RECORD), TEST_TIMEOUT / 6));
    assert_memory_equal(got, expected, size);
}

static DWORD records_left(void)
{
    DWORD count;
    assert_true(GetNumberOfConsoleInputEvents(keyboard, &count));
    return count;
}

TEST(nul_arrives_in_each_form_that_a_console_gives_it)
{
    begin_raw_mode();
    press(0, 0, 0, 0);
    press('2', 0, 0, CTRL | SHIFT_PRESSED);
    press(VK_OEM_3, 0, 0, CTRL | SHIFT_PRESSED);
    press('2', SCAN_CODE, 0, CTRL | SHIFT_PRESSED);
    press(VK_SPACE, SCAN_CODE, L' ', RIGHT_CTRL_PRESSED);
    press(VK_SPACE, SCAN_CODE, L' ', 0);
    expect_bytes("\0\0\0\0\0 ", 6);
}

TEST(a_key_without_a_character_types_nothing_in_raw_mode)
{
    begin_raw_mode();
    os_terminal_type("<");
    press_keys_without_characters();
    os_terminal_type(">");
    expect_bytes("<>", 2);
    assert_int_equal(line_reads, 0);
}

TEST(a_key_without_a_character_begins_no_read_of_a_line)
{
    pier_op receive = pier_recv(input, RECORD);
    press_keys_without_characters();
    press(0, 0, 0, 0);
    RUN_UNTIL(records_left() == 0);
    unsigned begun = line_reads;
    os_terminal_type("\r");
    await_ok(receive);
    assert_int_equal(begun, 0);
}

TEST(a_held_key_is_repeated_and_a_character_can_be_entered_by_its_number)
{
    enum { TIMES = 5000, FROM_CODE_PAGE = 0x04000000 };
    begin_raw_mode();
    enter_key((KEY_EVENT_RECORD){TRUE, TIMES, 'A', SCAN_CODE, {L'a'}});
    enter_key((KEY_EVENT_RECORD){TRUE, TIMES, 'B', SCAN_CODE, {L'b'}});
    expect_bytes(memset(scratch(TIMES), 'a', TIMES), TIMES);
    expect_bytes(memset(scratch(TIMES), 'b', TIMES), TIMES);

    assert_true(SetConsoleCP(437));
    enter_key((KEY_EVENT_RECORD){FALSE, 1, VK_MENU, SCAN_CODE, {0x20AC}});
    enter_key((KEY_EVENT_RECORD){FALSE, 1, VK_MENU, SCAN_CODE, {130}, FROM_CODE_PAGE});
    expect_bytes("\xe2\x82\xac\xc3\xa9", 5);
}

TEST(a_resize_between_two_keys_is_a_signal_unless_no_size_has_changed)
{
    pier_trap *trap;
    assert_status(pier_trap_open(loop, (int[]){PIER_SIGNAL_RESIZE}, 1, &trap), PIER_OK);
    begin_raw_mode();
    os_terminal_type("<");
    enter_size(90, 30);
    os_terminal_type(">");
    expect_bytes("<>", 2);
    assert_int_equal(await_ok(pier_trap_wait(trap, RECORD))->signal, PIER_SIGNAL_RESIZE);

    enter_size(90, 30);
    os_terminal_type("k");
    expect_bytes("k", 1);
    await_status(pier_timeout(loop, pier_trap_wait(trap, RECORD), 0), PIER_TIMED_OUT);
}

static int run_all(void)
{
    const struct CMUnitTest tests[] = {
        CONSOLE_CASE(nul_arrives_in_each_form_that_a_console_gives_it),
        CONSOLE_CASE(a_key_without_a_character_types_nothing_in_raw_mode),
        CONSOLE_CASE(a_key_without_a_character_begins_no_read_of_a_line),
        CONSOLE_CASE(a_held_key_is_repeated_and_a_character_can_be_entered_by_its_number),
        CONSOLE_CASE(a_resize_between_two_keys_is_a_signal_unless_no_size_has_changed),
    };
    return cmocka_run_group_tests_name("windows_console", tests, NULL, NULL);
}

int main(int count, char **arguments)
{
    (void)arguments;
    return os_run_with_terminal(count, run_all);
}
