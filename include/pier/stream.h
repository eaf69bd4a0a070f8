/** @file
 * Streams: reading, writing and closing. Every operation here but the closes fills `stream`.
 *
 * Reads are served one at a time, in the order started. After PIER_END every later read gets the
 * same, once what a frame read has left is used up. A later failure does not change that. A read
 * that was cancelled or timed out leaves the stream usable.
 *
 * A stream remembers how its connection failed, such as with PIER_RESET, PIER_NO_RESPONSE,
 * PIER_UNREACHABLE or a firewall's PIER_DENIED. Whichever operation met that first, every later
 * write, drain, shutdown and flush gets the same status. So does every read, after the input that
 * came before the failure. Only the first of them has `os_error`.
 *
 * Writes leave whole and in order, and those queued in one turn leave together. A write is done
 * when the OS has taken it; it fills `bytes` with how much that was. One that fails, is cancelled
 * or times out ends the write side: those behind it, now or later, fail in order, with the
 * connection's failure or else PIER_ABORTED. Those ahead of it go on, and so does reading.
 *
 * The `bytes` of a write that was ended early is exactly what the peer can get, with three
 * exceptions: a standard stream (see pier_stdio()), another program's Windows pipe (see
 * pier_local_connect()) and PIER_SEND_FILE_DIRECT on Windows. On the first two, writes ahead that
 * were in one call with it are aborted too. Under a layer it includes bytes that the layer still
 * holds, which a close gives only a limited time to leave; see pier_wrap(). */
#ifndef PIER_STREAM_H
#define PIER_STREAM_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** Reads between 1 and `size` bytes into `into`, which is borrowed until the callback.
 * Fills `data` and `bytes`. */
PIER_API pier_op pier_read(pier_stream *stream, void *into, size_t size, pier_cb *cb, void *user);

/** Reads exactly `size` bytes into `into`, which is borrowed until the callback. Fills `data` and
 * `bytes`: if it ends early for any reason, those bytes did arrive, and are not read again. */
PIER_API pier_op pier_read_exactly(pier_stream *stream, void *into, size_t size, pier_cb *cb,
                                   void *user);

/** Reads what has come, into a pooled buffer that is taken only then. On success fills `buf`,
 * `data` and `bytes`; pier_buf_retain() keeps the buffer beyond the callback. */
PIER_API pier_op pier_recv(pier_stream *stream, pier_cb *cb, void *user);

/** Writes `size` bytes from `data`, which is borrowed until the callback. Like every write, it is
 * refused with PIER_QUEUE_FULL at the stream's cap, and with PIER_CLOSED after pier_shutdown(). */
PIER_API pier_op pier_write(pier_stream *stream, const void *data, size_t size, pier_cb *cb,
                            void *user);

/** Writes `count` pieces as one. The array is copied; the bytes are borrowed until the callback. */
PIER_API pier_op pier_writev(pier_stream *stream, const pier_bytes *pieces, size_t count,
                             pier_cb *cb, void *user);

/** Writes a copy of `data`, which is the caller's again on return. */
PIER_API pier_op pier_write_copy(pier_stream *stream, const void *data, size_t size, pier_cb *cb,
                                 void *user);

/** Writes a buffer without copying it. The write takes a reference of its own, so a lent buffer
 * can be passed straight on, and one buffer can go to many streams. */
PIER_API pier_op pier_write_buf(pier_stream *stream, pier_buf *buf, pier_cb *cb, void *user);

/** Writes `size` bytes of `file` from `offset`, in order with the stream's other writes. The file
 * must be readable and of the same loop. It may be closed at once: its close waits for this. The
 * range is read after the writes, truncations and syncs that were started on `file` before this
 * call, and if one of those fails, this fails with PIER_ABORTED. The bytes are copied, so a change
 * to the file after the callback does not reach the peer; PIER_FILE_UNCHANGING trades that for
 * speed. PIER_END: the file ended first, which ends the write side as any failed write does. */
PIER_API pier_op pier_send_file(pier_stream *stream, pier_file *file, uint64_t offset,
                                uint64_t size, pier_cb *cb, void *user);

/** Half-closes: once the writes ahead have left, the peer reads the end of the stream. Reading
 * goes on. It is queued, and fails, as a write does. PIER_UNSUPPORTED: a terminal, or a Windows
 * pipe of another program's that carries bytes both ways, has no way to say so. */
PIER_API pier_op pier_shutdown(pier_stream *stream, pier_cb *cb, void *user);

/** Completes once no more than `low` bytes are queued, in no more than half of
 * PIER_MAX_QUEUED_WRITES; or with the status that ended the write side. Cancelling it does not
 * affect the writes. */
PIER_API pier_op pier_drain(pier_stream *stream, uint64_t low, pier_cb *cb, void *user);

/** How many bytes of writes and file ranges the OS has not yet taken. */
PIER_API uint64_t pier_stream_queued(const pier_stream *stream);

#define PIER_DEFAULT_CAP (UINT64_C(64) << 20) /**< A new stream's cap: 64 MiB. */
#define PIER_NO_CAP UINT64_MAX                /**< Turns the cap off. */

/** How many writes a stream with a cap queues. Each takes 100 to 250 bytes, which the cap leaves
 * out. */
#define PIER_MAX_QUEUED_WRITES 262144

/** Sets the hard cap: a write that would take the queued bytes above it is refused, and the stream
 * is unharmed. An empty queue admits any one write, and the bytes of a file range do not count.
 * PIER_LIMIT: 4 GiB or more, but not PIER_NO_CAP. */
PIER_API pier_status pier_stream_set_cap(pier_stream *stream, uint64_t cap);

/** The loop that a stream belongs to. */
PIER_API pier_loop *pier_stream_loop(const pier_stream *stream);

/** Closes a stream now. Pending operations complete first, with PIER_CLOSED unless a result wins
 * the race; what is still queued is not sent. Then the stream is freed and `cb` runs, with PIER_OK.
 *
 * It cannot fail. The callbacks of pending operations may call it again: that returns PIER_CLOSED
 * and does nothing, since only the first close has its callback. NULL is as harmless, and gives
 * PIER_INVALID. `cb` runs only if this returns PIER_OK. */
PIER_API pier_status pier_close(pier_stream *stream, pier_cb *cb, void *user);

/** As pier_close(), but discards what the OS has not yet sent, and the peer gets PIER_RESET.
 * On any stream but TCP it is a plain close. */
PIER_API pier_status pier_reset(pier_stream *stream, pier_cb *cb, void *user);

/** Sends what is queued, then closes. Pending reads end with PIER_CLOSED. Unread input would make
 * the OS reset the connection and destroy the last reply, so input is discarded. The stream closes
 * once the peer has acknowledged all that was sent, and has also ended its side or been silent for
 * 2 seconds. If the peer keeps sending, pier closes the stream after 30 seconds.
 *
 * Once started it closes the stream whatever happens, and its callback is the last. Give it a
 * deadline, since a peer may never read; only that or pier_cancel() cuts it short. If it is
 * refused, the stream is as it was.
 *
 * PIER_OK means that everything was sent. If the connection fails first, that failure is the
 * status, and so is a TLS peer's PIER_REJECTED. Windows does not say what the peer has
 * acknowledged, and neither does a local stream, so there the peer's end or its silence is taken
 * for that, and any reset is a failure. */
PIER_API pier_op pier_flush_close(pier_stream *stream, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
