/* pier_format_result(). A result does not say where its `os_error` comes from, so this file infers
 * that from the status. It follows none of the result's pointers, which may be stale in a copy. */
#include "base/os_error.h"
#include "inspect/line.h"

#include <pier/inspect.h>

/* The longest message of a status and the number of a code fit in the rest of the line. */
enum { MAX_OS_MESSAGE = PIER_LINE_SIZE - 112 };

/* Returns what to call the code of a TLS failure, or NULL for any other status. */
static const char *tls_family(pier_status status)
{
    switch (status) {
    case PIER_UNTRUSTED:
    case PIER_EXPIRED:
    case PIER_WRONG_NAME:
        return "certificate error";
    case PIER_NO_CERTIFICATE:
    case PIER_NO_PROTOCOL:
    case PIER_REJECTED:
    case PIER_BAD_TLS:
        return "TLS error";
    default:
        return NULL;
    }
}

/* Returns whether pier may have chosen this status for an OS error that usually has another. For
 * example, ENOENT becomes PIER_NO_PROGRAM when a process starts. */
static bool is_refinement(pier_status status)
{
    return status == PIER_LIMIT || status == PIER_NO_THREADS || status == PIER_DENIED ||
           (status <= PIER_BAD_ADDRESS && status >= PIER_NO_RESPONSE) ||
           (status <= PIER_NOT_FOUND && status >= PIER_NOT_A_LINK) ||
           (status <= PIER_NO_PROGRAM && status >= PIER_NOT_A_TERMINAL);
}

/* An HRESULT has its top bit set, and is known by its hexadecimal form. */
static void add_os_error(pier__line *line, int32_t code, const pier__os_error *error)
{
    pier__line_add(line, " (");
    pier__line_add(line, error->family);
    pier__line_add(line, " ");
    if (code < 0)
        pier__line_add_hex(line, (uint32_t)code);
    else
        pier__line_add_number(line, code);
    pier__line_add(line, *error->message ? ": " : "");
    pier__line_add_at_most(line, error->message, MAX_OS_MESSAGE);
    pier__line_add(line, ")");
}

static void add_bare_code(pier__line *line, const char *family, int32_t code)
{
    pier__line_add(line, " (");
    pier__line_add(line, family);
    pier__line_add(line, " ");
    pier__line_add_number(line, code);
    pier__line_add(line, ")");
}

static void add_code(pier__line *line, const pier_result *result)
{
    int32_t code = result->os_error;
    if (tls_family(result->status)) {
        add_bare_code(line, tls_family(result->status), code);
        return;
    }
    pier__os_error error;
    pier__os_error_describe(code, &error);
    bool is_usual = error.status == result->status;
    /* The simulator's code only repeats the status. */
    if (!is_usual && code == -(int64_t)result->status)
        return;
    /* On a stream, any other code may be a layer's own. */
    if (is_usual ||
        (!result->stream && is_refinement(result->status) && error.status != PIER_OS_ERROR))
        add_os_error(line, code, &error);
    else
        add_bare_code(line, "code", code);
}

char *pier_format_result(const pier_result *result, char *into, size_t size)
{
    pier__line line = pier__line_begin(into, size);
    pier__line_add(&line, result ? pier_status_message(result->status) : "no result");
    if (result && result->status != PIER_OK && result->os_error != 0)
        add_code(&line, result);
    return into;
}
