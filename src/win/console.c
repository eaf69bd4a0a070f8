/* Reads and writes the Windows console as a UTF-8 terminal. Only the UTF-16 console functions are
 * used. The narrow functions depend on a code page, which all the processes on the console
 * share. */
#include "win/console.h"

#include "win/console_keys.h"
#include "win/console_line.h"
#include "win/error.h"
#include "win/trap.h"

#include <string.h>

/* The maximum numbers of UTF-16 code units and of input records in one call. */
enum { UNITS = 8192, RECORDS = 512 };
enum { CONTROL_Z = 0x1A };

/* How long a stream waits before it checks again whether another stream has finished reading. */
enum { RETRY_MS = 10 };

_Static_assert(3 * UNITS <= PIER__BUF_MAX, "what one call reads fits a request");

typedef struct typed_text {
    DWORD count;
    WCHAR units[UNITS];
} typed_text;

bool pier__console_init(pier__console *console, HANDLE handle)
{
    DWORD unused;
    *console = (pier__console){.is_input = GetNumberOfConsoleInputEvents(handle, &unused)};
    return GetConsoleMode(handle, &unused);
}

/* Raises PIER_SIGNAL_RESIZE only if a size has changed. The console also sends a resize record when
 * its window merely scrolls. A program that redraws on each signal could then scroll again, and
 * never stop. */
static void note_resize(pier__console *console, HANDLE handle, COORD buffer)
{
    uint32_t columns = 0;
    uint32_t rows = 0;
    pier__console_size(console, handle, &columns, &rows);
    uint64_t sizes = (uint64_t)(uint16_t)buffer.X << 48 | (uint64_t)(uint16_t)buffer.Y << 32 |
                     (uint64_t)columns << 16 | rows;
    if (atomic_exchange(&console->sizes, sizes) != sizes)
        pier__trap_raise(PIER_SIGNAL_RESIZE);
}

/* Removes `wanted` records, which must be available, from the console's input. Appends their
 * characters to `text`, unless `text` is NULL. */
static DWORD consume_records(pier__console *console, HANDLE handle, DWORD wanted, typed_text *text)
{
    INPUT_RECORD records[RECORDS];
    DWORD count;
    if (!ReadConsoleInputW(handle, records, wanted, &count))
        return GetLastError();
    for (const INPUT_RECORD *record = records; record < records + count; record++) {
        if (record->EventType == WINDOW_BUFFER_SIZE_EVENT)
            note_resize(console, handle, record->Event.WindowBufferSizeEvent.dwSize);
        pier__keystroke key = pier__keystroke_of(record);
        for (; text && key.repeat_count > 0 && text->count < UNITS; key.repeat_count--)
            text->units[text->count++] = key.unit;
    }
    return 0;
}

/* Reads raw input from the input records, because ReadConsoleW drops resize events and may drop
 * Ctrl-Space. Keys beyond the `wanted` code units stay in the console for the next reader. */
static DWORD read_keys(pier__console *console, HANDLE handle, const INPUT_RECORD *records,
                       DWORD count, DWORD wanted, typed_text *text)
{
    DWORD record_count = 0;
    for (DWORD units = text->count; record_count < count; record_count++) {
        units += pier__keystroke_of(&records[record_count]).repeat_count;
        if (units > wanted && record_count > 0)
            break;
    }
    return consume_records(console, handle, record_count, text);
}

/* Makes lines end in "\n" alone, as on a POSIX terminal. Returns the number of code units that
 * remain. */
static DWORD drop_carriage_returns(WCHAR *text, DWORD count)
{
    DWORD kept = 0;
    for (DWORD i = 0; i < count; i++) {
        if (text[i] != L'\r')
            text[kept++] = text[i];
    }
    return kept;
}

static DWORD read_line(pier__console *console, HANDLE handle, typed_text *text)
{
    DWORD count = UNITS - text->count;
    DWORD error = pier__line_read(handle, console->in_line, text->units + text->count, &count);
    if (error || count == 0)
        return error;
    count += text->count;
    if (!console->in_line && text->units[0] == CONTROL_Z)
        return ERROR_HANDLE_EOF;
    console->in_line = count == UNITS && text->units[count - 1] != L'\n';
    text->count = drop_carriage_returns(text->units, count);
    return 0;
}

/* ReadConsoleW cannot be cancelled, so it is not called until the user has typed a character. */
static DWORD consume_input(pier__console *console, HANDLE handle, DWORD wanted, typed_text *text)
{
    for (;;) {
        INPUT_RECORD records[RECORDS];
        DWORD count;
        DWORD mode;
        if (!GetConsoleMode(handle, &mode) || !PeekConsoleInputW(handle, records, RECORDS, &count))
            return GetLastError();
        if (count == 0)
            return 0;
        if (!(mode & ENABLE_LINE_INPUT))
            return read_keys(console, handle, records, count, wanted, text);
        if (pier__keystroke_of(records).unit)
            return read_line(console, handle, text);
        DWORD error = consume_records(console, handle, 1, NULL);
        if (error)
            return error;
    }
}

