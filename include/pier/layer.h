/** @file
 * Layers: code that transforms a stream's bytes in both directions, such as TLS or compression.
 *
 * Wrapping a stream in a layer creates a new stream. The wrapped stream is called the underlying
 * stream. Every stream operation works on the new stream, and the new stream can be wrapped in
 * another layer. pier handles ordering, backpressure, cancellation and closing, so a layer only has
 * to transform bytes.
 *
 * The functions for TCP streams, pier_stream_native() and pier_wait_for_shutdown() apply to the
 * stream under all the layers. */
#ifndef PIER_LAYER_H
#define PIER_LAYER_H

#include <pier/bytebuf.h>
#include <pier/tcp.h>

PIER_BEGIN_DECLS

/** The maximum size of the `input` of one call of `encode`, in bytes. */
#define PIER_LAYER_RUN 16384
/** The minimum size of the `output` of one call of `decode`, in bytes. */
#define PIER_LAYER_ROOM 65536
/** The limit on a layer's unused input, and on its unsent replies, in bytes.
 *
 * If `handshake` or `decode` needs more input while it leaves more than this many bytes unused, the
 * handshake or read fails with PIER_TOO_LARGE. If either function appends to `wire` while more than
 * this many bytes are waiting there, the handshake or read fails with PIER_QUEUE_FULL. */
#define PIER_LAYER_HELD 1048576

/** A blocking call, such as a download, that runs on the thread pool while a handshake pauses.
 *
 * To request the call, `handshake` sets the `work` field of its pier_passage and returns
 * PIER_INCOMPLETE. pier calls `run` on a pool thread, in a lane that is reserved for such work.
 * Then pier calls `handshake` again, with `data` in the `work_done` field. After that, pier calls
 * `free`.
 *
 * If the handshake ends early, pier does not wait for `run`, so `run` may continue after the layer
 * and the loop have been freed. Therefore `data` must not point to the layer's state, or to memory
 * from the loop's allocator.
 *
 * @par Errors
 * These failures end the handshake, and `handshake` is not called again:
 * - PIER_NO_MEMORY, PIER_NO_THREADS: the work could not be started.
 * - PIER_RESET, or another failure of the underlying stream: the stream failed while the work was
 *   pending. The end of the peer's input is not a failure. `handshake` sees the end after the work
 *   has finished. */
typedef struct pier_layer_work {
    /** Does the work, and stores its result in `data`. It may call only those pier functions that
     * any thread may call. If `run` is NULL, there is no work, and `free` is not called. */
    void (*run)(void *data);
    /** Frees `data`. It may be NULL.
     *
     * pier calls this function exactly once, on any thread, and never while `run` is running. pier
     * calls it even if `run` is never called, for example because `handshake` returned a status
     * other than PIER_INCOMPLETE. */
    void (*free)(void *data);
    void *data; /**< The argument of both functions. */
} pier_layer_work;

/** The input and the output of one call of a layer's function.
 *
 * The struct and the memory that it points to are valid only during the call. Later releases may
 * append fields. */
typedef struct pier_passage {
    /** For `handshake` and `decode`: the bytes from the peer, starting with the bytes that the
     * previous call did not use. The input may be empty. For `encode`: the bytes that the
     * application wrote. */
    pier_bytes input;
    /** For `decode`: the memory that receives the decoded bytes for the application. */
    pier_space output;
    /** The bytes to send to the peer. Any of the layer's functions may append to `wire`. A layer
     * must not read or remove bytes from it. */
    pier_bytebuf *wire;
    /** `handshake` and `decode` set this field to the number of bytes of `input` that they
     * consumed. */
    size_t used;
    /** `decode` sets this field to the number of bytes that it stored in `output`. */
    size_t made;
    /** A function that fails may set this field to the layer's own error code, which becomes the
     * `os_error` of the result. */
    int32_t os_error;
    bool ended; /**< The peer has ended its side, and no bytes will follow `input`. */
    /** `handshake` sets this field to pause for work on the thread pool. Available since
     * version 1.1. */
    pier_layer_work work;
    /** For `handshake`: the `data` of the work that has just finished, or NULL. Available since
     * version 1.1. */
    void *work_done;
    /** `handshake` sets this field when it returns PIER_OK, if the peer is going to send more
     * handshake messages without being asked. For example, a TLS 1.3 server sends session tickets.
     * A close then waits for that input, because input that arrives at a closed socket resets the
     * connection. See pier_wrap(). Available since version 1.1. */
    bool expects_more;
    /** A function that fails sets this field if the failure ends both directions, as a damaged TLS
     * record does. Every later operation on the stream, including a drain, then fails with the same
     * status. Available since version 1.1. */
    bool is_fatal;
} pier_passage;

