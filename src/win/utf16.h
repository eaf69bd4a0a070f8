/* Between pier's UTF-8 and Windows' UTF-16. Windows' text may hold half of a surrogate pair, which
 * UTF-8 cannot. Such a half is written as the three bytes that its number would have (WTF-8), so
 * whatever is narrowed widens to what it was. Any thread. */
#ifndef PIER_WIN_UTF16_H
#define PIER_WIN_UTF16_H

#include "native.h"

#include <stddef.h>

/* The most bytes that `length` units narrow to, with the terminator. */
#define PIER__NARROW_SIZE(length) (3 * (length) + 1)

/* Converts `size` bytes, which may include zeros, and adds a terminator. That takes at most
 * `size + 1` units. `length` gets their number without the terminator. Returns 0,
 * ERROR_NO_UNICODE_TRANSLATION, or ERROR_FILENAME_EXCED_RANGE if `capacity` is too small. */
DWORD pier__widen_into(WCHAR *into, size_t capacity, const char *text, size_t size, size_t *length);

/* Converts a string into memory from malloc. Returns 0 or an error, and then leaves NULL. */
DWORD pier__widen(const char *text, WCHAR **wide);

/* Converts `length` units, which may include zeros, into PIER__NARROW_SIZE(length) bytes at most.
 * Returns how many it wrote before the terminator. */
size_t pier__narrow_into(char *into, const WCHAR *text, size_t length);

/* The same into memory from malloc, or NULL if there is none. */
char *pier__narrow(const WCHAR *text, size_t length);

#endif
