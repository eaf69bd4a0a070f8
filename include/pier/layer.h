/** @file
 * Layers: code that transforms a stream's bytes in both directions, as TLS or compression does.
 *
 * Wrapping a stream gives another, on which every stream operation works, and which can be wrapped
 * in turn. pier keeps the rules of order, backpressure, cancelling and closing, so a layer only
 * turns bytes into bytes. The calls on TCP streams, pier_stream_native() and
 * pier_wait_for_shutdown() reach through to the stream at the bottom. */
#ifndef PIER_LAYER_H
#define PIER_LAYER_H

#include <pier/bytebuf.h>
#include <pier/tcp.h>

PIER_BEGIN_DECLS

#define PIER_LAYER_RUN 16384  /**< The most that `encode` is given at once. */
#define PIER_LAYER_ROOM 65536 /**< The least room that `decode` is given. */
#define PIER_LAYER_HELD                                                                            \
    1048576 /**< The most that a layer leaves unused, or has waiting in reply. */

/** A call that may block, such as a fetch from the network, for which a handshake pauses.
 *
 * To ask for one, `handshake` fills `work` in its passage and returns PIER_INCOMPLETE. pier calls
 * `run` on one of the pool's threads for such work. Then it calls `handshake` again, with `data` in
 * `work_done`, and after that it calls `free`.
 *
 * A handshake that ends early does not wait for `run`, which may therefore outlast the layer and
 * the loop. So `data` must not point to the layer's state, or to memory from the loop's allocator.
 *
 * @par Errors
 * These end the handshake, and `handshake` is not called again:
 * - PIER_NO_MEMORY, PIER_NO_THREADS: the work could not be started.
 * - PIER_RESET, or another failure of the stream below: it came while the work was pending. The end
 *   of the peer's input is no failure, and `handshake` learns of it after the work. */
typedef struct pier_layer_work {
    /** Does the work, and leaves its result in `data`. It may call only what is marked "any
     * thread". NULL means that there is no work. */
    void (*run)(void *data);
    /** Optional. Releases `data`. It is called exactly once, on any thread, and never while `run`
     * is running. It is also called if `run` never is, as when `handshake` returned another status
     * than PIER_INCOMPLETE. */
    void (*free)(void *data);
    void *data; /**< Passed to both functions. */
} pier_layer_work;

/** What one call of a layer works on. It and all that it points to are lent for the call. Later
 * releases append fields. */
typedef struct pier_passage {
    /** From the peer, beginning with what was not used last time; it may be empty. For `encode`,
     * the user's bytes. */
    pier_bytes input;
    pier_space output;  /**< For `decode`: where the bytes for the user go. */
    pier_bytebuf *wire; /**< Put the bytes for the peer here, in any call. Get none from it. */
    size_t used;        /**< Set it to how much of the peer's input is dealt with. */
    size_t made;        /**< Set it to how much of `output` is filled. */
    int32_t os_error; /**< With a failure, set it to a code of the layer's own, if there is one. */
    bool ended;       /**< The peer has sent nothing beyond `input`, and never will. */
    pier_layer_work work; /**< For `handshake`: fill it to pause for work on the pool. Since 1.1. */
    /** For `handshake`: the `data` of the work that has just been done, or NULL. Since 1.1. */
    void *work_done;
    /** For `handshake`: set it with PIER_OK if the peer is going to send more of the handshake
     * without being asked, as a TLS 1.3 server sends tickets. A close then waits for that input,
     * which would otherwise reset the connection; see pier_wrap(). Since 1.1. */
    bool expects_more;
    /** Set it with a failure that ends both directions, as a damaged TLS record does. Every later
     * operation on the stream then gets that failure, drains included. Since 1.1. */
    bool is_fatal;
} pier_passage;

/** One step of a layer. It is no callback: it runs on the loop's thread, but inside whichever call
 * needs it, so of pier it may call only the puts on `wire` and what is marked "any thread".
 *
 * Any status that is not named for it ends that direction, or both with `is_fatal`, and is what its
 * operations get from then on. `used` and `made` count all the same, and `wire` is still sent. So
 * does a put that fails end the write side. */