/* Only one stream reads at a time. Otherwise a stream could consume the records that another stream
 * has just peeked at. This function may succeed without adding anything to `text`. */
static DWORD read_input(pier__console *console, HANDLE handle, HANDLE stop, DWORD wanted,
                        typed_text *text)
{
    static SRWLOCK input_lock = SRWLOCK_INIT;
    if (!console->in_line) {
        DWORD woken = WaitForMultipleObjects(2, (HANDLE[]){stop, handle}, FALSE, INFINITE);
        if (woken != WAIT_OBJECT_0 + 1)
            return woken == WAIT_OBJECT_0 ? ERROR_OPERATION_ABORTED : GetLastError();
    }
    if (!TryAcquireSRWLockExclusive(&input_lock)) {
        WaitForSingleObject(stop, RETRY_MS);
        return 0;
    }
    DWORD error = console->in_line ? read_line(console, handle, text)
                                   : consume_input(console, handle, wanted, text);
    ReleaseSRWLockExclusive(&input_lock);
    return error;
}

DWORD pier__console_read(pier__console *console, HANDLE handle, HANDLE stop, pier__request *request)
{
    typed_text text;
    text.units[0] = console->high_surrogate;
    text.count = console->high_surrogate ? 1 : 0;
    DWORD wanted = request->size < UNITS ? request->size : UNITS;
    DWORD error = read_input(console, handle, stop, wanted, &text);
    if (error)
        return error;
    bool ends_in_high_surrogate = text.count && IS_HIGH_SURROGATE(text.units[text.count - 1]);
    console->high_surrogate = ends_in_high_surrogate ? text.units[--text.count] : 0;
    request->bytes = (uint32_t)WideCharToMultiByte(CP_UTF8, 0, text.units, (int)text.count,
                                                   request->data, PIER__BUF_MAX, NULL, NULL);
    return 0;
}

/* Returns the number of bytes at the end of `text` that form an incomplete UTF-8 sequence. */
static size_t incomplete_tail(const char *text, size_t size)
{
    for (size_t tail = 1; tail <= 3 && tail <= size; tail++) {
        uint8_t byte = (uint8_t)text[size - tail];
        if ((byte & 0xC0) == 0x80)
            continue;
        size_t length = byte > 0xF4    ? 1
                        : byte >= 0xF0 ? 4
                        : byte >= 0xE0 ? 3
                        : byte >= 0xC2 ? 2
                                       : 1;
        return tail < length ? tail : 0;
    }
    return 0;
}

static DWORD write_units(HANDLE handle, const WCHAR *text, DWORD count)
{
    for (DWORD done = 0, written; done < count; done += written) {
        if (!WriteConsoleW(handle, text + done, count - done, &written, NULL))
            return GetLastError();
        if (written == 0)
            return ERROR_IO_DEVICE;
    }
    return 0;
}

DWORD pier__console_write(pier__console *console, HANDLE handle, pier__request *request)
{
    char bytes[UNITS];
    size_t room = sizeof bytes - console->partial_count;
    size_t taken = request->size < room ? request->size : room;
    memcpy(bytes, console->partial, console->partial_count);
    memcpy(bytes + console->partial_count, request->source, taken);

    size_t size = console->partial_count + taken;
    console->partial_count = (uint8_t)incomplete_tail(bytes, size);
    size -= console->partial_count;
    memcpy(console->partial, bytes + size, console->partial_count);

    /* Invalid UTF-8 becomes U+FFFD. */
    WCHAR text[UNITS];
    int count = MultiByteToWideChar(CP_UTF8, 0, bytes, (int)size, text, UNITS);
    DWORD error = write_units(handle, text, (DWORD)count);
    request->bytes = error ? 0 : (uint32_t)taken;
    return error;
}

DWORD pier__console_size(const pier__console *console, HANDLE handle, uint32_t *columns,
                         uint32_t *rows)
{
    /* An input handle has no size, so use the size of the active screen buffer. */
    HANDLE screen = console->is_input ? CreateFileW(L"CONOUT$", GENERIC_READ | GENERIC_WRITE,
                                                    FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                                                    OPEN_EXISTING, 0, NULL)
                                      : handle;
    if (screen == INVALID_HANDLE_VALUE)
        return GetLastError();
    CONSOLE_SCREEN_BUFFER_INFO info;
    DWORD error = pier__error_unless(GetConsoleScreenBufferInfo(screen, &info));
    if (console->is_input)
        CloseHandle(screen);
    if (!error) {
        *columns = (uint32_t)(info.srWindow.Right - info.srWindow.Left + 1);
        *rows = (uint32_t)(info.srWindow.Bottom - info.srWindow.Top + 1);
    }
    return error;
}
