/* A console without a window, which only the test is attached to. */
#include "terminal.h"

#include "check.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

const char *const os_terminal_end_keys = "\x1a\r";
const bool os_has_pseudo_terminals = false;

static HANDLE keyboard, screen;
static DWORD usual_mode;

/* The second run cannot write to this one's console, so what it prints comes through a pipe. */
int os_run_with_terminal(int argument_count, int (*tests)(void))
{
    if (argument_count > 1)
        return tests();
    WCHAR program[1024];
    WCHAR line[COUNT_OF(program) + 16];
    HANDLE reader;
    HANDLE writer;
    if (!GetModuleFileNameW(NULL, program, COUNT_OF(program)) ||
        !CreatePipe(&reader, &writer,
                    &(SECURITY_ATTRIBUTES){sizeof(SECURITY_ATTRIBUTES), NULL, TRUE}, 0))
        return 1;
    swprintf(line, COUNT_OF(line), L"\"%ls\" again", program);
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdOutput = writer,
                          .hStdError = writer};
    PROCESS_INFORMATION made;
    if (!CreateProcessW(program, line, NULL, NULL, TRUE, CREATE_NO_WINDOW, NULL, NULL, &start,
                        &made))
        return 1;
    CloseHandle(writer);
    char bytes[4096];
    for (DWORD count; ReadFile(reader, bytes, sizeof bytes, &count, NULL);)
        WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), bytes, count, &count, NULL);
    DWORD status = 1;
    WaitForSingleObject(made.hProcess, INFINITE);
    GetExitCodeProcess(made.hProcess, &status);
    return (int)status;
}

pier_native os_terminal_native(int which)
{
    HANDLE handle =
        CreateFileW(which == PIER_STDIN ? L"CONIN$" : L"CONOUT$", GENERIC_READ | GENERIC_WRITE,
                    FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    assert_true(handle != INVALID_HANDLE_VALUE);
    return (pier_native)handle;
}

static DWORD count_cells(void)
{
    CONSOLE_SCREEN_BUFFER_INFO info;
    assert_true(GetConsoleScreenBufferInfo(screen, &info));
    return (DWORD)(info.dwSize.X * info.dwSize.Y);
}

void os_terminal_open(void)
{
    keyboard = (HANDLE)os_terminal_native(PIER_STDIN);
    screen = (HANDLE)os_terminal_native(PIER_STDOUT);
    DWORD unused;
    assert_true(GetConsoleMode(keyboard, &usual_mode));
    assert_true(FlushConsoleInputBuffer(keyboard));
    assert_true(FillConsoleOutputCharacterW(screen, L' ', count_cells(), (COORD){0}, &unused));
    assert_true(SetConsoleCursorPosition(screen, (COORD){0}));
}

void os_terminal_close(void)
{
    SetConsoleMode(keyboard, usual_mode);
    CloseHandle(keyboard);
    CloseHandle(screen);
}

void os_terminal_resize(uint16_t columns, uint16_t rows)
{
    const SMALL_RECT window = {0, 0, (SHORT)(columns - 1), (SHORT)(rows - 1)};
    CONSOLE_SCREEN_BUFFER_INFO info;
    assert_true(GetConsoleScreenBufferInfo(screen, &info));
    assert_true(SetConsoleWindowInfo(screen, TRUE, &window));
    /* The buffer is as wide as the window. It can only shrink after the window has. */
    assert_true(SetConsoleScreenBufferSize(screen, (COORD){(SHORT)columns, info.dwSize.Y}));
}

static void enter(INPUT_RECORD record)
{
    DWORD count;
    assert_true(WriteConsoleInputW(keyboard, &record, 1, &count));
}

static void press(WORD key, WCHAR character)
{
    for (int down = 1; down >= 0; down--)
        enter((INPUT_RECORD){KEY_EVENT,
                             .Event.KeyEvent = {down, 1, key, .uChar.UnicodeChar = character}});
}

void os_terminal_type(const char *text)
{
    WCHAR wide[1024];
    assert_true(MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, COUNT_OF(wide)));
    for (const WCHAR *unit = wide; *unit; unit++)
        press(*unit == L'\r' ? VK_RETURN : 0, *unit);
}

void os_terminal_press_control_space(void)
{
    for (int down = 1; down >= 0; down--)
        enter((INPUT_RECORD){
            KEY_EVENT, .Event.KeyEvent = {down, 1, VK_SPACE, 0x39, {L' '}, LEFT_CTRL_PRESSED}});
}

void os_terminal_send_non_text_events(void)
{
    press(VK_SHIFT, 0);
    enter((INPUT_RECORD){FOCUS_EVENT});
}

bool os_terminal_shows(const char *text)
{
    static WCHAR cells[1 << 18];
    WCHAR wide[1024];
    DWORD count = count_cells() < COUNT_OF(cells) ? count_cells() : COUNT_OF(cells) - 1;
    assert_true(MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, COUNT_OF(wide)));
    assert_true(ReadConsoleOutputCharacterW(screen, cells, count, (COORD){0}, &count));
    cells[count] = L'\0';
    return wcsstr(cells, wide) != NULL;
}

uint64_t os_terminal_modes(void)
{
    DWORD input;
    DWORD output;
    assert_true(GetConsoleMode(keyboard, &input));
    assert_true(GetConsoleMode(screen, &output));
    return (uint64_t)input << 32 | output;
}

static DWORD input_mode(void)
{
    return (DWORD)(os_terminal_modes() >> 32);
}

void os_terminal_set_raw(bool raw)
{
    const DWORD cooked_flags = ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT | ENABLE_PROCESSED_INPUT;
    assert_true(
        SetConsoleMode(keyboard, raw ? input_mode() & ~cooked_flags : input_mode() | cooked_flags));
}

void os_terminal_toggle_setting(void)
{
    assert_true(SetConsoleMode(keyboard, input_mode() ^ ENABLE_MOUSE_INPUT));
}

bool os_terminal_is_raw(void)
{
    return !(input_mode() & ENABLE_LINE_INPUT);
}

bool os_terminal_is_binary(void)
{
    return os_terminal_modes() & DISABLE_NEWLINE_AUTO_RETURN;
}

void os_terminal_make_binary(void)
{
    assert_true(SetConsoleMode(screen, (DWORD)os_terminal_modes() | DISABLE_NEWLINE_AUTO_RETURN));
}

bool os_terminal_has_returned_carriage(void)
{
    CONSOLE_SCREEN_BUFFER_INFO info;
    assert_true(GetConsoleScreenBufferInfo(screen, &info));
    return info.dwCursorPosition.X == 1;
}

bool os_open_stuck_device(pier_native *device, pier_bytes *bytes)
{
    *device = PIER_NO_NATIVE;
    *bytes = (pier_bytes){0};
    return false;
}

/* Tests skip before they come to these. */

pier_native os_terminal_take_master(bool blocking)
{
    (void)blocking;
    abort();
}

bool os_terminal_has_hung_up(void)
{
    abort();
}

void os_terminal_close_slave(void)
{
    abort();
}

void os_open_fifo(const char *path, pier_native ends[2])
{
    (void)path;
    ends[0] = ends[1] = PIER_NO_NATIVE;
}

void os_run_forked(void (*main)(void))
{
    (void)main;
    abort();
}

int os_terminal_run_job(void (*main)(void))
{
    (void)main;
    abort();
}

void os_terminal_move_to_background(void)
{
    abort();
}
