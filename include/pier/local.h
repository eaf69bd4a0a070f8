/** @file
 * Streams within one machine: Unix sockets, Windows' named pipes, and plain pipes.
 *
 * A name is a socket file's path, of up to 103 bytes (Linux: 107). On Windows the same text, of up
 * to 247 characters, names a pipe under `\\.\pipe\` and no file; the prefix may be given or
 * not. Longer names give PIER_BAD_NAME. */
#ifndef PIER_LOCAL_H
#define PIER_LOCAL_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** Flags of pier_local_opts. */
enum {
    PIER_LOCAL_PUBLIC = 1 << 0, /**< Listen: let other users connect too. */
    /** The name is in Linux's abstract namespace: it is no file, and any user can connect.
     * PIER_UNSUPPORTED elsewhere. */
    PIER_LOCAL_ABSTRACT = 1 << 1,
};

/** Options for pier_local_listen() and pier_local_connect(). See PIER_OPTS. */
typedef struct pier_local_opts {
    uint32_t size;  /**< sizeof(pier_local_opts). */
    uint32_t flags; /**< PIER_LOCAL_PUBLIC, PIER_LOCAL_ABSTRACT. */
} pier_local_opts;

/** Listens on a name, for this user's processes only. On success fills `listener`, for
 * pier_accept(). Closing it removes the name; on Windows, once the streams that it accepted are
 * closed too, until when a connect waits. A socket file that a dead server left is replaced.
 * PIER_ADDRESS_IN_USE: a live server, or a file that is no socket, has the name. PIER_NOT_FOUND,
 * PIER_DENIED, PIER_BAD_NAME. */
PIER_API pier_op pier_local_listen(pier_loop *loop, const char *name, const pier_local_opts *opts,
                                   pier_cb *cb, void *user);

/** Connects to a name, and waits while the server's backlog is full. On success fills `stream`,
 * which the caller closes. PIER_REFUSED: nothing listens there. PIER_DENIED, PIER_BAD_NAME.
 *
 * On Windows, if the server does not use pier and its pipe's buffer is smaller than 128 KiB, it may
 * have read up to 64 KiB more of a cancelled write than that write's `bytes`. */
PIER_API pier_op pier_local_connect(pier_loop *loop, const char *name, const pier_local_opts *opts,
                                    pier_cb *cb, void *user);

/** Makes the two ends of a local connection, which the caller closes. On failure both are NULL. */
PIER_API pier_status pier_local_pair(pier_loop *loop, pier_stream **one, pier_stream **other);

/** Makes a one-way pipe, whose ends the caller closes. On failure both are NULL. Using an end in
 * the wrong direction gives PIER_INVALID. */
PIER_API pier_status pier_pipe(pier_loop *loop, pier_stream **reader, pier_stream **writer);

/** The most descriptors that go with one write. */
#define PIER_MAX_NATIVES 253

/** As pier_write() of at least one byte, and the peer gets duplicates of `count` descriptors with
 * the first. The array is copied; the descriptors must stay open until the callback. Refused with
 * PIER_UNSUPPORTED unless the stream is a Unix socket. */
PIER_API pier_op pier_write_natives(pier_stream *stream, const void *data, size_t size,
                                    const pier_native *natives, size_t count, pier_cb *cb,
                                    void *user);

/** As pier_recv(), and fills `natives` and `count` with any descriptors that came, which the caller
 * adopts or closes. Any other read closes the descriptors of the bytes that it takes.
 * PIER_NO_DESCRIPTORS comes with the data and those that there was room for. Refused as
 * pier_write_natives() is. */
PIER_API pier_op pier_recv_natives(pier_stream *stream, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