/** The type of a layer's functions `handshake`, `encode`, `decode` and `finish`.
 *
 * Such a function is not an operation's callback. It runs on the loop's thread, but inside
 * whichever pier call needs it. It may therefore call only the pier functions that append to
 * `wire`, and the pier functions that any thread may call.
 *
 * If appending to `wire` fails, the stream's write side ends with that failure.
 *
 * @param state  The `state` argument of pier_wrap().
 * @return PIER_OK, another status that pier_layer lists for the function, or a failure. A failure
 *     of `decode` ends the read side, and a failure of `encode` or `finish` ends the write side. A
 *     failure of `handshake`, or a failure with `is_fatal` set, ends both sides. The operations on
 *     a side that has ended fail with the same status from then on. Even after a failure, `used`
 *     and `made` take effect, and the bytes in `wire` are sent. */
typedef pier_status pier_layer_fn(void *state, pier_passage *passage);

/** The functions of a layer. Each function may be NULL. This is an option struct: see PIER_OPTS. */
typedef struct pier_layer {
    uint32_t size;  /**< Must be sizeof(pier_layer). */
    uint32_t flags; /**< No flags are defined, so this field must be 0. */
    /** Exchanges messages with the peer before the stream is ready. The first call has no input. By
     * default, there is no handshake.
     *
     * The function returns one of these statuses, or a failure:
     * - PIER_INCOMPLETE: the handshake is not finished. pier calls the function again when more
     *   input arrives or, if the function requested a pier_layer_work, when that work has finished.
     * - PIER_OK: the stream is ready. Input that the function did not use goes to `decode`. */
    pier_layer_fn *handshake;
    /** Encodes all of `input` and appends the result to `wire`. The peer must be able to decode the
     * result without waiting for more bytes. pier joins small writes into one `input`. By default,
     * the bytes are sent unchanged.
     *
     * The function returns one of these statuses, or a failure:
     * - PIER_OK: the function encoded all of the input.
     * - PIER_INCOMPLETE: the function consumed nothing, and `handshake` must run again first. */
    pier_layer_fn *encode;
    /** Decodes bytes from `input` into `output`. The function may consume any part of `input`, and
     * fill any part of `output`. By default, the bytes are delivered unchanged.
     *
     * The function returns one of these statuses, or a failure:
     * - PIER_OK: another call may be able to decode more.
     * - PIER_INCOMPLETE: the function cannot decode more until more input arrives.
     * - PIER_END: the function has reached the peer's end mark. */
    pier_layer_fn *decode;
    /** Appends an end mark to `wire`, which tells the peer that the data is complete. pier calls
     * this function at a shutdown or a close, but not at a reset. PIER_INCOMPLETE has the same
     * meaning as for `encode`. By default, the layer has no end marks.
     *
     * If the layer has this function and the underlying stream ends before the peer's end mark,
     * reads fail with PIER_TRUNCATED. With or without this function, reads also fail with
     * PIER_TRUNCATED if the underlying stream ends while `decode` has left input unused. */
    pier_layer_fn *finish;
    /** Frees `state`. pier calls this function before the stream's last callback. It may call the
     * same pier functions as a pier_layer_fn. */
    void (*free)(void *state);
} pier_layer;

