/** @file
 * The flow of a stream: noticing when it stands still, slowing it down, and passing it on. */
#ifndef PIER_FLOW_H
#define PIER_FLOW_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** The directions of a stream. */
enum {
    PIER_READS = 1 << 0,                  /**< From the peer. */
    PIER_WRITES = 1 << 1,                 /**< To the peer. */
    PIER_BOTH = PIER_READS | PIER_WRITES, /**< Either way. */
};

/** Completes with PIER_OK once no byte has moved in `directions` for `after`, counting from now at
 * the earliest. Fills `stream`. Several may be pending, and any close ends them, pier_flush_close()
 * too.
 *
 * Part of a read, a frame, a write or a layer's record is movement, and so is waiting for a rate
 * limit. Input moves only when it is read, from the OS or from what a frame read has read ahead.
 * Output moves when the OS takes it, and where the OS tells, also
 * when the peer does; that is looked at four times in `after`, so it may be a quarter of that out.
 */
PIER_API pier_op pier_idle(pier_stream *stream, uint32_t directions, pier_time after, pier_cb *cb,
                           void *user);

/** The highest rate in bytes a second, and the largest burst: 1 TiB. */
#define PIER_MAX_RATE (UINT64_C(1) << 40)

/** Limits each of `directions` to `rate` bytes a second (0: no limit), with a burst of a tenth of
 * that. Reads and writes then take longer, and are otherwise the same. It counts bytes as they
 * cross to and from the OS, and does not hold back what is there already. A stream can get one
 * request of up to 64 KiB ahead, by a cancelled read or a send that had to wait for its peer, and
 * makes up for that afterwards. */
PIER_API pier_status pier_stream_set_rate(pier_stream *stream, uint32_t directions, uint64_t rate);

/** A token bucket that streams of any loops share, served in the order that they ask. */
typedef struct pier_limiter pier_limiter;

/** Options for pier_limiter_new(). See PIER_OPTS. */
typedef struct pier_limiter_opts {
    uint32_t size;  /**< sizeof(pier_limiter_opts). */
    uint32_t flags; /**< None yet. */
    /** Bytes that may go at once after a lull. Default: a tenth of a second's. One that is less
     * than two ticks of the OS's timer bring cannot reach the rate. */
    uint64_t burst;
} pier_limiter_opts;

/** Makes a limiter for `rate` bytes a second, above 0. It has the loop's allocator, and may outlive
 * the loop. On failure `*limiter` is NULL. */
PIER_API pier_status pier_limiter_new(pier_loop *loop, uint64_t rate, const pier_limiter_opts *opts,
                                      pier_limiter **limiter);

/** Changes the rate. Streams that are waiting follow within 100 ms. Any thread. */
PIER_API pier_status pier_limiter_set_rate(pier_limiter *limiter, uint64_t rate);

/** Gives up the caller's share. It ends once no stream uses it. NULL is ignored. Any thread. */
PIER_API void pier_limiter_free(pier_limiter *limiter);

/** Has `directions` draw on `limiter` (NULL: on none) in place of the last one. The stream's own
 * rate holds as well. With PIER_BOTH, it is their sum that is limited. */
PIER_API pier_status pier_stream_set_limiter(pier_stream *stream, uint32_t directions,
                                             pier_limiter *limiter);

/** Flags of pier_relay_opts. */
enum {
    PIER_RELAY_ONE_WAY = 1 << 0,   /**< Only from the first stream to the second. */
    PIER_RELAY_KEEP_OPEN = 1 << 1, /**< The end of one stream does not shut the other down. */
};

/** Options for pier_relay(). See PIER_OPTS. */
typedef struct pier_relay_opts {
    uint32_t size;  /**< sizeof(pier_relay_opts). */
    uint32_t flags; /**< PIER_RELAY_ flags. */
    /** It ends with PIER_IDLE when neither stream has moved for this long. Default: never. */
    pier_time idle;
} pier_relay_opts;

/** Writes what each of two streams of one loop reads to the other, and passes each end on by a
 * shutdown. It holds one buffer for each direction, so a slow reader slows the sender. It closes
 * nothing. One way, the two may be the same stream.
 *
 * It completes when each direction has ended and all is written. Fills `bytes` with what it passed
 * to `second`, `bytes_back` with what it passed to `first`, and `stream` with the one that failed,
 * if one did. After a write has failed, a reply from that stream is still passed on, and meanwhile
 * what was meant for it is discarded.
 *
 * If it is cancelled, late or idle it drops nothing: what it has read stays queued, as a write with
 * no callback. If there is no memory for a write, that ends the write side as any failed write
 * does. */
PIER_API pier_op pier_relay(pier_stream *first, pier_stream *second, const pier_relay_opts *opts,
                            pier_cb *cb, void *user);

/** Makes two streams that are joined in memory, with no descriptor, and behave as a pair of local
 * sockets. Each direction holds 64 KiB. If one is closed with input unread, the other gets
 * PIER_RESET. The caller closes both. On failure both are NULL. */
PIER_API pier_status pier_memory_pair(pier_loop *loop, pier_stream **first, pier_stream **second);

PIER_END_DECLS

#endif
