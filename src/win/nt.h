/* The NT kernel's file calls. NtCreateFile does what CreateFileW cannot: it opens from a
 * directory's handle, refuses links on request, and says when a name is a directory's. These block,
 * and return 0 or an error. */
#ifndef PIER_WIN_NT_H
#define PIER_WIN_NT_H

#include "win/path.h"

#include <winternl.h>

typedef struct pier__open_params {
    ACCESS_MASK access;
    ULONG disposition, options;
    ULONG attributes; /* of a new file */
    bool refuses_links;
    bool is_exclusive;       /* the open fails if the file is open already */
    bool shares_only_delete; /* others may rename and delete the file, but not read or write it */
} pier__open_params;

DWORD pier__nt_error(NTSTATUS status);

/* Whether an error says that this Windows, or this file system, lacks a newer form of a call. */
bool pier__nt_is_unsupported(DWORD error);

/* `directory` is NULL for an absolute path. The handle is not inherited, and others may write,
 * rename and delete, as on POSIX. */
DWORD pier__nt_open(HANDLE directory, const pier__path *path, pier__open_params params,
                    HANDLE *handle);

/* The same for a caller that needs no handle: it closes that at once. */
DWORD pier__nt_try_open(HANDLE directory, const pier__path *path, pier__open_params params);

/* A further handle, synchronous and with other rights, for what `handle` is open on. */
DWORD pier__nt_reopen(HANDLE handle, ACCESS_MASK access, HANDLE *other);

/* `info_class` is a FILE_INFORMATION_CLASS, of which winternl.h knows only the old ones. */
DWORD pier__nt_set(HANDLE handle, int info_class, void *information, size_t size);

/* What a handle was opened for; everything, if the kernel does not say. */
ACCESS_MASK pier__nt_granted(HANDLE handle);

#endif
