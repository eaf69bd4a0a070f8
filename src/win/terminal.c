/* The console's size and modes. Its input and its screen each have a mode. */
#include "win/terminal.h"

#include "win/blocking.h"
#include "win/console_line.h"
#include "win/error.h"
#include "win/object.h"

enum {
    COOKED_INPUT = ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT | ENABLE_PROCESSED_INPUT,
    RAW_INPUT = ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT,
    RAW_OUTPUT = ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING,
};

static HANDLE handle_of(pier__large_endpoint *stream)
{
    return pier__object_of(&stream->endpoint)->handle;
}

static bool is_input(pier__large_endpoint *stream)
{
    return pier__blocking_console(stream)->is_input;
}

static pier_status get_size(pier__caller *caller, pier__large_endpoint *stream, uint32_t *columns,
                            uint32_t *rows)
{
    const pier__console *console = pier__blocking_console(stream);
    if (!console)
        return PIER_NOT_A_TERMINAL;
    return pier__answer(caller, pier__console_size(console, handle_of(stream), columns, rows));
}

/* A process has one console, and no call tells its screen buffers apart. */
static pier_status identify(pier__caller *caller, pier__large_endpoint *stream, uint64_t *id)
{
    (void)caller;
    *id = is_input(stream) ? 1 : 2;
    return PIER_OK;
}

static bool lock(void)
{
    pier__line_lock();
    return false;
}

/* Gives the flags that raw mode changes the values that they have in `wanted`. */
static DWORD apply(pier__large_endpoint *stream, DWORD wanted, DWORD *before)
{
    HANDLE handle = handle_of(stream);
    DWORD flags = is_input(stream) ? COOKED_INPUT | RAW_INPUT : RAW_OUTPUT;
    if (!GetConsoleMode(handle, before))
        return GetLastError();
    if (is_input(stream) && !(wanted & ENABLE_LINE_INPUT))
        pier__line_interrupt(false);
    pier__blocking_console(stream)->sizes = 0;

    DWORD error = pier__error_unless(SetConsoleMode(handle, (*before & ~flags) | (wanted & flags)));
    if (error != ERROR_INVALID_PARAMETER)
        return error;
    /* The legacy console knows no escape sequences, and may have taken the other flags anyway. */
    SetConsoleMode(handle, *before);
    return ERROR_NOT_SUPPORTED;
}

static pier_status make_raw(pier__caller *caller, pier__large_endpoint *stream,
                            pier__terminal_mode *before)
{
    DWORD mode = 0;
    DWORD error = apply(stream, is_input(stream) ? RAW_INPUT : RAW_OUTPUT, &mode);
    *before = (pier__terminal_mode){{mode},
                                    .is_raw = is_input(stream) && !(mode & COOKED_INPUT),
                                    .is_cooked =
                                        is_input(stream) && (mode & COOKED_INPUT) == COOKED_INPUT};
    return pier__answer(caller, error);
}

static pier_status restore(pier__caller *caller, pier__large_endpoint *stream,
                           const pier__terminal_mode *mode)
{
    DWORD present;
    if (!GetConsoleMode(handle_of(stream), &present))
        return pier__answer(caller, GetLastError());
    DWORD changed = present ^ (is_input(stream) ? RAW_INPUT : RAW_OUTPUT);
    DWORD wanted = (present & changed) | ((DWORD)mode->opaque[0] & ~changed);
    return pier__answer(caller, apply(stream, wanted, &present));
}

/* Many consoles obey escape sequences from the start, so the screen's mode stays. */
static pier_status make_cooked(pier__caller *caller, pier__large_endpoint *stream)
{
    DWORD mode;
    if (!GetConsoleMode(handle_of(stream), &mode))
        return pier__answer(caller, GetLastError());
    if (!is_input(stream) || mode & ENABLE_LINE_INPUT)
        return PIER_OK;
    return pier__answer(caller, apply(stream, COOKED_INPUT, &mode));
}

const pier__terminal_calls pier__win_terminals = {
    .size = get_size,
    .identify = identify,
    .lock = lock,
    .unlock = pier__line_unlock,
    .make_raw = make_raw,
    .restore = restore,
    .make_cooked = make_cooked,
};
