/** @file
 * Chains: sequences of bytes that are stored in several buffers.
 *
 * A chain is a list of pieces, and each piece refers to a range of one pier_buf. Chains can
 * therefore be joined and split without copying their bytes. If a function on a chain fails, the
 * chain is unchanged.
 *
 * A chain may be used only on the thread of the loop that created it. A chain may outlive that
 * loop. */
#ifndef PIER_CHAIN_H
#define PIER_CHAIN_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** A sequence of bytes that is stored as a list of pieces. */
typedef struct pier_chain pier_chain;

/** Creates an empty chain.
 *
 * @return The new chain, which the caller frees with pier_chain_free(), or NULL on failure.
 * @par Errors
 * - NULL: `loop` is NULL.
 * - NULL: pier could not allocate the chain. */
PIER_API pier_chain *pier_chain_new(pier_loop *loop);

/** Frees a chain, and releases the chain's references to its buffers.
 *
 * @param chain  The chain to free. NULL is ignored. */
PIER_API void pier_chain_free(pier_chain *chain);

/** Adds the bytes of a buffer to the end of a chain, without copying them.
 *
 * @param buf  The buffer to add. The chain adds its own reference, so the caller must still release
 *     its reference. An empty buffer adds no piece.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `chain` or `buf` is NULL.
 * - PIER_LIMIT: the chain would have more than PIER_MAX_PIECES pieces or PTRDIFF_MAX bytes.
 * - PIER_NO_MEMORY: pier could not enlarge the list of pieces. */
PIER_API pier_status pier_chain_append(pier_chain *chain, pier_buf *buf);

/** Adds the bytes of a buffer to the front of a chain, without copying them.
 *
 * @param buf  The buffer to add. The chain adds its own reference, so the caller must still release
 *     its reference. An empty buffer adds no piece.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `chain` or `buf` is NULL.
 * - PIER_LIMIT: the chain would have more than PIER_MAX_PIECES pieces or PTRDIFF_MAX bytes.
 * - PIER_NO_MEMORY: pier could not enlarge the list of pieces. */
PIER_API pier_status pier_chain_prepend(pier_chain *chain, pier_buf *buf);

/** Returns the total number of bytes in a chain. */
PIER_API size_t pier_chain_size(const pier_chain *chain);

/** Returns one piece of a chain.
 *
 * @param index  The position of the piece. The first piece has index 0.
 * @return The bytes of the piece, which are valid until the chain changes. If `index` is past the
 *     last piece, the size is 0. A piece that exists is never empty. */
PIER_API pier_bytes pier_chain_piece(const pier_chain *chain, size_t index);

/** Copies a range of bytes out of a chain, without removing them.
 *
 * The time to find `offset` is logarithmic in the number of pieces.
 *
 * @param offset  The start of the range, in bytes from the front of the chain.
 * @param into  Receives `size` bytes. It may be NULL if `size` is 0.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `chain` is NULL, or `into` is NULL and `size` is not 0.
 * - PIER_INCOMPLETE: the range extends beyond the end of the chain. */
PIER_API pier_status pier_chain_peek(const pier_chain *chain, size_t offset, void *into,
                                     size_t size);

/** Removes and discards the first `size` bytes of a chain.
 *
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `chain` is NULL.
 * - PIER_INCOMPLETE: the chain holds fewer than `size` bytes. */
PIER_API pier_status pier_chain_skip(pier_chain *chain, size_t size);

/** Removes the first `size` bytes of a chain as one contiguous buffer.
 *
 * The bytes are copied only if they span more than one piece.
 *
 * @param buf  Receives a buffer that holds the bytes, or NULL on failure. The caller releases the
 *     buffer with pier_buf_release().
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `chain` or `buf` is NULL.
 * - PIER_INCOMPLETE: the chain holds fewer than `size` bytes.
 * - PIER_NO_MEMORY: pier could not allocate the buffer. */
PIER_API pier_status pier_chain_take(pier_chain *chain, size_t size, pier_buf **buf);

/** Moves the first `size` bytes of a chain to the end of another chain, without copying them.
 *
 * @param chain  The chain that the bytes are removed from.
 * @param to  The chain that receives the bytes. It must not be the same chain as `chain`.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `chain` or `to` is NULL, or both are the same chain.
 * - PIER_INCOMPLETE: `chain` holds fewer than `size` bytes.
 * - PIER_LIMIT: `to` would have more than PIER_MAX_PIECES pieces or PTRDIFF_MAX bytes.
 * - PIER_NO_MEMORY: pier could not enlarge the list of pieces in `to`. */
PIER_API pier_status pier_chain_move(pier_chain *chain, size_t size, pier_chain *to);

/** Writes all the bytes of a chain to a stream as one write, without copying them.
 *
 * The write follows the same rules as pier_write().
 *
 * @param chain  The bytes to write. The write holds its own references to the buffers and does not
 *     change the chain. The caller may therefore write one chain to many streams, and may change or
 *     free the chain as soon as this function returns.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `stream` is the stream. `bytes` is the number of bytes that the OS accepted, also after a
 * failure.
 * @par Errors
 * - PIER_INVALID (returned): `chain` is NULL.
 * - PIER_QUEUE_FULL (returned): the write would exceed the stream's cap, or the stream already has
 *   PIER_MAX_QUEUED_WRITES queued writes. See pier_stream_set_cap().
 * - PIER_CLOSED (returned): pier_shutdown() has been called on the stream.
 * - Any error of pier_write().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_write_chain(pier_stream *stream, const pier_chain *chain, pier_cb *cb,
                                  void *user);

PIER_END_DECLS

#endif
