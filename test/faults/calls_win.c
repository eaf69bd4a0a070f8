/* Wrappers of the Win32, Winsock and NT calls that create an object or start I/O. */
#include "inject.h"

#include <winsock2.h>

#include <mswsock.h>
#include <windows.h>
#include <ws2tcpip.h>

#include <bcrypt.h>
#include <errno.h>
#include <iphlpapi.h>
#include <process.h>
#include <string.h>
#include <winternl.h>

/* It takes a call for each value that a handle might have. */
const bool counts_descriptors_quickly = false;

bool fails(fallible *call, unsigned kinds)
{
    static const DWORD errors[FAULT_KINDS] = {
        [LACK_OF_MEMORY] = ERROR_NO_SYSTEM_RESOURCES,
        [LACK_OF_BUFFERS] = WSAENOBUFS,
        [LACK_OF_SPACE] = ERROR_DISK_FULL,
        [LACK_OF_DESCRIPTORS] = WSAEMFILE,
        [LACK_OF_THREADS] = ERROR_MAX_THRDS_REACHED,
    };
    fault_kind kind = choose_fault(call, kinds);
    if (kind)
        SetLastError(errors[kind]);
    return kind != NO_FAULT;
}

static NTSTATUS nt_failure(void)
{
    return (NTSTATUS)(GetLastError() == ERROR_DISK_FULL ? 0xC000007FL : 0xC000009AL);
}

typedef LPSECURITY_ATTRIBUTES security;

/* Memory. */

FALLIBLE(_strdup);
WRAPPER(char *, _strdup, const char *original)
{
    return fails(&_strdup_calls, MEMORY) ? NULL : track_block(_strdup(original));
}

FALLIBLE(_wcsdup);
WRAPPER(WCHAR *, _wcsdup, const WCHAR *original)
{
    return fails(&_wcsdup_calls, MEMORY) ? NULL : track_block(_wcsdup(original));
}

FALLIBLE(GetEnvironmentStringsW);
WRAPPER(WCHAR *, GetEnvironmentStringsW, void)
{
    return fails(&GetEnvironmentStringsW_calls, MEMORY) ? NULL : GetEnvironmentStringsW();
}

/* Threads, processes and waiting. */

WRAP(uintptr_t, 0, THREADS, _beginthreadex, 6, void *, unsigned, _beginthreadex_proc_type, void *,
     unsigned, unsigned *);
WRAP(void *, NULL, MEMORY, CreateFiberEx, 5, SIZE_T, SIZE_T, DWORD, LPFIBER_START_ROUTINE, void *);
WRAP(void *, NULL, MEMORY, ConvertThreadToFiberEx, 2, void *, DWORD);
WRAP(BOOL, FALSE, MEMORY | THREADS, CreateProcessW, 10, LPCWSTR, LPWSTR, security, security, BOOL,
     DWORD, void *, LPCWSTR, STARTUPINFOW *, PROCESS_INFORMATION *);
WRAP(HANDLE, NULL, MEMORY, OpenProcess, 3, DWORD, BOOL, DWORD);
WRAP(HMODULE, NULL, MEMORY, LoadLibraryExW, 3, LPCWSTR, HANDLE, DWORD);
WRAP(HANDLE, NULL, MEMORY, CreateJobObjectW, 2, security, LPCWSTR);
WRAP(BOOL, FALSE, MEMORY, OpenProcessToken, 3, HANDLE, DWORD, HANDLE *);
WRAP(BOOL, FALSE, MEMORY, OpenThreadToken, 4, HANDLE, DWORD, BOOL, HANDLE *);
WRAP(BOOL, FALSE, MEMORY, SetThreadToken, 2, HANDLE *, HANDLE);
WRAP(BOOL, FALSE, MEMORY, ImpersonateNamedPipeClient, 1, HANDLE);
WRAP(BOOL, FALSE, MEMORY, DuplicateHandle, 7, HANDLE, HANDLE, HANDLE, HANDLE *, DWORD, BOOL, DWORD);
WRAP(HANDLE, NULL, MEMORY, CreateEventW, 4, security, BOOL, BOOL, LPCWSTR);
WRAP(HANDLE, NULL, MEMORY, CreateWaitableTimerExW, 4, security, LPCWSTR, DWORD, DWORD);
WRAP(BOOL, FALSE, MEMORY, RegisterWaitForSingleObject, 6, HANDLE *, HANDLE, WAITORTIMERCALLBACK,
     void *, ULONG, ULONG);
WRAP(BOOL, FALSE, a1 ? MEMORY : 0, SetConsoleCtrlHandler, 2, PHANDLER_ROUTINE, BOOL);
WRAP(HANDLE, NULL, MEMORY, CreateIoCompletionPort, 4, HANDLE, HANDLE, ULONG_PTR, DWORD);
WRAP(BOOL, FALSE, MEMORY, SetFileCompletionNotificationModes, 2, HANDLE, UCHAR);
WRAP(BOOL, FALSE, MEMORY, PostQueuedCompletionStatus, 4, HANDLE, DWORD, ULONG_PTR, OVERLAPPED *);

/* Files and pipes. */

