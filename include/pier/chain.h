/** @file
 * Chains: runs of bytes that lie in several buffers, and are joined and split without copying. A
 * chain belongs to its loop's thread, and may outlive the loop.
 *
 * A call that fails changes nothing. PIER_INCOMPLETE: the chain has fewer bytes than were asked
 * for. PIER_LIMIT: it would have more than PIER_MAX_PIECES pieces. */
#ifndef PIER_CHAIN_H
#define PIER_CHAIN_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** A run of bytes in pieces. */
typedef struct pier_chain pier_chain;

/** Makes an empty chain, which the caller frees. Returns NULL without memory. */
PIER_API pier_chain *pier_chain_new(pier_loop *loop);

/** Frees a chain, and drops its references. NULL is ignored. */
PIER_API void pier_chain_free(pier_chain *chain);

/** Adds the bytes of `buf` at the end. The chain takes a reference of its own. */
PIER_API pier_status pier_chain_append(pier_chain *chain, pier_buf *buf);

/** As pier_chain_append(), at the front. */
PIER_API pier_status pier_chain_prepend(pier_chain *chain, pier_buf *buf);

/** How many bytes there are. */
PIER_API size_t pier_chain_size(const pier_chain *chain);

/** The piece at `index`, valid until the chain changes. Only a piece past the last is empty. */
PIER_API pier_bytes pier_chain_piece(const pier_chain *chain, size_t index);

/** Copies `size` bytes, from `offset` on, into `into`. The chain keeps them. The time to
 * find `offset` grows with the logarithm of the number of pieces. */
PIER_API pier_status pier_chain_peek(const pier_chain *chain, size_t offset, void *into,
                                     size_t size);

/** Removes the first `size` bytes. */
PIER_API pier_status pier_chain_skip(pier_chain *chain, size_t size);

/** Removes the first `size` bytes, as one buffer that the caller releases. They are copied only if
 * they lie in several pieces. On failure `*buf` is NULL. */
PIER_API pier_status pier_chain_take(pier_chain *chain, size_t size, pier_buf **buf);

/** Moves the first `size` bytes to the end of another chain. */
PIER_API pier_status pier_chain_move(pier_chain *chain, size_t size, pier_chain *to);

/** Writes the chain's bytes as one, without copying them. The write takes references of its own,
 * and the chain stays as it is, so it can go to many streams. */
PIER_API pier_op pier_write_chain(pier_stream *stream, const pier_chain *chain, pier_cb *cb,
                                  void *user);

PIER_END_DECLS

#endif
