/* Reads a line from the console, and interrupts such a read.
 *
 * ReadConsoleW continues until the user presses Enter, and keeps the mode that it started in.
 * Cancelling the call would discard the line. So pier interrupts the call by injecting an Enter
 * key. A process has only one console, so all streams share the state in this file. */
#include "win/console_line.h"

#include "win/error.h"

#include <stdlib.h>

/* No keyboard has this scan code, so it distinguishes an injected Enter from the user's Enter. */
enum { INJECTED_SCAN_CODE = 0x7FFF };

static SRWLOCK lock = SRWLOCK_INIT;
static HANDLE reader; /* the handle that ReadConsoleW is reading, or NULL */
static bool is_interrupted, is_reader_closing;

void pier__line_lock(void)
{
    AcquireSRWLockExclusive(&lock);
}

void pier__line_unlock(void)
{
    ReleaseSRWLockExclusive(&lock);
}

bool pier__line_is_read_from(HANDLE input)
{
    return reader == input;
}

static INPUT_RECORD key_press(WCHAR unit, WORD scan_code)
{
    WORD key = unit == L'\r' ? VK_RETURN : 0;
    return (INPUT_RECORD){KEY_EVENT, .Event.KeyEvent = {TRUE, 1, key, scan_code, {unit}}};
}

/* Appends records to the console's input. This opens a new handle, because the stream's handle may
 * lack write access. */
static bool add_input(const INPUT_RECORD *records, DWORD count)
{
    HANDLE input = CreateFileW(L"CONIN$", GENERIC_READ | GENERIC_WRITE,
                               FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    if (input == INVALID_HANDLE_VALUE)
        return false;
    bool is_added = WriteConsoleInputW(input, records, count, &count);
    CloseHandle(input);
    return is_added;
}

bool pier__line_interrupt(bool is_closing)
{
    INPUT_RECORD enter = key_press(L'\r', INJECTED_SCAN_CODE);
    if (reader && !is_interrupted)
        is_interrupted = add_input(&enter, 1);
    is_reader_closing |= is_closing && is_interrupted;
    return !reader || is_interrupted;
}

/* Returns the number of records that remain. */
static DWORD drop_injected_enter(INPUT_RECORD *records, DWORD count)
{
    DWORD kept = 0;
    for (DWORD i = 0; i < count; i++) {
        if (records[i].EventType != KEY_EVENT ||
            records[i].Event.KeyEvent.wVirtualScanCode != INJECTED_SCAN_CODE)
            records[kept++] = records[i];
    }
    return kept;
}

/* Puts `text` back into the console's input, in front of the `waiting` records that are already
 * there, and removes the injected Enter from those records. `records` has room for both. */
static DWORD rewrite_input(HANDLE input, const WCHAR *text, DWORD count, INPUT_RECORD *records,
                           DWORD waiting)
{
    DWORD keys = 0;
    for (DWORD i = 0; i < count; i++) {
        if (text[i] != L'\n')
            records[keys++] = key_press(text[i], 0);
    }
    if (waiting > 0 && !ReadConsoleInputW(input, records + keys, waiting, &waiting))
        return GetLastError();
    keys += drop_injected_enter(records + keys, waiting);
    return pier__error_unless(keys == 0 || add_input(records, keys));
}

/* Removes the injected Enter. Normally that Enter ends `text`. If the user pressed Enter first, the
 * injected Enter is still in the console's input. If the reader is closing, this also moves the
 * text back into the console's input. */
static DWORD undo_interrupt(HANDLE input, const WCHAR *text, DWORD *count)
{
    DWORD waiting;
    if (!GetNumberOfConsoleInputEvents(input, &waiting))
        return GetLastError();
    INPUT_RECORD *records = malloc(((size_t)*count + waiting + 1) * sizeof *records);
    if (!records)
        return ERROR_NOT_ENOUGH_MEMORY;
    bool is_waiting = waiting > 0 && PeekConsoleInputW(input, records, waiting, &waiting) &&
                      drop_injected_enter(records, waiting) < waiting;
    while (!is_waiting && *count > 0 && (text[*count - 1] == L'\r' || text[*count - 1] == L'\n'))
        --*count;
    DWORD returned = is_reader_closing ? *count : 0;
    DWORD error =
        is_waiting || returned > 0 ? rewrite_input(input, text, returned, records, waiting) : 0;
    *count -= returned;
    free(records);
    return error;
}

DWORD pier__line_read(HANDLE input, bool is_continuation, WCHAR *text, DWORD *count)
{
    DWORD room = *count;
    DWORD mode;
    *count = 0;
    pier__line_lock();
    bool begins = is_continuation || (GetConsoleMode(input, &mode) && mode & ENABLE_LINE_INPUT);
    reader = begins ? input : NULL;
    pier__line_unlock();
    if (!begins)
        return 0;

    DWORD error = pier__error_unless(ReadConsoleW(input, text, room, count, NULL));
    pier__line_lock();
    if (is_interrupted && !error)
        error = undo_interrupt(input, text, count);
    reader = NULL;
    is_interrupted = is_reader_closing = false;
    pier__line_unlock();
    return error;
}
