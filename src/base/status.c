/* The name and the message of each status. */
#include <pier/status.h>

typedef struct description {
    const char *name, *message;
} description;

#define STATUS(status, message) [-(status)] = {#status, message}

static const description descriptions[] = {
    STATUS(PIER_OK, "success"),
    STATUS(PIER_END, "end of stream or file"),
    STATUS(PIER_CANCELLED, "cancelled"),
    STATUS(PIER_TIMED_OUT, "deadline passed"),
    STATUS(PIER_CLOSED, "closed"),
    STATUS(PIER_ABORTED, "another write did not finish"),
    STATUS(PIER_IDLE, "idle for too long"),
    STATUS(PIER_FORKED, "the loop was made before a fork"),
    STATUS(PIER_INVALID, "invalid argument or call"),
    STATUS(PIER_UNSUPPORTED, "not supported here"),
    STATUS(PIER_LIMIT, "limit exceeded"),
    STATUS(PIER_QUEUE_FULL, "write queue is full"),
    STATUS(PIER_NO_MEMORY, "out of memory"),
    STATUS(PIER_NO_DESCRIPTORS, "too many open files and sockets"),
    STATUS(PIER_NO_THREADS, "cannot start a thread or process"),
    STATUS(PIER_DENIED, "permission denied"),
    STATUS(PIER_OS_ERROR, "operating system error"),
    STATUS(PIER_BAD_ADDRESS, "not a valid address or host name"),
    STATUS(PIER_ADDRESS_IN_USE, "address already in use"),
    STATUS(PIER_ADDRESS_UNAVAILABLE, "address not available on this machine"),
    STATUS(PIER_REFUSED, "connection refused"),
    STATUS(PIER_RESET, "connection reset by the peer"),
    STATUS(PIER_UNREACHABLE, "host or network unreachable"),
    STATUS(PIER_NO_RESPONSE, "the peer does not respond"),
    STATUS(PIER_UNKNOWN_HOST, "unknown host"),
    STATUS(PIER_LOOKUP_FAILED, "the name look-up failed"),
    STATUS(PIER_NOT_FOUND, "no such file or directory"),
    STATUS(PIER_EXISTS, "file already exists"),
    STATUS(PIER_IS_DIRECTORY, "is a directory"),
    STATUS(PIER_NOT_A_FILE, "is a pipe, socket or terminal, not a file"),
    STATUS(PIER_BAD_NAME, "invalid or overlong file name"),
    STATUS(PIER_BUSY, "in use at the moment"),
    STATUS(PIER_READ_ONLY, "read-only file system"),
    STATUS(PIER_NO_SPACE, "no space left"),
    STATUS(PIER_TOO_LARGE, "too large"),
    STATUS(PIER_IO_ERROR, "input/output error"),
    STATUS(PIER_NOT_DIRECTORY, "not a directory"),
    STATUS(PIER_NOT_EMPTY, "directory not empty"),
    STATUS(PIER_CROSS_DEVICE, "on different file systems"),
    STATUS(PIER_NOT_A_LINK, "not a symbolic link"),
    STATUS(PIER_INCOMPLETE, "more bytes are needed"),
    STATUS(PIER_BAD_FRAME, "malformed frame"),
    STATUS(PIER_TRUNCATED, "the stream was cut short"),
    STATUS(PIER_NO_PROGRAM, "program not found"),
    STATUS(PIER_NOT_EXECUTABLE, "not an executable program"),
    STATUS(PIER_UNSAFE_ARGUMENT, "a batch file cannot take that argument safely"),
    STATUS(PIER_NOT_A_TERMINAL, "not a terminal"),
    STATUS(PIER_UNTRUSTED, "the peer's certificate is not trusted"),
    STATUS(PIER_EXPIRED, "the peer's certificate has expired or is not yet valid"),
    STATUS(PIER_WRONG_NAME, "the peer's certificate is for another host"),
    STATUS(PIER_NO_CERTIFICATE, "the peer showed no certificate"),
    STATUS(PIER_NO_PROTOCOL, "no protocol or cipher in common with the peer"),
    STATUS(PIER_REJECTED, "the peer rejected the connection"),
    STATUS(PIER_BAD_TLS, "the peer's data is not valid TLS"),
    STATUS(PIER_BAD_CREDENTIAL, "not a usable certificate or key in PEM form"),
    STATUS(PIER_KEY_MISMATCH, "the key does not match the certificate"),
};

static description describe(int64_t status)
{
    const int64_t count = sizeof descriptions / sizeof *descriptions;
    if (status > 0 || status <= -count || !descriptions[-status].name)
        return (description){"PIER_UNKNOWN", "unknown status"};
    return descriptions[-status];
}

const char *pier_status_name(int64_t status)
{
    return describe(status).name;
}

const char *pier_status_message(int64_t status)
{
    return describe(status).message;
}
