/* Checking the arguments and options of pier_spawn(). */
#include "process/spawn_opts.h"

#include "backend/process_calls.h"
#include "base/opts.h"
#include "base/path.h"

#include <string.h>

enum {
    KNOWN_FLAGS = PIER_SPAWN_TREE | PIER_SPAWN_DETACHED | PIER_SPAWN_HIDDEN |
                  PIER_SPAWN_CLEAR_ENVIRONMENT | PIER_SPAWN_TERMINAL | PIER_SPAWN_USER |
                  PIER_SPAWN_CHILD_PATH | PIER_SPAWN_VERBATIM | PIER_SPAWN_KILL_WITH_PARENT |
                  PIER_SPAWN_HIDDEN_CONSOLE
};

enum { DEFAULT_COLUMNS = 80, DEFAULT_ROWS = 24 };

const pier_redirect *pier__redirect_of(const pier_spawn_opts *opts, size_t which)
{
    const pier_redirect *const standard[] = {&opts->input, &opts->output, &opts->errors};
    return which < PIER__STANDARD_STREAMS ? standard[which]
                                          : &opts->extra_streams[which - PIER__STANDARD_STREAMS];
}

static pier_status check_redirect(const pier_redirect *redirect, size_t which)
{
    if (redirect->to > PIER_TO_DUPLEX_PIPE || redirect->reserved)
        return PIER_UNSUPPORTED;
    if ((redirect->to == PIER_TO_OUTPUT && which != PIER_STDERR) ||
        (redirect->to == PIER_TO_FILE_END && which == PIER_STDIN) ||
        (redirect->to == PIER_TO_PARENT && which > PIER_STDERR) ||
        (pier__names_a_file(redirect) && !redirect->path))
        return PIER_INVALID;
    return pier__names_a_file(redirect) && !pier__path_size(redirect->path) ? PIER_LIMIT : PIER_OK;
}

static pier_status check_streams(const pier_spawn_opts *opts)
{
    if (opts->extra_count > PIER_MAX_EXTRAS || opts->extra_stream_count > PIER_MAX_EXTRA_STREAMS)
        return PIER_LIMIT;
    if ((opts->extra_count && !opts->extras) || (opts->extra_stream_count && !opts->extra_streams))
        return PIER_INVALID;
    pier_status status = PIER_OK;
    size_t count = PIER__STANDARD_STREAMS + opts->extra_stream_count;
    for (size_t which = 0; status == PIER_OK && which < count; which++)
        status = check_redirect(pier__redirect_of(opts, which), which);
    return status;
}

/* Subtracts the size of a list's strings, with their terminators, from `*room`. Returns false if
 * the strings do not fit. */
static bool fits(const char *const *list, size_t *room)
{
    for (; list && *list; list++) {
        const char *end = memchr(*list, '\0', *room);
        if (!end)
            return false;
        *room -= (size_t)(end - *list) + 1;
    }
    return true;
}

static pier_status check_strings(const char *const *arguments, const char *const *changes)
{
    size_t room = PIER_MAX_COMMAND;
    if (!fits(arguments, &room) || !fits(changes, &room))
        return PIER_LIMIT;
    for (; changes && *changes; changes++) {
        if (**changes == '\0' || **changes == '=')
            return PIER_INVALID;
    }
    return PIER_OK;
}

static pier_status read_terminal(pier_spawn_opts *opts)
{
    if (!(opts->flags & PIER_SPAWN_TERMINAL))
        return opts->columns || opts->rows ? PIER_INVALID : PIER_OK;
    if (opts->input.to != PIER_TO_PARENT || opts->output.to != PIER_TO_PARENT)
        return PIER_INVALID;
    if (opts->columns > PIER_MAX_TERMINAL_SIZE || opts->rows > PIER_MAX_TERMINAL_SIZE)
        return PIER_LIMIT;
    opts->columns = opts->columns ? opts->columns : DEFAULT_COLUMNS;
    opts->rows = opts->rows ? opts->rows : DEFAULT_ROWS;
    return PIER_OK;
}

/* Either mistake would leave the child with this process's privileges: an id without the flag, or
 * the id that the OS takes for "no change". */
static bool has_valid_ids(const pier_spawn_opts *opts)
{
    return opts->flags & PIER_SPAWN_USER ? opts->user != UINT32_MAX && opts->group != UINT32_MAX
                                         : opts->user == 0 && opts->group == 0;
}

pier_status pier__spawn_opts_read(pier_spawn_opts *opts, const char *const *arguments,
                                  const pier_spawn_opts *given)
{
    pier_status status =
        arguments && *arguments ? pier__opts_read(opts, sizeof *opts, given) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__check_flags(opts->flags, KNOWN_FLAGS);
    if (status == PIER_OK)
        status = check_strings(arguments, opts->environment);
    if (status == PIER_OK)
        status = check_streams(opts);
    if (status == PIER_OK)
        status = has_valid_ids(opts) ? read_terminal(opts) : PIER_INVALID;
    return status;
}
