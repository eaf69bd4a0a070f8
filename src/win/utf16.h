/* Converts between pier's UTF-8 and the UTF-16 of Windows. To "widen" is to convert to UTF-16, and
 * to "narrow" is to convert to UTF-8. Any thread may call these functions.
 *
 * Windows text may contain an unpaired surrogate, which UTF-8 cannot represent. Such a surrogate is
 * encoded in three bytes, like any other code point of its size (WTF-8), so narrowing and then
 * widening always restores the original text. */
#ifndef PIER_WIN_UTF16_H
#define PIER_WIN_UTF16_H

#include "native.h"

#include <stddef.h>

/* The maximum size in bytes of `length` narrowed code units, including the terminator. */
#define PIER__NARROW_SIZE(length) (3 * (length) + 1)

/* Converts `size` bytes, which may include zeros, and appends a terminator. The output needs at
 * most `size + 1` code units. `*length` receives the number of code units without the terminator.
 * Returns 0 on success, ERROR_NO_UNICODE_TRANSLATION for invalid input, or
 * ERROR_FILENAME_EXCED_RANGE if `capacity` is too small. */
DWORD pier__widen_into(WCHAR *into, size_t capacity, const char *text, size_t size, size_t *length);

/* Converts a string, and stores the result, allocated with malloc, in `*wide`. Returns 0 or a
 * Windows error code. After an error, `*wide` is NULL. */
DWORD pier__widen(const char *text, WCHAR **wide);

/* Converts `length` code units, which may include zeros, into at most PIER__NARROW_SIZE(length)
 * bytes. Returns the number of bytes written, without the terminator. */
size_t pier__narrow_into(char *into, const WCHAR *text, size_t length);

/* Converts as pier__narrow_into() does, but returns a string from malloc, or NULL if there is no
 * memory. */
char *pier__narrow(const WCHAR *text, size_t length);

#endif
