/* The calls that a file copy uses to read and write any kind of file, including pipes, devices and
 * sparse files. */
#include "base/memory.h"
#include "win/error.h"
#include "win/fs.h"
#include "win/metadata.h"
#include "win/nt.h"
#include "win/object.h"

#include <winioctl.h>

/* The interval at which a wait for I/O checks whether the operation was cancelled. */
enum { CANCEL_CHECK_MS = 20 };

enum { CLONE_BYTES = 1 << 30 };

/* The FSCTL_ codes for block cloning, which MinGW-w64 10 does not have in full. */
#define GET_INTEGRITY CTL_CODE(FILE_DEVICE_FILE_SYSTEM, 159, METHOD_BUFFERED, FILE_ANY_ACCESS)
#define SET_INTEGRITY                                                                              \
    CTL_CODE(FILE_DEVICE_FILE_SYSTEM, 160, METHOD_BUFFERED, FILE_READ_DATA | FILE_WRITE_DATA)
#define DUPLICATE_EXTENTS CTL_CODE(FILE_DEVICE_FILE_SYSTEM, 209, METHOD_BUFFERED, FILE_WRITE_DATA)

static HANDLE handle_of(pier__endpoint *file)
{
    return pier__object_of(file)->handle;
}

pier_status pier__win_open_any(pier__caller *caller, pier__open_args *open, pier__endpoint *file)
{
    const pier__open_params params = {open->flags & PIER_FILE_WRITE ? FILE_GENERIC_WRITE
                                                                    : FILE_GENERIC_READ,
                                      FILE_OPEN, FILE_NON_DIRECTORY_FILE};
    pier__path path;
    HANDLE handle;
    DWORD error = pier__path_absolute(&path, open->path);
    if (!error && !caller->may_wait && pier__path_is_pipe(&path))
        return PIER__NEEDS_PIPE_LANE;
    if (!error)
        error = pier__nt_open(NULL, &path, params, &handle);
    if (error)
        return pier__call_result(caller, error);
    error = pier__file_get_stat(handle, &open->stat);
    /* If Wine runs as root, it opens even a read-only file for writing. */
    if (!error && (open->flags & PIER_FILE_WRITE) && !(open->stat.mode & 0200))
        error = ERROR_ACCESS_DENIED;
    if (error)
        CloseHandle(handle);
    else
        *pier__object_of(file) = (pier__object){.handle = handle};
    return pier__call_result(caller, error);
}

/* Waits for an overlapped call to complete, and closes its event. `error` is the result of starting
 * the call. `caller` is NULL if the call must not be cancelled. */
static DWORD wait_for_result(const pier__caller *caller, HANDLE file, OVERLAPPED *overlapped,
                             DWORD error, DWORD *count)
{
    if (error == ERROR_IO_PENDING) {
        while (caller && WaitForSingleObject(overlapped->hEvent, CANCEL_CHECK_MS) == WAIT_TIMEOUT) {
            if (pier__is_cancelled(caller))
                CancelIoEx(file, overlapped);
        }
        error = pier__error_unless(GetOverlappedResult(file, overlapped, count, TRUE));
    }
    CloseHandle(overlapped->hEvent);
    return error == ERROR_MORE_DATA ? 0 : error;
}

pier_status pier__win_transfer(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                               pier_bytes piece, size_t *transferred)
{
    bool reads = kind == PIER__FILE_READ;
    HANDLE handle = handle_of(file);
    OVERLAPPED overlapped = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    if (!overlapped.hEvent)
        return pier__call_result(caller, GetLastError());
    DWORD count = 0;
    BOOL done = reads ? ReadFile(handle, (void *)(uintptr_t)piece.data, (DWORD)piece.size, NULL,
                                 &overlapped)
                      : WriteFile(handle, piece.data, (DWORD)piece.size, NULL, &overlapped);
    DWORD error = wait_for_result(caller, handle, &overlapped, pier__error_unless(done), &count);
    *transferred = error ? 0 : overlapped.InternalHigh;
    if (reads && (error == ERROR_BROKEN_PIPE || error == ERROR_PIPE_NOT_CONNECTED))
        return PIER_END;
    /* A message on a pipe may be empty. On a device, a transfer of 0 bytes means that the input has
     * ended or that the device is full. */
    if (!error && *transferred == 0 && GetFileType(handle) != FILE_TYPE_PIPE)
        error = reads ? ERROR_HANDLE_EOF : ERROR_HANDLE_DISK_FULL;
    return pier__call_result(caller, error);
}