typedef pier_status pier_layer_fn(void *state, pier_passage *passage);

/** A layer. Each of its functions is optional. It is an option struct; see PIER_OPTS. */
typedef struct pier_layer {
    uint32_t size;  /**< sizeof(pier_layer). */
    uint32_t flags; /**< None yet. */
    /** Runs first, with no input, and then as input comes for as long as it returns
     * PIER_INCOMPLETE. If it has asked for pier_layer_work, it runs next when that is done.
     * PIER_OK: the stream is ready, and what was not used is for `decode`. */
    pier_layer_fn *handshake;
    /** Puts all of `input` on `wire`, so that the peer can decode it without waiting for more.
     * Small writes come joined. PIER_INCOMPLETE: it took nothing, and `handshake` has to run again
     * first. Default: the bytes go as they are. */
    pier_layer_fn *encode;
    /** Turns `input` into `output`, as much of either as it likes. PIER_OK: it may be able to do
     * more. PIER_INCOMPLETE: not until more input has come. PIER_END: it has met the peer's end
     * mark. Default: the bytes come as they are. */
    pier_layer_fn *decode;
    /** Puts an end mark on `wire`, at a shutdown or a close, but not at a reset. PIER_INCOMPLETE is
     * as for `encode`. If the stream below ends without the peer's mark, or with input unused,
     * reads get PIER_TRUNCATED. Default: there are no marks. */
    pier_layer_fn *finish;
    /** Lets go of `state`, before the last callback. It may call what the others may. */
    void (*free)(void *state);
} pier_layer;

/** Puts a layer on `stream`, and completes once its handshake is over. On success fills `stream`
 * with the new stream, which the caller closes. PIER_TRUNCATED: the peer ended in the handshake.
 * PIER_CLOSED: the server that accepted the stream is shutting down, and the handshake did not end
 * within 100 ms. Give it a deadline, since a peer may never answer.
 *
 * Once started it owns `state` and the old stream, and a failure frees the one and closes the
 * other. The caller must not use the old stream again; while that exists, operations and closes on
 * it are PIER_INVALID. If it is refused, both are as they were. PIER_BUSY: a read or a relay is
 * pending.
 *
 * Writes that are queued on the old stream leave first, as they are. What a frame read has read
 * ahead goes into the layer as the peer's first input, never straight to a reader.
 *
 * The layer is to the new stream what the OS's buffer is to a socket. A write is done when the OS
 * has all of it; but if it is ended early, the bytes that the layer has encoded count as taken, and
 * still leave.
 *
 * The callback of a close does not wait for the peer to read, though it waits up to 5 seconds for
 * input that `expects_more` announced, if that input could destroy written data. The stream below
 * stays open in the background while those bytes and the end mark leave, and discards input that
 * would otherwise reset the connection. It keeps the loop busy, and holds up pier_loop_free(), only
 * if a write that succeeded could otherwise be lost, and for no more than 5 seconds without
 * progress, or 30 while announced input is still to come. After a pier_flush_close() that has
 * succeeded, timed out or been cancelled, it does neither. */
PIER_API pier_op pier_wrap(pier_stream *stream, const pier_layer *layer, void *state, pier_cb *cb,
                           void *user);

/** pier_connect() and then pier_wrap(), under one id and so one deadline. */
PIER_API pier_op pier_connect_wrap(pier_loop *loop, const char *host, uint16_t port,
                                   const pier_tcp_opts *opts, const pier_layer *layer, void *state,
                                   pier_cb *cb, void *user);

/** The `state` of the uppermost layer of `stream` that has the functions of `layer`. NULL if there
 * is none, or the stream is closing. */
PIER_API void *pier_layer_state(const pier_stream *stream, const pier_layer *layer);

PIER_END_DECLS

#endif
