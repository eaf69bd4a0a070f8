/** @file
 * Flow control for streams: idle detection, rate limits, relays and in-memory stream pairs. */
#ifndef PIER_FLOW_H
#define PIER_FLOW_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** The directions of a stream, for the `directions` parameters in this header. */
enum {
    PIER_READS = 1 << 0,                  /**< The input from the peer. */
    PIER_WRITES = 1 << 1,                 /**< The output to the peer. */
    PIER_BOTH = PIER_READS | PIER_WRITES, /**< Both the input and the output. */
};

/** Waits until a stream has been idle for a given time.
 *
 * The operation completes with PIER_OK when there has been no activity in `directions` for `after`
 * nanoseconds. The idle time is counted from this call at the earliest. Several idle waits may be
 * pending on one stream.
 *
 * The following events count as activity:
 *
 * - Any progress of a read or a write counts, even part of a frame or part of a layer's record.
 * - Waiting for a rate limit counts.
 * - Input counts only when a read receives it, either from the OS or from the read-ahead of a frame
 *   read. Input that nobody reads is not activity.
 * - Output counts when the OS accepts it. If the OS reports acknowledgements, output also counts
 *   when the peer acknowledges it. pier checks for acknowledgements four times in each period of
 *   `after`, so the measured idle time may be wrong by up to a quarter of `after`.
 *
 * @param directions  PIER_READS, PIER_WRITES or PIER_BOTH.
 * @param after  The idle time in nanoseconds. It must be greater than 0.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `stream` is the stream.
 * @par Errors
 * - PIER_INVALID (returned): `directions` is not PIER_READS, PIER_WRITES or PIER_BOTH, or `after`
 *   is 0 or negative.
 * - PIER_CLOSED: the stream was closed. pier_flush_close() also ends the wait, as soon as the flush
 *   starts.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_idle(pier_stream *stream, uint32_t directions, pier_time after, pier_cb *cb,
                           void *user);

/** The maximum rate in bytes per second, and the maximum burst in bytes: 1 TiB. */
#define PIER_MAX_RATE (UINT64_C(1) << 40)

/** Limits the rate at which one stream reads or writes.
 *
 * Reads and writes take longer under a limit, but otherwise behave the same. The burst size is one
 * tenth of `rate`.
 *
 * pier counts bytes as they pass between the stream and the OS, or between the stream and its layer
 * if it has one. The limit does not delay bytes that have already passed that point.
 *
 * A stream can get ahead of its rate by one transfer of up to 64 KiB. This happens if a read is
 * cancelled, or if a send had to wait for the peer. pier then delays later transfers to compensate.
 *
 * @param directions  PIER_READS, PIER_WRITES or PIER_BOTH. With PIER_BOTH, each direction is
 *     limited to `rate` separately.
 * @param rate  The limit in bytes per second, at most PIER_MAX_RATE. 0 removes the limit.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `stream` is NULL, or `directions` is not PIER_READS, PIER_WRITES or PIER_BOTH.
 * - PIER_INVALID: a layer has taken over the stream (see pier_wrap()).
 * - PIER_LIMIT: `rate` is greater than PIER_MAX_RATE.
 * - PIER_CLOSED: the stream is closing.
 * - PIER_NO_MEMORY: pier could not allocate the state of the limit. */
PIER_API pier_status pier_stream_set_rate(pier_stream *stream, uint32_t directions, uint64_t rate);

/** A rate limiter that several streams share, implemented as a token bucket.
 *
 * The streams may belong to different loops. The limiter serves the streams in the order in which
 * they ask for tokens. */
typedef struct pier_limiter pier_limiter;

/** Options for pier_limiter_new(). See PIER_OPTS for the rules of option structs. */
typedef struct pier_limiter_opts {
    /** Must be sizeof(pier_limiter_opts). */
    uint32_t size;
    /** Must be zero, because no flags are defined. */
    uint32_t flags;
    /** The number of bytes that may be transferred at once after an idle period, at most
     * PIER_MAX_RATE. The default is one tenth of the rate.
     *
     * To reach the full rate, the burst must be at least the number of bytes that the rate allows
     * during two ticks of the OS's timer. */
    uint64_t burst;
} pier_limiter_opts;

/** Creates a rate limiter that streams can share through pier_stream_set_limiter().
 *
 * The limiter uses the allocator of `loop`, but may outlive the loop.
 *
 * @param rate  The limit in bytes per second, from 1 to PIER_MAX_RATE.
 * @param opts  The options, or NULL for the defaults.
 * @param limiter  Receives the new limiter, or NULL on failure. The caller releases its reference
 *     with pier_limiter_free().
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` or `limiter` is NULL, `rate` is 0, or `opts->size` is not valid.
 * - PIER_LIMIT: `rate` or `burst` is greater than PIER_MAX_RATE.
 * - PIER_UNSUPPORTED: `flags` is not zero, or `opts` sets an unknown field.
 * - PIER_NO_MEMORY: pier could not allocate the limiter. */
PIER_API pier_status pier_limiter_new(pier_loop *loop, uint64_t rate, const pier_limiter_opts *opts,
                                      pier_limiter **limiter);

/** Changes the rate of a limiter.
 *
 * Streams that are waiting for the limiter adopt the new rate within 100 ms. Any thread may call
 * this function.
 *
 * @param rate  The new limit in bytes per second, from 1 to PIER_MAX_RATE.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `limiter` is NULL, or `rate` is 0.
 * - PIER_LIMIT: `rate` is greater than PIER_MAX_RATE. */