/** Wraps a stream in a layer, and completes when the layer's handshake has finished.
 *
 * Set a deadline on this operation, because the peer may never reply.
 *
 * Once the operation has started, it owns `state` and `stream`. If the operation fails, pier frees
 * `state` and closes `stream`. The caller must not use `stream` again. As long as `stream` exists,
 * operations and closes on it are refused with PIER_INVALID. If this call is refused, the caller
 * still owns `state` and `stream`, and both are unchanged.
 *
 * Writes that are already queued on `stream` are sent first, and the layer does not encode them. If
 * a frame read has left read-ahead on `stream`, those bytes become the layer's first input. They
 * are never delivered directly to a read.
 *
 * The layer buffers output for the new stream, as the OS does for a socket. A write completes when
 * the OS has accepted all of its encoded bytes. If a write ends early, the bytes that the layer has
 * already encoded count as written, and they are still sent.
 *
 * When the new stream is closed, the callback of the close does not wait for the peer to read.
 * However, input that arrives after a close resets the connection, which can destroy written data.
 * If `expects_more` announced input that has not arrived, and written data is at risk, the callback
 * waits for that input for up to 5 seconds.
 *
 * After the close, the underlying stream stays open in the background while the encoded bytes and
 * the end mark are sent. Meanwhile pier discards input, which would otherwise reset the connection.
 * The underlying stream keeps pier_loop_run() and pier_loop_free() from returning only if the bytes
 * of a successful write could otherwise be lost. That wait ends after 5 seconds without progress,
 * or after 30 seconds if announced input has not arrived yet. After a pier_flush_close() that
 * succeeded, timed out or was cancelled, the underlying stream delays neither function.
 *
 * @param stream  The stream to wrap, which becomes the underlying stream.
 * @param layer  The layer's functions. The struct is copied.
 * @param state  The first argument of each of the layer's functions.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `stream` is the new stream, which the caller must close.
 * @par Errors
 * - PIER_INVALID (returned): `layer` is NULL, or its `size` field is not valid, or `stream` has
 *   already been wrapped.
 * - PIER_UNSUPPORTED (returned): `layer` sets an unknown flag or field.
 * - PIER_BUSY (returned): a read or a relay is pending on `stream`.
 * - PIER_TRUNCATED: the peer ended the stream during the handshake, or `handshake` returned
 *   PIER_END.
 * - PIER_CLOSED: the server that accepted the stream is shutting down, and the handshake did not
 *   finish within 100 ms.
 * - PIER_CLOSED: the server that accepted the stream has reset the connection.
 * - PIER_TOO_LARGE, PIER_QUEUE_FULL: the handshake's unused input, or its unsent output, exceeded
 *   PIER_LAYER_HELD.
 * - PIER_INVALID: `handshake` returned a positive value, or set `used` or `made` too high.
 * - PIER_NO_MEMORY, PIER_NO_THREADS: a pier_layer_work could not be started.
 * - Any failure that `handshake` returns.
 * - Any failure of a read or a write on the underlying stream, such as PIER_RESET, PIER_NO_RESPONSE
 *   or PIER_ABORTED.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_wrap(pier_stream *stream, const pier_layer *layer, void *state, pier_cb *cb,
                           void *user);

/** Opens a TCP connection as pier_connect() does, and then wraps it as pier_wrap() does.
 *
 * The two steps are one operation, so one deadline covers both.
 *
 * @param host  A host name or a numeric address. The text is copied.
 * @param port  The peer's port, which must not be 0.
 * @param opts  The TCP options, or NULL for the defaults.
 * @param layer  The layer's functions. The struct is copied.
 * @param state  The first argument of each of the layer's functions. Once the operation has
 *     started, it owns `state`, and frees it if either step fails. If the call is refused, the
 *     caller still owns `state`.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `stream` is the new stream, which the caller must close.
 * @par Errors
 * - PIER_INVALID (returned): `host` or `layer` is NULL, or `port` is 0, or `opts` or `layer` is not
 *   valid.
 * - PIER_UNSUPPORTED (returned): `opts` or `layer` sets an unknown flag or field.
 * - PIER_BAD_ADDRESS (returned): `host` is neither a valid host name nor a valid numeric address.
 * - Any error of pier_connect(), such as PIER_UNKNOWN_HOST or PIER_REFUSED.
 * - Any error that pier_wrap() delivers to its callback, such as PIER_TRUNCATED or a failure that
 *   `handshake` returns.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_connect_wrap(pier_loop *loop, const char *host, uint16_t port,
                                   const pier_tcp_opts *opts, const pier_layer *layer, void *state,
                                   pier_cb *cb, void *user);

/** Returns the `state` of the uppermost layer of `stream` that has the same functions as `layer`.
 *
 * @par Errors
 * - NULL: the stream has no such layer, or is closing.
 * - NULL: `stream` or `layer` is NULL, or `layer` is not valid. */
PIER_API void *pier_layer_state(const pier_stream *stream, const pier_layer *layer);

PIER_END_DECLS

#endif
