/* The message of Windows for one of its error codes. */
#include "base/os_error.h"
#include "win/error.h"
#include "win/utf16.h"

#include <wchar.h>

enum { MAX_UNITS = (PIER__OS_MESSAGE_SIZE - 1) / 3 };

/* FormatMessageW fails if the whole message does not fit, so it gets more room than is kept. */
enum { CAPACITY = 1024 };

void pier__os_error_describe(int32_t code, pier__os_error *error)
{
    const DWORD flags =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    const WCHAR ideographic_full_stop = 0x3002;
    DWORD saved = GetLastError();
    error->family = "Windows error";
    error->status = pier__status_of((DWORD)code);
    WCHAR text[CAPACITY];
    size_t length = FormatMessageW(flags, NULL, (DWORD)code, 0, text, CAPACITY, NULL);
    if (length > MAX_UNITS)
        length = IS_HIGH_SURROGATE(text[MAX_UNITS - 1]) ? MAX_UNITS - 1 : MAX_UNITS;
    for (size_t i = 0; i < length; i++)
        text[i] = text[i] < L' ' ? L' ' : text[i];
    while (length > 0 &&
           (wcschr(L". ", text[length - 1]) || text[length - 1] == ideographic_full_stop))
        length--;
    pier__narrow_into(error->message, text, length);
    SetLastError(saved);
}
