/** @file
 * Streams between processes on this machine: Unix sockets, Windows named pipes and plain pipes.
 *
 * On POSIX, a name is the path of a socket file, of up to 103 bytes (107 bytes on Linux). On
 * Windows, the same text names a pipe under `\\.\pipe\`, and no file is created. A Windows name has
 * up to 247 characters, and may be written with or without that prefix. With a longer name, the
 * operation fails with PIER_BAD_NAME. */
#ifndef PIER_LOCAL_H
#define PIER_LOCAL_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** The flags of pier_local_opts. */
enum {
    /** Lets other users connect too. It affects only pier_local_listen(). */
    PIER_LOCAL_PUBLIC = 1 << 0,
    /** Uses Linux's abstract namespace. The name is not a file, and any user can connect. On other
     * platforms the operation fails with PIER_UNSUPPORTED. */
    PIER_LOCAL_ABSTRACT = 1 << 1,
};

/** Options for pier_local_listen() and pier_local_connect(). See PIER_OPTS for the rules of option
 * structs. */
typedef struct pier_local_opts {
    uint32_t size;  /**< Must be sizeof(pier_local_opts). */
    uint32_t flags; /**< A combination of PIER_LOCAL_ values. */
} pier_local_opts;

/** Listens on a Unix socket or a Windows named pipe.
 *
 * By default, only this user's processes can connect. If a server that has exited left a socket
 * file with this name, pier replaces the file.
 *
 * Closing the listener removes the name. On Windows, the name exists until the streams that the
 * listener accepted are closed too, and a connect to the name waits during that time.
 *
 * @param name  The socket's path or the pipe's name, which is copied.
 * @param opts  The options, or NULL for the defaults.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `listener` is the new listener, for use with pier_accept(). The caller must close it.
 * @par Errors
 * - PIER_INVALID (returned): `name` is NULL, or `opts->size` is not valid.
 * - PIER_UNSUPPORTED (returned): `opts` sets an unknown flag or field.
 * - PIER_LIMIT (returned): `name` is longer than PIER_MAX_PATH bytes.
 * - PIER_ADDRESS_IN_USE: a running server has the name, or the name is a file that is not a socket.
 * - PIER_NOT_FOUND: the directory for the socket file does not exist.
 * - PIER_DENIED: this process may not create the name.
 * - PIER_BAD_NAME: the name is empty, too long or malformed.
 * - PIER_READ_ONLY, PIER_NO_SPACE: the file system of the socket file is read-only or full.
 * - PIER_UNSUPPORTED: PIER_LOCAL_ABSTRACT is set on a platform other than Linux, or the loop runs
 *   on the simulator.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_local_listen(pier_loop *loop, const char *name, const pier_local_opts *opts,
                                   pier_cb *cb, void *user);

/** Connects to a Unix socket or a Windows named pipe.
 *
 * If the server's listen backlog is full, the operation waits until there is room.
 *
 * On Windows, if the server does not use pier and its pipe's buffer is smaller than 128 KiB, the
 * byte count of a cancelled write can be too low. The server may have read up to 64 KiB more than
 * the write's `bytes` reports.
 *
 * @param name  The socket's path or the pipe's name, which is copied.
 * @param opts  The options, or NULL for the defaults.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `stream` is the connected stream, which the caller must close.
 * @par Errors
 * - PIER_INVALID (returned): `name` is NULL, or `opts->size` is not valid.
 * - PIER_UNSUPPORTED (returned): `opts` sets an unknown flag or field.
 * - PIER_LIMIT (returned): `name` is longer than PIER_MAX_PATH bytes.
 * - PIER_REFUSED: the name does not exist, or no server listens on it.
 * - PIER_DENIED: this process may not connect to the name.
 * - PIER_BAD_NAME: the name is empty, too long or malformed.
 * - PIER_UNSUPPORTED: PIER_LOCAL_ABSTRACT is set on a platform other than Linux, or the loop runs
 *   on the simulator.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_local_connect(pier_loop *loop, const char *name, const pier_local_opts *opts,
                                    pier_cb *cb, void *user);

/** Creates two streams that are connected to each other in both directions.
 *
 * The caller must close both streams. On failure, both are set to NULL, unless an argument is NULL.
 *
 * @param one  Receives the first stream.
 * @param other  Receives the second stream.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop`, `one` or `other` is NULL.
 * - PIER_NO_DESCRIPTORS: the process or the system is out of file descriptors.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_local_pair(pier_loop *loop, pier_stream **one, pier_stream **other);

/** Creates a one-way pipe, with a stream for each end.
 *
 * The caller must close both streams. On failure, both are set to NULL, unless an argument is NULL.
 * A write to the read end, or a read from the write end, fails with PIER_INVALID.
 *
 * @param reader  Receives the read end.
 * @param writer  Receives the write end.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop`, `reader` or `writer` is NULL.
 * - PIER_NO_DESCRIPTORS: the process or the system is out of file descriptors.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_pipe(pier_loop *loop, pier_stream **reader, pier_stream **writer);

/** The maximum number of file descriptors that one pier_write_natives() can send. */
#define PIER_MAX_NATIVES 253

/** Writes bytes to a Unix socket, and sends file descriptors with them.
 *
 * The write behaves like pier_write(). The peer receives duplicates of the file descriptors
 * together with the first byte.
 *
 * @param data  The memory is borrowed: it must stay valid until the callback runs.
 * @param size  The number of bytes, which must be at least 1.
 * @param natives  An array of `count` file descriptors. The array is copied, but the file
 *     descriptors must stay open until the callback runs. The caller still owns them.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `stream` is the stream. `bytes` is the number of bytes written, also after a failure.
 * @par Errors
 * - PIER_INVALID (returned): `data` is NULL, `size` is 0, or `natives` is NULL and `count` is not
 *   0.
 * - PIER_UNSUPPORTED (returned): the stream is not a plain Unix socket, the stream is from
 *   pier_stdio(), or the platform is Windows.
 * - PIER_LIMIT (returned): `count` exceeds PIER_MAX_NATIVES.
 * - PIER_INVALID: one of the file descriptors is not open.
 * - PIER_NO_DESCRIPTORS: too many file descriptors have been sent and not yet received.
 * - Any error of pier_write().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_write_natives(pier_stream *stream, const void *data, size_t size,
                                    const pier_native *natives, size_t count, pier_cb *cb,
                                    void *user);

/** Receives bytes from a Unix socket, together with any file descriptors that were sent with them.
 *
 * The read behaves like pier_recv(). Any other kind of read closes the file descriptors that were
 * sent with the bytes that it consumes.
 *
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `stream` is the stream. On success, and with PIER_NO_DESCRIPTORS, `data` and `bytes` describe the
 * received bytes, and `buf` is the buffer that holds them. `natives` is an array of `count` file
 * descriptors, or NULL if none arrived. The caller must adopt or close each file descriptor.
 * @par Errors
 * - PIER_UNSUPPORTED (returned): the stream is not a plain Unix socket, the stream is from
 *   pier_stdio(), or the platform is Windows.
 * - PIER_NO_DESCRIPTORS: the process had no room for some of the file descriptors. The result still
 *   has the bytes and the file descriptors that were received.
 * - Any error of pier_recv().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_recv_natives(pier_stream *stream, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
