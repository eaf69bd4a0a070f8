/* Stubs for the Windows functions that the fuzzed code calls. */
#include "win32.h"

#include "fuzz.h"
#include "win/batch_file.h"
#include "win/error.h"

/* pier gives it only ".", a root without a directory, or one name. */
DWORD GetFullPathNameW(const WCHAR *given, DWORD capacity, WCHAR *into, WCHAR **name)
{
    (void)name;
    if (wcscasecmp(given, L"nul") == 0)
        return (DWORD)swprintf(into, capacity, L"\\\\.\\%ls", given);
    if (wcscmp(given, L".") == 0)
        return (DWORD)swprintf(into, capacity, L"%s", CURRENT_DIRECTORY);
    if (wcscmp(given, L"/") == 0 || wcscmp(given, L"\\") == 0)
        return (DWORD)swprintf(into, capacity, L"C:\\");
    if (wcslen(given) == 2 && given[1] == L':')
        return (DWORD)swprintf(into, capacity, L"%ls\\", given);
    REQUIRE(!wcspbrk(given, L"/\\"));
    return (DWORD)swprintf(into, capacity, L"%s\\%ls", CURRENT_DIRECTORY, given);
}

DWORD GetShortPathNameW(const WCHAR *given, WCHAR *into, DWORD capacity)
{
    (void)given, (void)into, (void)capacity;
    return 0;
}

UINT GetSystemDirectoryW(WCHAR *into, UINT capacity)
{
    return (UINT)swprintf(into, capacity, L"C:\\system");
}

bool GetStringTypeW(DWORD which, const WCHAR *text, int length, WORD *types)
{
    REQUIRE(which == CT_CTYPE1 && length == 1);
    *types = wcschr(L" \t\n\v\f\r\xA0\x3000", *text) ? C1_SPACE : 0;
    return true;
}

int CompareStringOrdinal(const WCHAR *one, int length, const WCHAR *other, int other_length,
                         bool ignores_case)
{
    REQUIRE(length == other_length && ignores_case);
    return wcsncasecmp(one, other, (size_t)length) == 0 ? CSTR_EQUAL : CSTR_EQUAL + 1;
}

bool GetBinaryTypeW(const WCHAR *path, DWORD *type)
{
    (void)path;
    *type = 0;
    return true;
}

/* One batch file changes carets, and all others keep them. */
pier_status pier__batch_check_carets(pier__caller *caller, const WCHAR *path)
{
    (void)caller;
    return wcsstr(path, CHANGES_CARETS) ? PIER_UNSAFE_ARGUMENT : PIER_OK;
}

DWORD GetLastError(void)
{
    return ERROR_INVALID_NAME;
}

bool pier__is_wine(void)
{
    return false;
}

pier_status pier__status_of(DWORD error)
{
    return error == ERROR_NOT_ENOUGH_MEMORY ? PIER_NO_MEMORY : PIER_BAD_NAME;
}
