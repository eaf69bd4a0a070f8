/* Lists a directory through its Windows handle. */
#include "win/error.h"
#include "win/fs.h"
#include "win/metadata.h"
#include "win/path_at.h"
#include "win/wine.h"

#include <stdlib.h>
#include <string.h>

enum { RECORDS_SIZE = 32 * 1024, MAX_NAME_LENGTH = 255 };

struct pier__directory {
    HANDLE handle;
    const FILE_FULL_DIR_INFO *next; /* the next unread record in `records`, or NULL */
    char name[PIER__NARROW_SIZE(MAX_NAME_LENGTH)];
    uint64_t records[RECORDS_SIZE / sizeof(uint64_t)];
};

static pier_status open_with(pier__caller *caller, pier__path_at path_at, ACCESS_MASK access,
                             pier__directory **opened)
{
    pier__node node;
    DWORD error = pier__node_open(path_at, access, &node);
    if (error)
        return pier__call_result(caller, error);
    bool is_directory = node.type == PIER_TYPE_DIRECTORY;
    pier__directory *directory = is_directory ? malloc(sizeof *directory) : NULL;
    if (!directory) {
        CloseHandle(node.handle);
        return pier__call_result(caller, is_directory ? ERROR_NOT_ENOUGH_MEMORY : ERROR_DIRECTORY);
    }
    directory->handle = node.handle;
    directory->next = NULL;
    *opened = directory;
    return PIER_OK;
}

pier_status pier__win_open_directory(pier__caller *caller, pier__path_at path_at,
                                     pier__directory **opened)
{
    return open_with(caller, path_at, FILE_LIST_DIRECTORY, opened);
}

pier_status pier__win_enter_directory(pier__caller *caller, pier__path_at path_at,
                                      pier__directory **opened)
{
    pier_status status = open_with(caller, path_at, 0, opened);
    /* Under Wine, pier__node_open() has that status for a Unix symbolic link. */
    return status == PIER_UNSUPPORTED && pier__is_wine() ? PIER_DENIED : status;
}

pier_status pier__win_next_entry(pier__caller *caller, pier__directory *directory,
                                 pier_entry *entry)
{
    const FILE_FULL_DIR_INFO *record = directory->next;
    if (!record) {
        if (!GetFileInformationByHandleEx(directory->handle, FileFullDirectoryInfo,
                                          directory->records, sizeof directory->records)) {
            /* An empty root directory does not even contain ".", so it reports
             * ERROR_FILE_NOT_FOUND. */
            DWORD error = GetLastError();
            bool ended = error == ERROR_NO_MORE_FILES || error == ERROR_FILE_NOT_FOUND;
            return ended ? PIER_END : pier__call_result(caller, error);
        }
        record = (const void *)directory->records;
    }
    directory->next = record->NextEntryOffset
                          ? (const void *)((const char *)record + record->NextEntryOffset)
                          : NULL;

    size_t length = record->FileNameLength / sizeof(WCHAR);
    if (length > MAX_NAME_LENGTH)
        return pier__call_result(caller, ERROR_FILENAME_EXCED_RANGE);
    pier__narrow_into(directory->name, record->FileName, length);
    entry->name = directory->name;
    /* A reparse point cannot have extended attributes, so `EaSize` holds its reparse tag
     * instead. */
    entry->type = pier__file_type(record->FileAttributes, record->EaSize);
    return PIER_OK;
}

void pier__win_close_directory(pier__directory *directory)
{
    CloseHandle(directory->handle);
    free(directory);
}

/* Returns 0 if the entry no longer exists or its deletion is pending. Otherwise returns
 * ERROR_DIR_NOT_EMPTY, or the error for a lack of memory or handles. Wine can open a file whose
 * deletion is pending, so under Wine every file that is open elsewhere counts as deleted. */
static DWORD check_deleted(HANDLE directory, const char *name)
{
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return 0;
    bool is_wine = pier__is_wine();
    pier__open_params params = {is_wine ? DELETE : 0, FILE_OPEN, FILE_OPEN_REPARSE_POINT,
                                .unshared = is_wine ? PIER__SHARE_ALL : 0};
    pier__path path;
    DWORD error = pier__path_relative(&path, name);
    if (!error)
        error = pier__nt_try_open(directory, &path, params);
    if (error == ERROR_DELETE_PENDING || error == ERROR_FILE_NOT_FOUND ||
        (is_wine && error == ERROR_SHARING_VIOLATION))
        return 0;
    return pier__is_shortage_error(error) ? error : ERROR_DIR_NOT_EMPTY;
}

DWORD pier__explain_not_empty(HANDLE handle)
{
    pier__directory directory;
    directory.next = NULL;
    DWORD error = pier__nt_reopen(handle, FILE_LIST_DIRECTORY, &directory.handle);
    if (error)
        return pier__is_shortage_error(error) ? error : ERROR_DIR_NOT_EMPTY;
    pier__caller caller = {0};
    pier_entry entry = {.name = ""};
    pier_status status = PIER_OK;
    while (!error && (status = pier__win_next_entry(&caller, &directory, &entry)) == PIER_OK)
        error = check_deleted(directory.handle, entry.name);
    CloseHandle(directory.handle);
    if (status == PIER_END)
        return ERROR_SHARING_VIOLATION;
    if (error)
        return error;
    return pier__is_shortage(status) ? (DWORD)caller.os_error : ERROR_DIR_NOT_EMPTY;
}