static unsigned ways_to_write(HANDLE handle)
{
    return MEMORY | (GetFileType(handle) == FILE_TYPE_DISK ? SPACE : 0);
}

WRAP(HANDLE, INVALID_HANDLE_VALUE, MEMORY, CreateFileW, 7, LPCWSTR, DWORD, DWORD, security, DWORD,
     DWORD, HANDLE);
WRAP(NTSTATUS, nt_failure(), MEMORY | (a4 == FILE_OPEN ? 0 : SPACE), NtCreateFile, 11, HANDLE *,
     ACCESS_MASK, OBJECT_ATTRIBUTES *, IO_STATUS_BLOCK *, LARGE_INTEGER *, ULONG, ULONG, ULONG,
     ULONG, void *, ULONG);
WRAP(NTSTATUS, nt_failure(), MEMORY, NtSetInformationFile, 5, HANDLE, IO_STATUS_BLOCK *, void *,
     ULONG, FILE_INFORMATION_CLASS);
NTSYSAPI NTSTATUS NTAPI NtSetEaFile(HANDLE, IO_STATUS_BLOCK *, void *, ULONG);
WRAP(NTSTATUS, nt_failure(), MEMORY | SPACE, NtSetEaFile, 4, HANDLE, IO_STATUS_BLOCK *, void *,
     ULONG);
WRAP(NTSTATUS, nt_failure(), MEMORY, NtDeviceIoControlFile, 10, HANDLE, HANDLE, PIO_APC_ROUTINE,
     void *, IO_STATUS_BLOCK *, ULONG, void *, ULONG, void *, ULONG);
WRAP(BOOL, FALSE, MEMORY, LockFileEx, 6, HANDLE, DWORD, DWORD, DWORD, DWORD, OVERLAPPED *);
WRAP(BOOL, FALSE, MEMORY, UnlockFile, 5, HANDLE, DWORD, DWORD, DWORD, DWORD);
WRAP(BOOL, FALSE, MEMORY, DeviceIoControl, 8, HANDLE, DWORD, void *, DWORD, void *, DWORD, DWORD *,
     OVERLAPPED *);
WRAP(BOOL, FALSE, MEMORY, ReadFile, 5, HANDLE, void *, DWORD, DWORD *, OVERLAPPED *);
WRAP(BOOL, FALSE, ways_to_write(a5), WriteFile, 5, HANDLE, const void *, DWORD, DWORD *,
     OVERLAPPED *);
WRAP(BOOL, FALSE, SPACE, SetEndOfFile, 1, HANDLE);
WRAP(BOOL, FALSE, MEMORY, SetFileInformationByHandle, 4, HANDLE, FILE_INFO_BY_HANDLE_CLASS, void *,
     DWORD);
WRAP(BOOL, FALSE, MEMORY, GetFileInformationByHandleEx, 4, HANDLE, FILE_INFO_BY_HANDLE_CLASS,
     void *, DWORD);
WRAP(BOOLEAN, FALSE, MEMORY | SPACE, CreateSymbolicLinkW, 3, LPCWSTR, LPCWSTR, DWORD);
WRAP(BOOL, FALSE, MEMORY, ReadDirectoryChangesW, 8, HANDLE, void *, DWORD, BOOL, DWORD, DWORD *,
     OVERLAPPED *, LPOVERLAPPED_COMPLETION_ROUTINE);
WRAP(BOOL, FALSE, MEMORY, CreatePipe, 4, HANDLE *, HANDLE *, security, DWORD);
WRAP(HANDLE, INVALID_HANDLE_VALUE, MEMORY, CreateNamedPipeW, 8, LPCWSTR, DWORD, DWORD, DWORD, DWORD,
     DWORD, DWORD, security);
WRAP(BOOL, FALSE, MEMORY, PeekNamedPipe, 6, HANDLE, void *, DWORD, DWORD *, DWORD *, DWORD *);
WRAP(BOOL, FALSE, MEMORY, ConnectNamedPipe, 2, HANDLE, OVERLAPPED *);
WRAP(NTSTATUS, nt_failure(), MEMORY, BCryptGenRandom, 4, BCRYPT_ALG_HANDLE, UCHAR *, ULONG, ULONG);

/* This skips the real flush of a disk file, which would only slow the test down. */
FALLIBLE(FlushFileBuffers);
WRAPPER(BOOL, FlushFileBuffers, HANDLE handle)
{
    return !fails(&FlushFileBuffers_calls, ways_to_write(handle)) &&
           (GetFileType(handle) == FILE_TYPE_DISK || FlushFileBuffers(handle));
}

/* Sockets. */

typedef LPWSAOVERLAPPED_COMPLETION_ROUTINE routine;

FALLIBLE_AS(WSAStartup, PIER_LOOKUP_FAILED);
FORWARD(int, (int)GetLastError(), BUFFERS, WSAStartup, 2, WORD, WSADATA *);
WRAP(SOCKET, INVALID_SOCKET, BUFFERS | DESCRIPTORS, WSASocketW, 6, int, int, int,
     WSAPROTOCOL_INFOW *, GROUP, DWORD);
