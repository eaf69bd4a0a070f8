/* Converts UTF-8 paths to NT kernel paths and back. Win32 path handling trims trailing dots and
 * spaces from a name, and treats a name such as "aux.c" as a device, so some names from a directory
 * listing could not be opened. This file therefore uses Win32 only to resolve the start of a path,
 * and leaves the names unchanged. */
#include "win/path.h"

#include <string.h>
#include <wchar.h>

enum { PREFIX_LENGTH = 4, UNC_PREFIX_LENGTH = 8, MAX_NAME_LENGTH = 255 };

static bool is_separator(char character)
{
    return character == '\\' || character == '/';
}

static bool is_drive(int letter, int colon)
{
    return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z' && colon == ':';
}

static const char *after_names(const char *text, int count)
{
    for (int i = 0; i < count; i++) {
        text += strcspn(text, "\\/");
        text += *text != '\0';
    }
    return text;
}

size_t pier__path_root_length(const char *text)
{
    if (!is_separator(text[0]))
        return text[0] && is_drive(text[0], text[1]) ? 2U + is_separator(text[2]) : 0;
    if (!is_separator(text[1]))
        return 1;
    /* The root is "\\server\share\", "\\?\C:\" or "\\?\UNC\server\share\". */
    bool is_long_share = (text[2] == '?' || text[2] == '.') && is_separator(text[3]) &&
                         _strnicmp(text + 4, "UNC", 3) == 0 && is_separator(text[7]);
    return (size_t)(after_names(text + 2, is_long_share ? 4 : 2) - text);
}

static DWORD append(pier__path *path, const char *text, size_t size)
{
    size_t added = 0;
    DWORD error = pier__widen_into(path->text + path->length, PIER__PATH_CAPACITY - path->length,
                                   text, size, &added);
    for (size_t end = path->length + added; path->length < end; path->length++) {
        if (path->text[path->length] == L'/')
            path->text[path->length] = L'\\';
    }
    return error;
}

static void set_length(pier__path *path, size_t length)
{
    path->length = length;
    path->text[length] = L'\0';
}

static bool starts_with(const pier__path *path, const WCHAR *prefix)
{
    return _wcsnicmp(path->text, prefix, wcslen(prefix)) == 0;
}

static DWORD replace_prefix(pier__path *path, size_t old_length, const WCHAR *prefix)
{
    size_t length = wcslen(prefix);
    size_t rest = path->length - old_length;
    if (length + rest >= PIER__PATH_CAPACITY)
        return ERROR_FILENAME_EXCED_RANGE;
    wmemmove(path->text + length, path->text + old_length, rest + 1);
    wmemcpy(path->text, prefix, length);
    path->length = length + rest;
    return 0;
}

static DWORD add_kernel_prefix(pier__path *path)
{
    if (starts_with(path, L"\\\\?\\") || starts_with(path, L"\\\\.\\"))
        return replace_prefix(path, PREFIX_LENGTH, L"\\??\\");
    if (starts_with(path, L"\\\\"))
        return replace_prefix(path, 2, L"\\??\\UNC\\");
    return replace_prefix(path, 0, L"\\??\\");
}

/* Resolves the first `size` bytes of `text` with GetFullPathNameW. Those bytes are a root or a
 * single name. */
static DWORD resolve(pier__path *path, const char *text, size_t size)
{
    WCHAR given[MAX_NAME_LENGTH + 1];
    size_t length;
    DWORD error = pier__widen_into(given, MAX_NAME_LENGTH + 1, text, size, &length);
    if (error)
        return error;
    path->length = GetFullPathNameW(given, PIER__PATH_CAPACITY, path->text, NULL);
    if (path->length == 0)
        return GetLastError();
    return path->length < PIER__PATH_CAPACITY ? 0 : ERROR_FILENAME_EXCED_RANGE;
}

/* Returns whether `text` is a device name with no directory, such as "NUL". If so, `path` holds the
 * device's path. */
static bool resolve_device(pier__path *path, const char *text)
{
    return !strpbrk(text, "\\/") && resolve(path, text, strlen(text)) == 0 &&
           starts_with(path, L"\\\\.\\");
}

static DWORD make_absolute(pier__path *path, const char *text)
{
    size_t root = pier__path_root_length(text);
    path->length = 0;
    if (root > 2 || (root == 2 && is_separator(text[0])))
        return append(path, text, strlen(text));
    if (resolve_device(path, text))
        return 0;
    DWORD error = root ? resolve(path, text, root) : resolve(path, ".", 1);
    if (!error)
        error = append(path, "\\", 1);
    return error ? error : append(path, text + root, strlen(text + root));
}

/* Returns the length of the part that names the volume, without the separator after it. The path
 * must have the kernel's prefix. */
static size_t volume_length(const pier__path *path)
{
    size_t length = PREFIX_LENGTH + wcscspn(path->text + PREFIX_LENGTH, L"\\");
    for (int names = starts_with(path, L"\\??\\UNC\\") ? 2 : 0; names && path->text[length];
         names--)
        length += 1 + wcscspn(path->text + length + 1, L"\\");
    return length;
}

