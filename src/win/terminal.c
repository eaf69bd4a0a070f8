/* The terminal functions for the Windows console: its size, raw mode and binary output. The
 * console's input and its screen buffer have separate modes. */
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

static pier_status identify_output(pier__caller *caller, pier__large_endpoint *stream, uint64_t *id)
{
    return is_input(stream) ? PIER_INVALID : identify(caller, stream, id);
}

static bool lock(void)
{
    pier__line_lock();
    return false;
}

/* Sets `flags` to their values in `wanted`, and keeps the other flags of the mode `present`. */
static DWORD change_flags(HANDLE handle, DWORD present, DWORD flags, DWORD wanted)
{
    DWORD error = pier__error_unless(SetConsoleMode(handle, (present & ~flags) | (wanted & flags)));
    if (error != ERROR_INVALID_PARAMETER)
        return error;
    /* The legacy console lacks the newer flags, but may have applied the other flags despite the
     * error. */
    SetConsoleMode(handle, present);
    return ERROR_NOT_SUPPORTED;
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
    return change_flags(handle, *before, flags, wanted);
}

static pier_status make_raw(pier__caller *caller, pier__large_endpoint *stream,
                            pier__terminal_settings *before)
{
    DWORD mode = 0;
    DWORD error = apply(stream, is_input(stream) ? RAW_INPUT : RAW_OUTPUT, &mode);
    *before = (pier__terminal_settings){{mode},
                                        .is_in_mode = is_input(stream) && !(mode & COOKED_INPUT),
                                        .is_usual = is_input(stream) &&
                                                    (mode & COOKED_INPUT) == COOKED_INPUT};
    return pier__call_result(caller, error);
}

static pier_status restore_raw(pier__caller *caller, pier__large_endpoint *stream,
                               const pier__terminal_settings *mode)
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

/* The console's only conversion of output is to return to the first column at a line feed. */
static pier_status set_binary(pier__caller *caller, pier__large_endpoint *stream, bool is_on,
                              bool *was_on)
{
    const DWORD flag = DISABLE_NEWLINE_AUTO_RETURN;
    DWORD mode;
    if (!GetConsoleMode(handle_of(stream), &mode))
        return pier__call_result(caller, GetLastError());
    *was_on = mode & flag;
    return pier__call_result(caller, change_flags(handle_of(stream), mode, flag, is_on ? flag : 0));
}

static pier_status make_binary(pier__caller *caller, pier__large_endpoint *stream,
                               pier__terminal_settings *before)
{
    bool was_on = false;
    pier_status status = set_binary(caller, stream, true, &was_on);
    *before = (pier__terminal_settings){.is_in_mode = was_on, .is_usual = !was_on};
    return status;
}

static pier_status make_text(pier__caller *caller, pier__large_endpoint *stream)
{
    return set_binary(caller, stream, false, &(bool){0});
}

static pier_status restore_binary(pier__caller *caller, pier__large_endpoint *stream,
                                  const pier__terminal_settings *mode)
{
    return mode->is_usual ? make_text(caller, stream) : PIER_OK;
}

const pier__terminal_calls pier__win_terminals = {
    .size = get_size,
    .lock = lock,
    .unlock = pier__line_unlock,
    .modes = {[PIER__RAW_MODE] = {identify, make_raw, restore_raw, make_cooked},
              [PIER__BINARY_MODE] = {identify_output, make_binary, restore_binary, make_text}},
};