PIER_API pier_status pier_limiter_set_rate(pier_limiter *limiter, uint64_t rate);

/** Releases the caller's reference to a limiter.
 *
 * pier frees the limiter when no stream uses it any more. Any thread may call this function.
 *
 * @param limiter  The limiter to release. NULL is ignored. */
PIER_API void pier_limiter_free(pier_limiter *limiter);

/** Attaches a shared limiter to a stream, or detaches the current limiter.
 *
 * The new limiter replaces the previous limiter of each direction in `directions`. A rate that was
 * set with pier_stream_set_rate() applies in addition.
 *
 * @param directions  PIER_READS, PIER_WRITES or PIER_BOTH. With PIER_BOTH, the limit applies to the
 *     sum of the two directions.
 * @param limiter  The limiter, or NULL for none. The stream holds its own reference.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `stream` is NULL, or `directions` is not PIER_READS, PIER_WRITES or PIER_BOTH.
 * - PIER_INVALID: a layer has taken over the stream (see pier_wrap()).
 * - PIER_CLOSED: the stream is closing.
 * - PIER_NO_MEMORY: pier could not allocate the state of the limit. */
PIER_API pier_status pier_stream_set_limiter(pier_stream *stream, uint32_t directions,
                                             pier_limiter *limiter);

/** The flags of pier_relay_opts. */
enum {
    /** Forwards data only from the first stream to the second stream. */
    PIER_RELAY_ONE_WAY = 1 << 0,
    /** Does not half-close a stream when the input of the opposite stream ends. */
    PIER_RELAY_KEEP_OPEN = 1 << 1,
};

/** Options for pier_relay(). See PIER_OPTS for the rules of option structs. */
typedef struct pier_relay_opts {
    /** Must be sizeof(pier_relay_opts). */
    uint32_t size;
    /** Any combination of PIER_RELAY_ONE_WAY and PIER_RELAY_KEEP_OPEN. The default is neither. */
    uint32_t flags;
    /** The idle timeout in nanoseconds. If neither stream has any activity for this long, the relay
     * completes with PIER_IDLE. pier_idle() defines activity. By default there is no timeout. */
    pier_time idle;
} pier_relay_opts;

/** Forwards data between two streams, in both directions, as a proxy does.
 *
 * The relay writes the input of each stream to the opposite stream. When the input of a stream
 * ends, the relay half-closes the opposite stream with pier_shutdown(). The relay completes when
 * each direction has ended and all data has been written. It never closes a stream.
 *
 * The relay holds one buffer for each direction, so a slow receiver applies backpressure to the
 * sender.
 *
 * If a read fails, the relay stops in both directions. If a write to a stream fails, the relay
 * still forwards any reply from that stream. Meanwhile the relay discards the data that was
 * destined for that stream.
 *
 * If the relay is cancelled, times out or reaches its idle timeout, it loses no data. Data that the
 * relay has already read stays queued on the destination stream, as a write without a callback.
 *
 * @param second  The second stream, which must belong to the same loop as `first`. With
 *     PIER_RELAY_ONE_WAY, it may be the same stream as `first`.
 * @param opts  The options, or NULL for the defaults.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `bytes` is the number of bytes that were forwarded to `second`, and `bytes_back` is the number
 * that were forwarded to `first`. If a read or a write failed, `stream` is the stream that failed
 * first. Otherwise `stream` is NULL.
 * @par Errors
 * - PIER_INVALID (returned): the streams belong to different loops, the streams are the same and
 *   PIER_RELAY_ONE_WAY is not set, `idle` is negative, or `opts->size` is not valid.
 * - PIER_UNSUPPORTED (returned): `opts` sets an unknown flag or field.
 * - PIER_IDLE: neither stream had any activity for the `idle` time.
 * - PIER_RESET, PIER_NO_RESPONSE, PIER_UNREACHABLE: the connection failed. A firewall can also
 *   cause PIER_DENIED or PIER_REFUSED.
 * - PIER_CLOSED: one of the streams was closed, or the relay had data for a stream on which
 *   pier_shutdown() had been called.
 * - PIER_ABORTED: the write side of a destination stream had ended, because another write did not
 *   finish.
 * - PIER_NO_MEMORY: pier could not allocate memory for a read or a write. For a write, the failure
 *   ends the write side of the destination stream, like any failed write.
 * - Any other error that the callback of pier_recv() or pier_write() can receive, except PIER_END.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_relay(pier_stream *first, pier_stream *second, const pier_relay_opts *opts,
                            pier_cb *cb, void *user);

/** Creates two streams that are connected to each other in memory.
 *
 * The streams use no file descriptor, and behave like a pair of local sockets. Each direction
 * buffers up to 64 KiB. If one stream is closed while it has unread input, the opposite stream
 * receives PIER_RESET.
 *
 * @param first  Receives one stream, or NULL on failure. The caller closes the stream.
 * @param second  Receives the opposite stream, or NULL on failure. The caller closes the stream.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop`, `first` or `second` is NULL.
 * - PIER_NO_MEMORY: pier could not allocate the streams.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_memory_pair(pier_loop *loop, pier_stream **first, pier_stream **second);

PIER_END_DECLS

#endif