static size_t last_separator(const pier__path *path, size_t volume, size_t end)
{
    while (end > volume && path->text[--end] != L'\\')
        continue;
    return end;
}

/* Removes ".", ".." and redundant separators. Like Win32, it works on the text alone and does not
 * follow links. */
static void normalise(pier__path *path)
{
    size_t volume = volume_length(path);
    size_t end = volume;
    path->names_directory = false;
    if (!path->text[volume])
        return;
    for (size_t at = volume, length; at < path->length; at += 1 + length) {
        const WCHAR *name = path->text + at + 1;
        length = wcscspn(name, L"\\");
        path->names_directory = length <= 2 && wcsncmp(name, L"..", length) == 0;
        if (!path->names_directory) {
            wmemmove(path->text + end, name - 1, 1 + length);
            end += 1 + length;
        } else if (length == 2) {
            end = last_separator(path, volume, end);
        }
    }
    set_length(path, end > volume ? end : volume + 1);
}

/* No Windows file system allows a name longer than MAX_NAME_LENGTH, but each reports a different
 * error. Checking here makes the error the same everywhere. */
static DWORD check_name_lengths(const pier__path *path)
{
    for (const WCHAR *name = path->text; *name; name += wcsspn(name, L"\\")) {
        size_t length = wcscspn(name, L"\\");
        if (length > MAX_NAME_LENGTH)
            return ERROR_FILENAME_EXCED_RANGE;
        name += length;
    }
    return 0;
}

DWORD pier__path_absolute(pier__path *path, const char *text)
{
    DWORD error = *text ? make_absolute(path, text) : ERROR_FILE_NOT_FOUND;
    if (!error)
        error = add_kernel_prefix(path);
    if (error)
        return error;
    normalise(path);
    return check_name_lengths(path);
}

DWORD pier__path_relative(pier__path *path, const char *text)
{
    size_t size = strlen(text);
    path->length = 0;
    path->names_directory = size > 0 && text[size - 1] == '/';
    DWORD error = strpbrk(text, "\\:") ? ERROR_INVALID_NAME
                                       : append(path, text, size - path->names_directory);
    return error ? error : check_name_lengths(path);
}

const WCHAR *pier__path_for_win32(pier__path *path)
{
    path->text[1] = L'\\';
    return path->text;
}

bool pier__path_is_pipe(const pier__path *path)
{
    static const WCHAR share[] = L"\\??\\UNC\\";
    const WCHAR *name = _wcsnicmp(path->text, share, wcslen(share)) == 0
                            ? wcschr(path->text + wcslen(share), L'\\')
                            : path->text + wcslen(L"\\??");
    return name && _wcsnicmp(name, L"\\pipe\\", wcslen(L"\\pipe\\")) == 0;
}

size_t pier__path_to_parent(pier__path *path)
{
    size_t volume = volume_length(path);
    if (path->length <= volume + 1)
        return 0;
    size_t separator = last_separator(path, volume, path->length);
    set_length(path, separator > volume ? separator : volume + 1);
    path->names_directory = true;
    return separator + 1;
}

bool pier__path_split(pier__path *path, pier__path *name)
{
    *name = *path;
    size_t start = pier__path_to_parent(path);
    name->length -= start;
    wmemmove(name->text, name->text + start, name->length + 1);
    return start > 0;
}

/* Some paths need their prefix. Without it, "C:" and "C:a" would be relative to a current
 * directory, and a share on a server named "." or "?" would become a device path. */
size_t pier__path_removable_prefix(const WCHAR *text, size_t length)
{
    const WCHAR *rest = text + PREFIX_LENGTH;
    if (length >= PREFIX_LENGTH + 3 && is_drive(rest[0], rest[1]) && rest[2] == L'\\')
        return PREFIX_LENGTH;
    if (length <= UNC_PREFIX_LENGTH || _wcsnicmp(rest, L"UNC\\", 4) != 0)
        return 0;
    const WCHAR *server = text + UNC_PREFIX_LENGTH;
    bool is_device_marker = (*server == L'.' || *server == L'?') &&
                            (length == UNC_PREFIX_LENGTH + 1 || server[1] == L'\\');
    return is_device_marker ? 0 : UNC_PREFIX_LENGTH - 2;
}

char *pier__path_to_utf8(const WCHAR *text, size_t length)
{
    bool prefixed = length >= PREFIX_LENGTH && (wcsncmp(text, L"\\\\?\\", PREFIX_LENGTH) == 0 ||
                                                wcsncmp(text, L"\\??\\", PREFIX_LENGTH) == 0);
    size_t skipped = prefixed ? pier__path_removable_prefix(text, length) : 0;
    char *path = pier__narrow(text + skipped, length - skipped);
    if (path && prefixed && skipped != PREFIX_LENGTH)
        memset(path, '\\', 2); /* what remains of either prefix must start with two backslashes */
    return path;
}