DWORD pier__file_control(HANDLE file, DWORD code, pier_space input, void *output, DWORD *size)
{
    OVERLAPPED overlapped = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    if (!overlapped.hEvent)
        return GetLastError();
    BOOL done = DeviceIoControl(file, code, input.data, (DWORD)input.size, output, *size, size,
                                &overlapped);
    return wait_for_result(NULL, file, &overlapped, pier__error_unless(done), size);
}

/* Support for sparse files is optional, so only a lack of memory or handles is an error. */
static pier_status fail_only_on_shortage(pier__caller *caller, DWORD error)
{
    return pier__call_result(caller, pier__is_shortage_error(error) ? error : 0);
}

/* The query has room for only one range. If there are more, it fails with ERROR_MORE_DATA, which
 * wait_for_result() treats as success. */
pier_status pier__win_find_data(pier__caller *caller, pier__endpoint *file, uint64_t offset,
                                pier__extent *data)
{
    *data = (pier__extent){offset, UINT64_MAX};
    pier_stat stat;
    DWORD error = pier__file_get_stat(handle_of(file), &stat);
    if (error || offset >= stat.size)
        return pier__call_result(caller, error);
    FILE_ALLOCATED_RANGE_BUFFER rest = {.FileOffset.QuadPart = (LONGLONG)offset,
                                        .Length.QuadPart = (LONGLONG)(stat.size - offset)};
    FILE_ALLOCATED_RANGE_BUFFER found = {0};
    error = pier__file_control(handle_of(file), FSCTL_QUERY_ALLOCATED_RANGES,
                               (pier_space){&rest, sizeof rest}, &found, &(DWORD){sizeof found});
    if (error)
        return fail_only_on_shortage(caller, error);
    uint64_t start = (uint64_t)found.FileOffset.QuadPart;
    uint64_t end = start + (uint64_t)found.Length.QuadPart;
    if (found.Length.QuadPart == 0)
        data->start = stat.size;
    else if (end > offset)
        *data = (pier__extent){start > offset ? start : offset, end};
    return PIER_OK;
}

pier_status pier__win_allow_holes(pier__caller *caller, pier__endpoint *file)
{
    return fail_only_on_shortage(caller, pier__file_control(handle_of(file), FSCTL_SET_SPARSE,
                                                            (pier_space){0}, NULL, &(DWORD){0}));
}

/* ReFS clones only into a file that already has the source's size and integrity setting, and that
 * is sparse if the source is. Other file systems refuse the first call. */
static DWORD prepare_clone(HANDLE from, const pier_stat *source, HANDLE to)
{
    struct { /* FSCTL_GET_INTEGRITY_INFORMATION_BUFFER, whose start is the buffer for setting */
        WORD algorithm, reserved;
        DWORD flags, chunk_size, cluster_size;
    } integrity = {0};
    DWORD error = pier__file_control(from, GET_INTEGRITY, (pier_space){0}, &integrity,
                                     &(DWORD){sizeof integrity});
    if (!error)
        error = pier__file_control(to, SET_INTEGRITY, (pier_space){&integrity, 2 * sizeof(DWORD)},
                                   NULL, &(DWORD){0});
    if (!error && (source->os_flags & FILE_ATTRIBUTE_SPARSE_FILE))
        error = pier__file_control(to, FSCTL_SET_SPARSE, (pier_space){0}, NULL, &(DWORD){0});
    return error ? error : pier__file_resize(to, source->size);
}

/* A cloned range consists of whole clusters, even at the end of the file, and is below 4 GiB. */
static DWORD clone_range(HANDLE from, const pier_stat *source, HANDLE to, uint64_t offset)
{
    uint64_t size = pier__min_u64(source->size - offset, CLONE_BYTES);
    struct { /* DUPLICATE_EXTENTS_DATA */
        HANDLE file;
        uint64_t from, to, size;
    } range = {from, offset, offset,
               (size + source->block_size - 1) / source->block_size * source->block_size};
    return pier__file_control(to, DUPLICATE_EXTENTS, (pier_space){&range, sizeof range}, NULL,
                              &(DWORD){0});
}

pier_status pier__win_clone(pier__caller *caller, pier__endpoint *from, pier__endpoint *to)
{
    pier_stat source;
    DWORD error = pier__file_get_stat(handle_of(from), &source);
    if (!error)
        error = prepare_clone(handle_of(from), &source, handle_of(to));
    for (uint64_t offset = 0; !error && offset < source.size; offset += CLONE_BYTES) {
        if (pier__is_cancelled(caller))
            return PIER_CANCELLED;
        error = clone_range(handle_of(from), &source, handle_of(to), offset);
    }
    pier_status status = pier__call_result(caller, error);
    return pier__nt_is_unsupported(error) || error == ERROR_NOT_SAME_DEVICE ? PIER_UNSUPPORTED
                                                                            : status;
}