WRAP(int, SOCKET_ERROR, BUFFERS | DESCRIPTORS, WSADuplicateSocketW, 3, SOCKET, DWORD,
     WSAPROTOCOL_INFOW *);
WRAP(int, SOCKET_ERROR, BUFFERS, bind, 3, SOCKET, const struct sockaddr *, int);
WRAP(int, SOCKET_ERROR, BUFFERS, connect, 3, SOCKET, const struct sockaddr *, int);
WRAP(int, SOCKET_ERROR, BUFFERS | DESCRIPTORS, listen, 2, SOCKET, int);
WRAP(int, SOCKET_ERROR, BUFFERS, setsockopt, 5, SOCKET, int, int, const char *, int);
WRAP(int, SOCKET_ERROR, BUFFERS, recv, 4, SOCKET, char *, int, int);
WRAP(int, SOCKET_ERROR, BUFFERS, send, 4, SOCKET, const char *, int, int);
WRAP(int, SOCKET_ERROR, BUFFERS, WSARecv, 7, SOCKET, WSABUF *, DWORD, DWORD *, DWORD *,
     OVERLAPPED *, routine);
WRAP(int, SOCKET_ERROR, BUFFERS, WSASend, 7, SOCKET, WSABUF *, DWORD, DWORD *, DWORD, OVERLAPPED *,
     routine);
WRAP(int, SOCKET_ERROR, BUFFERS, WSASendMsg, 6, SOCKET, WSAMSG *, DWORD, DWORD *, OVERLAPPED *,
     routine);
WRAP(int, EAI_MEMORY, MEMORY, getaddrinfo, 4, const char *, const char *, const struct addrinfo *,
     struct addrinfo **);
WRAP(int, EAI_MEMORY, MEMORY, getnameinfo, 7, const struct sockaddr *, socklen_t, char *, DWORD,
     char *, DWORD, int);
WRAP(ULONG, ERROR_NOT_ENOUGH_MEMORY, MEMORY, GetAdaptersAddresses, 5, ULONG, ULONG, void *,
     IP_ADAPTER_ADDRESSES *, ULONG *);
WRAP(DWORD, ERROR_NOT_ENOUGH_MEMORY, MEMORY, ConvertInterfaceAliasToLuid, 2, const WCHAR *,
     NET_LUID *);
WRAP(DWORD, ERROR_NOT_ENOUGH_MEMORY, MEMORY, ConvertInterfaceNameToLuidW, 2, const WCHAR *,
     NET_LUID *);
WRAP(DWORD, ERROR_NOT_ENOUGH_MEMORY, MEMORY, ConvertInterfaceLuidToIndex, 2, const NET_LUID *,
     NET_IFINDEX *);

/* These functions are not imported. WSAIoctl() returns pointers to them, so its wrapper substitutes
 * their wrappers. */
static LPFN_ACCEPTEX accept_ex;
static LPFN_CONNECTEX connect_ex;
static LPFN_TRANSMITFILE transmit_file;
static LPFN_WSARECVMSG receive_message;

WRAP(BOOL, FALSE, BUFFERS, accept_ex, 8, SOCKET, SOCKET, void *, DWORD, DWORD, DWORD, DWORD *,
     OVERLAPPED *);
WRAP(BOOL, FALSE, BUFFERS, connect_ex, 7, SOCKET, const struct sockaddr *, int, void *, DWORD,
     DWORD *, OVERLAPPED *);
WRAP(BOOL, FALSE, BUFFERS, transmit_file, 7, SOCKET, HANDLE, DWORD, DWORD, OVERLAPPED *,
     TRANSMIT_FILE_BUFFERS *, DWORD);
WRAP(int, SOCKET_ERROR, BUFFERS, receive_message, 5, SOCKET, WSAMSG *, DWORD *, OVERLAPPED *,
     routine);

static void intercept(const GUID *id, void *function)
{
    static const struct {
        GUID id;
        void *real;
        const void *wrapper;
    } extensions[] = {
        {WSAID_ACCEPTEX, &accept_ex, &faulty_pointer_to_accept_ex},
        {WSAID_CONNECTEX, &connect_ex, &faulty_pointer_to_connect_ex},
        {WSAID_TRANSMITFILE, &transmit_file, &faulty_pointer_to_transmit_file},
        {WSAID_WSARECVMSG, &receive_message, &faulty_pointer_to_receive_message},
    };
    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++) {
        if (IsEqualGUID(id, &extensions[i].id)) {
            memcpy(extensions[i].real, function, sizeof(void *));
            memcpy(function, extensions[i].wrapper, sizeof(void *));
        }
    }
}

FALLIBLE(WSAIoctl);
WRAPPER(int, WSAIoctl, SOCKET socket, DWORD code, void *input, DWORD input_size, void *output,
        DWORD output_size, DWORD *size, OVERLAPPED *overlapped, routine done)
{
    if (fails(&WSAIoctl_calls, BUFFERS) ||
        WSAIoctl(socket, code, input, input_size, output, output_size, size, overlapped, done) != 0)
        return SOCKET_ERROR;
    if (code == SIO_GET_EXTENSION_FUNCTION_POINTER)
        intercept(input, output);
    return 0;
}
