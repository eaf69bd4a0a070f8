/* The OS functions of files.h, for Windows and Wine. */
#include "files.h"

#include <windows.h>

#include <sddl.h>
#include <stdio.h>
#include <wchar.h>
#include <winioctl.h>

enum { CAPACITY = 2048, SHARED = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

static WCHAR first_directory[MAX_PATH];
static HANDLE held = INVALID_HANDLE_VALUE;

typedef char *unix_name_call(const WCHAR *path);

/* Returns NULL on real Windows. */
static unix_name_call *unix_name_finder(void)
{
    FARPROC found = GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "wine_get_unix_file_name");
    return (unix_name_call *)(void (*)(void))found;
}

os_file_traits os_files(void)
{
    bool wine = os_is_wine();
    return (os_file_traits){
        .frees_names_at_once = !wine,
        .moves_busy_directories = wine,
        .notifies = true,
        .notifies_of_all = !wine,
        .sees_junctions = !wine,
        /* Wine reads the whole directory to learn that a name is new. */
        .many_names = wine ? 1500 : 20000,
        .separator = '\\',
        .root = "C:\\",
        .other_volume = wine ? "Z:\\dev\\shm" : NULL,
    };
}

static WCHAR *wide(const char *prefix, const char *path)
{
    const char *whole = text_of(prefix, path);
    int capacity = (int)strlen(whole) + 1;
    WCHAR *text = scratch((size_t)capacity * sizeof *text);
    MultiByteToWideChar(CP_UTF8, 0, whole, -1, text, capacity);
    for (WCHAR *at = text; *at; at++)
        *at = *at == L'/' ? L'\\' : *at;
    return text;
}

