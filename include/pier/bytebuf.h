/** @file
 * A buffer that grows: bytes are put at its end and got from its front. It belongs to its loop's
 * thread, and may outlive the loop. While it is empty it holds no memory for bytes.
 *
 * A put that fails adds nothing, and every later put, take and write fails likewise until
 * pier_bytebuf_clear(). So a message never has a hole, and only its last call needs checking.
 * PIER_LIMIT: the buffer would pass its limit.
 *
 * A get that fails takes nothing and does not affect the next, so check each. PIER_INCOMPLETE:
 * there are too few bytes. To look at a message before it is whole, use pier_bytebuf_data(). */
#ifndef PIER_BYTEBUF_H
#define PIER_BYTEBUF_H

#include <pier/op.h>

/** Has the compiler check the arguments of a function like printf(). */
#if defined(__clang__)
#define PIER_PRINTF(text, first) __attribute__((format(printf, text, first)))
#elif defined(__GNUC__)
#define PIER_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define PIER_PRINTF(text, first)
#endif

PIER_BEGIN_DECLS

/** The order of an integer's bytes. */
typedef enum pier_order {
    PIER_BIG_ENDIAN = 0,    /**< The most significant first, as in most network protocols. */
    PIER_LITTLE_ENDIAN = 1, /**< The least significant first. */
} pier_order;

/** Reads an integer of `width` bytes, from 1 to 8, at any alignment. Another width gives 0. Any
 * thread. */
PIER_API uint64_t pier_load_uint(const void *data, size_t width, pier_order order);

/** Writes the low `width` bytes of `value`. A width above 8 writes nothing. Any thread. */
PIER_API void pier_store_uint(void *into, uint64_t value, size_t width, pier_order order);

/** Reads an integer as protobuf writes it: 7 bits a byte, the lowest first. Returns how many of the
 * `size` bytes it has, or PIER_INCOMPLETE, or PIER_BAD_FRAME beyond 64 bits. Any thread. */
PIER_API int pier_load_varint(const void *data, size_t size, uint64_t *value);

/** A buffer that grows. */
typedef struct pier_bytebuf pier_bytebuf;

/** The most that one holds: 1 GiB. */
#define PIER_MAX_BYTEBUF 1073741824

/** Makes an empty one that holds up to `limit` bytes (0: PIER_MAX_BYTEBUF), and that the caller
 * frees. Returns NULL without memory, or for a higher limit. */
PIER_API pier_bytebuf *pier_bytebuf_new(pier_loop *loop, size_t limit);

/** Frees it. NULL is ignored. */
PIER_API void pier_bytebuf_free(pier_bytebuf *bytebuf);

/** Empties it, and forgets a put that failed. */
PIER_API void pier_bytebuf_clear(pier_bytebuf *bytebuf);

/** The bytes that have not been got, which may be changed in place. Valid until the next call that
 * puts, gets or takes. NULL if there are none. */
PIER_API void *pier_bytebuf_data(pier_bytebuf *bytebuf);

/** How many those are. */
PIER_API size_t pier_bytebuf_size(const pier_bytebuf *bytebuf);

/** Adds a copy of `data`. */
PIER_API pier_status pier_bytebuf_put(pier_bytebuf *bytebuf, const void *data, size_t size);

/** Adds `size` unset bytes, and points `*space` to them as pier_bytebuf_data() would. */
PIER_API pier_status pier_bytebuf_extend(pier_bytebuf *bytebuf, size_t size, void **space);

/** Cuts it down to its first `size` bytes, as after an extension that was not filled. */
PIER_API void pier_bytebuf_truncate(pier_bytebuf *bytebuf, size_t size);

/** Adds an integer of `width` bytes, from 1 to 8. PIER_TOO_LARGE: `value` does not fit. */
PIER_API pier_status pier_bytebuf_put_uint(pier_bytebuf *bytebuf, uint64_t value, size_t width,
                                           pier_order order);

/** The same, in two's complement. */
PIER_API pier_status pier_bytebuf_put_int(pier_bytebuf *bytebuf, int64_t value, size_t width,
                                          pier_order order);

/** Adds an integer as protobuf writes it. */
PIER_API pier_status pier_bytebuf_put_varint(pier_bytebuf *bytebuf, uint64_t value);

/** Adds text as printf() makes it, with no terminator. No argument may point into the buffer. */
PIER_API pier_status pier_bytebuf_printf(pier_bytebuf *bytebuf, const char *format, ...)
    PIER_PRINTF(2, 3);

/** Gets `size` bytes into `into`, or skips them if that is NULL. */
PIER_API pier_status pier_bytebuf_get(pier_bytebuf *bytebuf, void *into, size_t size);

/** Gets an integer of `width` bytes, from 1 to 8. */
PIER_API pier_status pier_bytebuf_get_uint(pier_bytebuf *bytebuf, size_t width, pier_order order,
                                           uint64_t *value);

/** The same, in two's complement. */
PIER_API pier_status pier_bytebuf_get_int(pier_bytebuf *bytebuf, size_t width, pier_order order,
                                          int64_t *value);

/** Gets an integer as pier_load_varint() reads it. */
PIER_API pier_status pier_bytebuf_get_varint(pier_bytebuf *bytebuf, uint64_t *value);

/** Gets `size` bytes, without copying them, as a buffer that the caller releases. On failure
 * `*buf` is NULL. */
PIER_API pier_status pier_bytebuf_take(pier_bytebuf *bytebuf, size_t size, pier_buf **buf);

/** Writes all of its bytes without copying them, which empties it unless the write is refused. */
PIER_API pier_op pier_write_bytebuf(pier_stream *stream, pier_bytebuf *bytebuf, pier_cb *cb,
                                    void *user);

PIER_END_DECLS

#endif
