/* Performs requests on open files. The calls run on the thread pool, except for some direct reads
 * (see open.c). Writes never run on the loop's thread: a write that extends a file blocks even if
 * it is overlapped, and only a blocking call could tell whether a write extends the file. */
#include "win/file.h"

#include "win/error.h"
#include "win/metadata.h"
#include "win/nt.h"
#include "win/version.h"
#include "win/wine.h"

/* The offset that tells WriteFile to append at the end of the file. */
#define AT_THE_END UINT64_MAX

/* Windows refuses reads and writes of a locked range, so a lock covers just one byte, far beyond
 * the end of any file. The locks that other programs put on a whole file cover this byte too,
 * whether their length is INT64_MAX or UINT64_MAX. */
#define LOCKED_BYTE ((uint64_t)INT64_MAX - 1)

static uint64_t offset_of(const pier__request *request)
{
    return ((const pier__work_request *)request)->offset;
}

DWORD pier__file_begin_read(const pier__object *file, pier__request *request)
{
    const pier_space *piece = request->data;
    OVERLAPPED *overlapped = pier__overlapped_of(request);
    *overlapped = pier__overlapped_at(offset_of(request), overlapped->hEvent);
    return pier__error_unless(
        ReadFile(file->handle, piece->data, (DWORD)piece->size, NULL, overlapped));
}

/* Returns the OVERLAPPED for a call that this thread waits for. If the low bit of the event handle
 * is set, Windows does not queue the completion to the loop's completion port. */
static OVERLAPPED overlapped_for_wait(uint64_t offset, HANDLE event)
{
    return pier__overlapped_at(offset, (HANDLE)((uintptr_t)event | 1));
}

static DWORD transfer_piece(HANDLE file, pier__request *request, pier_space piece, HANDLE event)
{
    OVERLAPPED overlapped = overlapped_for_wait(
        request->kind == PIER__FILE_APPEND ? AT_THE_END : offset_of(request) + request->bytes,
        event);
    bool reads = request->kind == PIER__FILE_READ;
    BOOL done = reads ? ReadFile(file, piece.data, (DWORD)piece.size, NULL, &overlapped)
                      : WriteFile(file, piece.data, (DWORD)piece.size, NULL, &overlapped);
    if (!done && GetLastError() != ERROR_IO_PENDING)
        return GetLastError();
    DWORD count = done ? (DWORD)overlapped.InternalHigh : 0;
    DWORD error = pier__error_unless(done || GetOverlappedResult(file, &overlapped, &count, TRUE));
    request->bytes += count;
    if (error || count > 0)
        return error;
    return reads ? ERROR_HANDLE_EOF : ERROR_HANDLE_DISK_FULL;
}

/* Windows has no vectored I/O for cached files, so this transfers the pieces one at a time. */
static DWORD transfer(HANDLE file, pier__request *request)
{
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!event)
        return GetLastError();
    const pier_space *pieces = request->data;
    DWORD error = 0;
    size_t requested = 0;
    for (uint32_t i = 0; i < request->size && !error && request->bytes == requested; i++) {
        requested += pieces[i].size;
        error = transfer_piece(file, request, pieces[i], event);
    }
    CloseHandle(event);
    return error;
}

/* The equivalent of fdatasync. Only NTFS can flush data without the timestamps, and only since
 * Windows 10 version 1607. Elsewhere this flushes everything. */
static DWORD sync_data(HANDLE file)
{
    enum { DATA_SYNC_ONLY = 4 };
    typedef NTSTATUS NTAPI flush_call(HANDLE, ULONG, void *, ULONG, IO_STATUS_BLOCK *);
    flush_call *flush = (flush_call *)pier__ntdll_function("NtFlushBuffersFileEx");
    IO_STATUS_BLOCK io_status;
    DWORD error = flush ? pier__nt_error(flush(file, DATA_SYNC_ONLY, NULL, 0, &io_status))
                        : ERROR_NOT_SUPPORTED;
    return pier__nt_is_unsupported(error) ? pier__error_unless(FlushFileBuffers(file)) : error;
}

/* The call does not wait for the lock, but it can be pending while a file server answers. */
static DWORD try_lock(HANDLE file, uint32_t mode)
{
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!event)
        return GetLastError();
    OVERLAPPED overlapped = overlapped_for_wait(LOCKED_BYTE, event);
    DWORD flags =
        LOCKFILE_FAIL_IMMEDIATELY | (mode == PIER_LOCK_SHARED ? 0 : LOCKFILE_EXCLUSIVE_LOCK);
    DWORD error = pier__error_unless(LockFileEx(file, flags, 0, 1, 0, &overlapped));
    if (error == ERROR_IO_PENDING)
        error = pier__error_unless(GetOverlappedResult(file, &overlapped, &(DWORD){0}, TRUE));
    CloseHandle(event);
    return pier__nt_is_unsupported(error) ? ERROR_NOT_SUPPORTED : error;
}

static DWORD sync_or_change(HANDLE file, const pier__request *request)
{
    if (request->kind == PIER__FILE_SET_ATTRIBUTES)
        return pier__file_change(file, request->data);
    return request->kind == PIER__FILE_SYNC ? pier__error_unless(FlushFileBuffers(file))
                                            : sync_data(file);
}

/* Unlike POSIX, Windows checks these calls against the rights of the handle. So a file that is open
 * only for reading is opened a second time for the call. */
static DWORD update_metadata(HANDLE file, const pier__request *request)
{
    bool changes = request->kind == PIER__FILE_SET_ATTRIBUTES;
    DWORD error = sync_or_change(file, request);
    ACCESS_MASK needed = changes ? pier__wine_attribute_access() : FILE_WRITE_DATA;
    if (error != ERROR_ACCESS_DENIED || !(needed & ~pier__nt_granted_access(file)))
        return error;
    HANDLE writer;
    error = pier__nt_reopen(file, needed, &writer);
    if (error)
        return error;
    error = sync_or_change(writer, request);
    CloseHandle(writer);
    return error;
}

static DWORD perform(pier__object *file, pier__request *request)
{
    switch (request->kind) {
    case PIER__FILE_OPEN:
        return pier__file_open(request->data, file);
    case PIER__FILE_STAT:
        return pier__file_get_stat(file->handle, request->data);
    case PIER__FILE_TRUNCATE:
        return pier__file_resize(file->handle, offset_of(request));
    case PIER__FILE_SET_ATTRIBUTES:
    case PIER__FILE_SYNC:
    case PIER__FILE_SYNC_DATA:
        return update_metadata(file->handle, request);
    case PIER__FILE_LOCK:
        return try_lock(file->handle, request->size);
    case PIER__FILE_UNLOCK:
        return pier__error_unless(
            UnlockFile(file->handle, (DWORD)LOCKED_BYTE, (DWORD)(LOCKED_BYTE >> 32), 1, 0));
    case PIER__FILE_CLOSE:
        CloseHandle(file->handle);
        return 0;
    default:
        return transfer(file->handle, request);
    }
}

void pier__file_perform(pier__work_request *work)
{
    pier__set_result(&work->request, perform(pier__object_of(work->endpoint), &work->request));
}