static HANDLE open_path(const char *path, DWORD access, DWORD sharing, DWORD disposition)
{
    return CreateFileW(wide("\\\\?\\", path), access, sharing, NULL, disposition,
                       FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

bool os_touch(const char *path)
{
    HANDLE file = open_path(path, FILE_APPEND_DATA, SHARED, OPEN_ALWAYS);
    DWORD count;
    return file != INVALID_HANDLE_VALUE && WriteFile(file, "x", 1, &count, NULL) &&
           CloseHandle(file);
}

bool os_make_empty(const char *path)
{
    HANDLE file = open_path(path, GENERIC_WRITE, SHARED, CREATE_NEW);
    return file != INVALID_HANDLE_VALUE && CloseHandle(file);
}

bool os_remove_directory(const char *path)
{
    return RemoveDirectoryW(wide("\\\\?\\", path));
}

bool os_exchange(const char *one, const char *other)
{
    (void)one, (void)other;
    return false;
}

/* Returns the Unix name of a path whose directory exists. */
static const char *unix_name_of(const char *path)
{
    const char *name = strrchr(path, '/');
    char *directory = memcpy(scratch(strlen(path)), path, (size_t)(name - path));
    char *found = unix_name_finder()(wide("", directory));
    const char *whole = text_of(found, name);
    HeapFree(GetProcessHeap(), 0, found);
    return whole;
}

/* Wine can start Unix programs but cannot wait for them, so this waits for their effect on `path`.
 * Wine also leaks a handle in the process that starts one, so start.exe starts the program. */
static bool run_on_unix(const char *command, const char *path, bool exists)
{
    WCHAR line[CAPACITY];
    MultiByteToWideChar(CP_UTF8, 0, text_of("start.exe /unix ", command), -1, line, CAPACITY);
    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child = {0};
    if (!CreateProcessW(NULL, line, NULL, NULL, FALSE, 0, NULL, NULL, &startup, &child))
        return false;
    CloseHandle(child.hProcess);
    CloseHandle(child.hThread);
    for (pier_time give_up = os_clock() + TEST_TIMEOUT; os_clock() < give_up; Sleep(5)) {
        if ((GetFileAttributesW(wide("", path)) != INVALID_FILE_ATTRIBUTES) == exists)
            return true;
    }
    return false;
}

static bool make_mount_point(const char *target, const char *path)
{
    struct {
        ULONG tag;
        USHORT size, reserved, target_offset, target_size, label_offset, label_size;
        WCHAR names[CAPACITY];
    } point = {IO_REPARSE_TAG_MOUNT_POINT};
    const WCHAR *name = wide("\\??\\", target);
    wmemcpy(point.names, name, wcslen(name));
    point.target_size = (USHORT)(wcslen(name) * sizeof *name);
    point.label_offset = (USHORT)(point.target_size + sizeof *name);
    point.size = (USHORT)(4 * sizeof(USHORT) + point.label_offset + sizeof *name);
    if (!os_make_directory(path))
        return false;
    HANDLE directory = open_path(path, GENERIC_WRITE, SHARED, OPEN_EXISTING);
    DWORD unused;
    bool made = DeviceIoControl(directory, FSCTL_SET_REPARSE_POINT, &point, 8U + point.size, NULL,
                                0, &unused, NULL);
    return CloseHandle(directory) && made;
}

bool os_make_junction(const char *target, const char *path)
{
    if (!os_is_wine())
        return make_mount_point(target, path);
    char command[CAPACITY];
    snprintf(command, sizeof command, "/bin/ln -s \"%s\" \"%s\"", unix_name_of(target),
             unix_name_of(path));
    return run_on_unix(command, path, true);
}

bool os_remove_junction(const char *path)
{
    if (!os_is_wine())
        return os_remove_directory(path);
    char command[CAPACITY];
    snprintf(command, sizeof command, "/bin/unlink \"%s\"", unix_name_of(path));
    return run_on_unix(command, path, false);
}

const char *os_respell(const char *path, size_t index)
{
    const char drive[] = {path[0], ':', '\0'};
    const char *const spellings[] = {
        text_of("\\\\?\\", path),
        text_of("//./", path),
        path + 2,
        text_of(text_of(drive, "/../.\\\\"), path + 2),
        text_of(text_of(drive, "../../../../../../../../../../../.."), path + 2),
    };
    return index < COUNT_OF(spellings) ? spellings[index] : NULL;
}

bool os_make_private(const char *path)
{
    HANDLE token;
    TOKEN_USER *user = scratch(CAPACITY);
    ACL *list = scratch(CAPACITY);
    SECURITY_DESCRIPTOR descriptor;
    DWORD size;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return false;
    bool known = GetTokenInformation(token, TokenUser, user, CAPACITY, &size);
    return CloseHandle(token) && known && InitializeAcl(list, CAPACITY, ACL_REVISION) &&
           AddAccessAllowedAce(list, ACL_REVISION, FILE_ALL_ACCESS, user->User.Sid) &&
           InitializeSecurityDescriptor(&descriptor, SECURITY_DESCRIPTOR_REVISION) &&
           SetSecurityDescriptorDacl(&descriptor, TRUE, list, FALSE) &&
           SetFileSecurityW(wide("", path), DACL_SECURITY_INFORMATION, &descriptor);
}

bool os_is_private(const char *path)
{
    void *descriptor = scratch(CAPACITY);
    DWORD size;
    char *text;
    if (!GetFileSecurityW(wide("", path), DACL_SECURITY_INFORMATION, descriptor, CAPACITY, &size) ||
        !ConvertSecurityDescriptorToStringSecurityDescriptorA(
            descriptor, SDDL_REVISION_1, DACL_SECURITY_INFORMATION, &text, NULL))
        return false;
    /* No entry is for everyone or for the administrators. */
    bool alone = !strstr(text, ";WD)") && !strstr(text, ";BA)");
    LocalFree(text);
    return alone;
}

bool os_is_privileged(void)
{
    return false;
}

bool os_enter_directory(const char *path)
{
    return (*first_directory || GetCurrentDirectoryW(MAX_PATH, first_directory)) &&
           SetCurrentDirectoryW(wide("", path));
}

bool os_obey_permissions(const char *directory)
{
    (void)directory;
    return false;
}

bool os_hold_file(const char *path)
{
    held = open_path(path, GENERIC_READ, 0, OPEN_EXISTING);
    return held != INVALID_HANDLE_VALUE;
}

void os_restore_files(void)
{
    if (held != INVALID_HANDLE_VALUE)
        CloseHandle(held);
    if (*first_directory)
        SetCurrentDirectoryW(first_directory);
    held = INVALID_HANDLE_VALUE;
    *first_directory = L'\0';
}
