/* As much of Windows as src/win/utf16.c, path.c and command.c use, so that they can be fuzzed where
 * libFuzzer runs. The compiler includes it first, in the place of win/native.h and win/wine.h. A
 * WCHAR is wider here than there, but holds the same UTF-16 units. */
#ifndef TEST_FUZZ_WIN32_H
#define TEST_FUZZ_WIN32_H

#define PIER_WIN_NATIVE_H
#define PIER_WIN_WINE_H

#include <stdbool.h>
#include <stdint.h>
#include <strings.h>
#include <wchar.h>

typedef wchar_t WCHAR;
typedef uint16_t WORD;
typedef uint32_t DWORD, UINT;

enum {
    ERROR_FILE_NOT_FOUND = 2,
    ERROR_NOT_ENOUGH_MEMORY = 8,
    ERROR_INVALID_NAME = 123,
    ERROR_BAD_EXE_FORMAT = 193,
    ERROR_FILENAME_EXCED_RANGE = 206,
    ERROR_NO_UNICODE_TRANSLATION = 1113,
    TRUE = 1,
    MAX_PATH = 260,
    CT_CTYPE1 = 1,
    C1_SPACE = 0x08,
    C1_BLANK = 0x40,
    CSTR_EQUAL = 2,
    HIGH_SURROGATE_START = 0xD800,
    LOW_SURROGATE_START = 0xDC00,
};

#define IS_SURROGATE_PAIR(high, low) ((high) >> 10 == 0x36 && (low) >> 10 == 0x37)
#define _strnicmp strncasecmp
#define _wcsnicmp wcsncasecmp
#define _wcsdup wcsdup

/* The process is in C:\work, and has only one device: NUL. */
#define CURRENT_DIRECTORY "C:\\work"

#define CHANGES_CARETS L"calls.bat"

DWORD GetFullPathNameW(const WCHAR *given, DWORD capacity, WCHAR *into, WCHAR **name);
DWORD GetShortPathNameW(const WCHAR *given, WCHAR *into, DWORD capacity);
UINT GetSystemDirectoryW(WCHAR *into, UINT capacity);
bool GetStringTypeW(DWORD which, const WCHAR *text, int length, WORD *types);
int CompareStringOrdinal(const WCHAR *one, int length, const WCHAR *other, int other_length,
                         bool ignores_case);
bool GetBinaryTypeW(const WCHAR *path, DWORD *type);
DWORD GetLastError(void);
bool pier__is_wine(void);

#include "win/path.h"

#endif
