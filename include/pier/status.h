/** @file
 * Status codes, which report the outcome of a call or an operation. The same situation has the same
 * status on every platform. */
#ifndef PIER_STATUS_H
#define PIER_STATUS_H

#include <pier/base.h>

PIER_BEGIN_DECLS

/** A status code: PIER_OK for success, or a negative value.
 *
 * The value of an existing status never changes, but later releases may add statuses. Treat an
 * unknown status as a failure. */
typedef int32_t pier_status;

/** The values of pier_status. */
enum {
    /** The call or operation succeeded. */
    PIER_OK = 0,
    /** A read reached the end of the stream or file. */
    PIER_END = -1,
    /** pier_cancel() ended the operation. */
    PIER_CANCELLED = -2,
    /** The operation's deadline passed. */
    PIER_TIMED_OUT = -3,
    /** The handle is closing or has been shut down, or the loop is being freed. */
    PIER_CLOSED = -4,
    /** Another write did not finish, so this operation cannot be carried out. */
    PIER_ABORTED = -5,
    /** A relay moved no data for its idle timeout, or a simulation can make no more progress. */
    PIER_IDLE = -6,
    /** The loop was created before a fork(), and this process is the child. */
    PIER_FORKED = -7,

    /** An argument is invalid, or the handle does not allow this call. */
    PIER_INVALID = -10,
    /** This platform, back end or release does not support what was requested. */
    PIER_UNSUPPORTED = -11,
    /** The call would exceed one of pier's documented limits. */
    PIER_LIMIT = -12,
    /** The write would exceed the cap on the stream's write queue. */
    PIER_QUEUE_FULL = -13,

    /** The allocator or the OS is out of memory. */
    PIER_NO_MEMORY = -20,
    /** The process or the system is out of file descriptors. */
    PIER_NO_DESCRIPTORS = -21,
    /** A thread or a process is needed and cannot be started. */
    PIER_NO_THREADS = -22,
    /** The OS denied permission. */
    PIER_DENIED = -23,
    /** The OS reported an error that has no status of its own. The OS's error code is in
     * `os_error` of the pier_result, or is returned by pier_loop_os_error(). */
    PIER_OS_ERROR = -24,

    /** The text is not a valid address or host name. */
    PIER_BAD_ADDRESS = -30,
    /** Another socket is bound to the same address and port. */
    PIER_ADDRESS_IN_USE = -31,
    /** The address does not belong to this machine, or no local port is free. */
    PIER_ADDRESS_UNAVAILABLE = -32,
    /** The connection was refused, because nothing listens at the address. */
    PIER_REFUSED = -33,
    /** The peer reset the connection, or has gone away. */
    PIER_RESET = -34,
    /** There is no route to the peer. */
    PIER_UNREACHABLE = -35,
    /** The OS timed out while it waited for the peer. */
    PIER_NO_RESPONSE = -36,
    /** The host name has no address, or the address has no host name. */
    PIER_UNKNOWN_HOST = -37,
    /** The resolver received no definite answer. A later look-up may succeed. */
    PIER_LOOKUP_FAILED = -38,

    /** The file does not exist, or a component of its path is not a directory. */
    PIER_NOT_FOUND = -50,
    /** A file or directory with that name already exists. */
    PIER_EXISTS = -51,
    /** The path names a directory. */
    PIER_IS_DIRECTORY = -52,
    /** The object is a pipe, a socket or a terminal, so it cannot be accessed by offset. */
    PIER_NOT_A_FILE = -53,
    /** The file system cannot store or resolve the name. */
    PIER_BAD_NAME = -54,
    /** The object is in use. For example, another program holds the file open, or a pending
     * operation on the socket prevents the call. */
    PIER_BUSY = -55,
    /** The file system is read-only. */
    PIER_READ_ONLY = -56,
    /** The disk is full, or the disk quota is used up. */
    PIER_NO_SPACE = -57,
    /** A file, a datagram, a frame or a value is larger than allowed. */
    PIER_TOO_LARGE = -58,
    /** The device reported an input or output error. */
    PIER_IO_ERROR = -59,
    /** The path exists, but does not name a directory. */
    PIER_NOT_DIRECTORY = -60,
    /** The directory is not empty. */
    PIER_NOT_EMPTY = -61,
    /** The two paths are on different file systems. */
    PIER_CROSS_DEVICE = -62,
    /** The path exists, but does not name a symbolic link. */
    PIER_NOT_A_LINK = -63,

    /** More bytes are needed than are available. */
    PIER_INCOMPLETE = -70,
    /** The bytes are not valid in their framing or encoding. */
    PIER_BAD_FRAME = -71,
    /** The stream ended in the middle of a message, or without the end mark of its layer. */
    PIER_TRUNCATED = -72,

    /** No program with that name was found. */
    PIER_NO_PROGRAM = -80,
    /** The file is not a program that this system can run. */
    PIER_NOT_EXECUTABLE = -81,
    /** A Windows batch file would interpret one of the arguments as commands. */
    PIER_UNSAFE_ARGUMENT = -82,
    /** The stream is not a terminal. */
    PIER_NOT_A_TERMINAL = -83,

    /** The peer's certificate cannot be verified with any trusted certificate. */
    PIER_UNTRUSTED = -90,
    /** The peer's certificate has expired, or is not yet valid. */
    PIER_EXPIRED = -91,
    /** The peer's certificate was issued for a different host name. */
    PIER_WRONG_NAME = -92,
    /** A certificate was required, and the peer did not present one. */
    PIER_NO_CERTIFICATE = -93,
    /** The two sides have no TLS version, cipher or application protocol in common. */
    PIER_NO_PROTOCOL = -94,
    /** The peer aborted the TLS connection, for example because it did not accept a certificate. */
    PIER_REJECTED = -95,
    /** The data from the peer is not valid TLS, or was modified in transit. */
    PIER_BAD_TLS = -96,
    /** A certificate or key is missing, damaged, locked by a password or too weak. */
    PIER_BAD_CREDENTIAL = -97,
    /** The private key does not belong to the certificate. */
    PIER_KEY_MISMATCH = -98,
};

/** Returns the name of a status constant, such as "PIER_REFUSED".
 *
 * Any thread may call this function.
 *
 * @param status  A pier_status. The parameter has 64 bits so that a negative pier_op can be passed
 *     without a cast.
 * @return A static string. If the value is not a known status, the string is "PIER_UNKNOWN". */
PIER_API const char *pier_status_name(int64_t status);

/** Returns a short, human-readable description of a status, such as "connection refused".
 *
 * Any thread may call this function.
 *
 * @param status  A pier_status. The parameter has 64 bits so that a negative pier_op can be passed
 *     without a cast.
 * @return A static string. If the value is not a known status, the string is "unknown status". */
PIER_API const char *pier_status_message(int64_t status);

PIER_END_DECLS

#endif
