/* The terminal functions for the Windows console: its size, and raw and cooked mode. The console's
 * input and its screen buffer have separate modes. */
#include "win/blocking.h"
#include "win/console_line.h"
#include "win/error.h"
#include "win/object.h"
#include "win/system.h"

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
    return pier__call_result(caller, pier__console_size(console, handle_of(stream), columns, rows));
}

/* There are only two ids, because a process has one console, and no function distinguishes its
 * screen buffers. */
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

/* Sets the flags that raw mode affects to their values in `wanted`, and keeps the other flags.
 * Stores the previous mode in `*before`. */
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
    /* The legacy console does not support escape sequences, but may have applied the other flags
     * despite the error. */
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
    return pier__call_result(caller, error);
}

static pier_status restore(pier__caller *caller, pier__large_endpoint *stream,
                           const pier__terminal_mode *mode)
{
    DWORD present;
    if (!GetConsoleMode(handle_of(stream), &present))
        return pier__call_result(caller, GetLastError());
    /* A flag that other code has changed from its raw value is left as it is. */
    DWORD changed = present ^ (is_input(stream) ? RAW_INPUT : RAW_OUTPUT);
    DWORD wanted = (present & changed) | ((DWORD)mode->opaque[0] & ~changed);
    return pier__call_result(caller, apply(stream, wanted, &present));
}

/* The mode of a screen buffer is left unchanged, because many consoles process escape sequences by
 * default. */
static pier_status make_cooked(pier__caller *caller, pier__large_endpoint *stream)
{
    DWORD mode;
    if (!GetConsoleMode(handle_of(stream), &mode))
        return pier__call_result(caller, GetLastError());
    if (!is_input(stream) || mode & ENABLE_LINE_INPUT)
        return PIER_OK;
    return pier__call_result(caller, apply(stream, COOKED_INPUT, &mode));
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
