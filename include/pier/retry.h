/** @file
 * Retrying with exponential backoff. */
#ifndef PIER_RETRY_H
#define PIER_RETRY_H

#include <pier/tcp.h>

PIER_BEGIN_DECLS

/** The flags of pier_retry_opts. */
enum {
    /** Every pause has its full length. By default, each pause is a random time between half of its
     * full length and its full length, so that clients that failed together do not retry
     * together. */
    PIER_RETRY_NO_JITTER = 1 << 0,
};

/** The value of pier_retry_opts.attempts that sets no limit on the number of attempts. A
 * cancellation or a deadline still ends the operation. */
#define PIER_RETRY_FOREVER UINT32_MAX

/** Options that set the number of attempts and the pauses between them. See PIER_OPTS for the rules
 * of option structs.
 *
 * All times are in nanoseconds, and must not be negative. */
typedef struct pier_retry_opts {
    uint32_t size;  /**< Must be sizeof(pier_retry_opts). */
    uint32_t flags; /**< PIER_RETRY_NO_JITTER, or 0. */
    /** The maximum number of attempts, including the first, or PIER_RETRY_FOREVER. The default
     * is 10. */
    uint32_t attempts;
    /** The length of each pause as a percentage of the previous pause. It must be at least 100. The
     * default is 200. */
    uint32_t growth;
    pier_time first; /**< The pause after the first failure. The default is 100 ms. */
    /** The maximum length of a pause. The default is 30 s, or `first` if `first` is longer. */
    pier_time longest;
    /** The timeout of each attempt. An attempt that takes longer fails with PIER_NO_RESPONSE. By
     * default, only the OS's own timeouts apply. */
    pier_time timeout;
} pier_retry_opts;

/** Opens a TCP connection as pier_connect() does, and retries after a failure.
 *
 * Each attempt repeats the name look-up. Every failure is retried except PIER_DENIED,
 * PIER_UNSUPPORTED and PIER_CLOSED. If the last permitted attempt fails, the operation completes
 * with the status of that attempt. One deadline covers all the attempts and pauses.
 *
 * The `configure` hook of `opts` runs for every socket of every attempt. To end the retries, the
 * hook can return PIER_DENIED.
 *
 * @param host  A host name or a numeric address. The text is copied.
 * @param port  The peer's port, which must not be 0.
 * @param opts  The TCP options, or NULL for the defaults.
 * @param retry  The retry options, or NULL for the defaults.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `count` is the number of attempts that were started. On success, `stream` is the new connection,
 * which the caller must close.
 * @par Errors
 * - PIER_INVALID (returned): `host` is NULL, `port` is 0, or `opts` is not valid.
 * - PIER_INVALID (returned): `retry->size` is not valid, a time in `retry` is negative, or
 *   `retry->growth` is from 1 to 99.
 * - PIER_UNSUPPORTED (returned): `opts` or `retry` sets an unknown flag or field.
 * - PIER_BAD_ADDRESS (returned): `host` is neither a valid host name nor a valid numeric address.
 * - PIER_NO_RESPONSE: the last attempt exceeded the `timeout` in `retry`, or the OS timed out while
 *   it waited for the peer.
 * - Any error of pier_connect(), such as PIER_REFUSED, PIER_UNREACHABLE or PIER_UNKNOWN_HOST.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_connect_retry(pier_loop *loop, const char *host, uint16_t port,
                                    const pier_tcp_opts *opts, const pier_retry_opts *retry,
                                    pier_cb *cb, void *user);

/** Computes the pause before the next attempt, for an application that retries other work itself.
 *
 * @param retry  The retry options, or NULL for the defaults. `attempts` and `timeout` have no
 *     effect on the pause.
 * @param failures  The number of failures so far, which must be at least 1.
 * @return The pause in nanoseconds, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` is NULL, or `failures` is 0.
 * - PIER_INVALID: `retry->size` is not valid, a time in `retry` is negative, or `retry->growth` is
 *   from 1 to 99.
 * - PIER_UNSUPPORTED: `retry` sets an unknown flag or field. */
PIER_API pier_time pier_retry_pause(pier_loop *loop, const pier_retry_opts *retry,
                                    uint32_t failures);

PIER_END_DECLS

#endif
