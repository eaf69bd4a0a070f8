/** @file
 * Growing buffers, for building and parsing messages, and functions that encode integers.
 *
 * A growing buffer is a queue of bytes. The put functions append bytes at the end, and the get
 * functions remove bytes from the front. pier_bytebuf_extend(), pier_bytebuf_printf() and
 * pier_bytebuf_put_frame() count as put functions. An empty buffer holds no memory for bytes.
 *
 * A growing buffer may be used only on the thread of the loop that created it. The buffer may
 * outlive that loop.
 *
 * If a put fails, the put appends nothing, and the buffer stores the error. Every later put,
 * pier_bytebuf_take() and pier_write_bytebuf() then fails with the stored error, until the
 * application calls pier_bytebuf_clear(). A message therefore never has a gap, and the application
 * needs to check only the last call that builds or writes the message.
 *
 * If a get fails, the get removes nothing, and later calls are not affected. The application must
 * therefore check every get. To inspect a message that is not yet complete, use
 * pier_bytebuf_data(). */
#ifndef PIER_BYTEBUF_H
#define PIER_BYTEBUF_H

#include <pier/op.h>

/** Makes the compiler check a function's arguments against its printf() format string. */
#if defined(__clang__)
#define PIER_PRINTF(text, first) __attribute__((format(printf, text, first)))
#elif defined(__GNUC__)
#define PIER_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define PIER_PRINTF(text, first)
#endif

PIER_BEGIN_DECLS

/** The byte order of an encoded integer. */
typedef enum pier_order {
    /** The most significant byte is first, as in most network protocols. */
    PIER_BIG_ENDIAN = 0,
    /** The least significant byte is first. */
    PIER_LITTLE_ENDIAN = 1,
} pier_order;

/** Decodes a fixed-width unsigned integer from memory.
 *
 * Any thread may call this function.
 *
 * @param data  The encoded integer, at any alignment.
 * @param width  The size of the encoded integer, from 1 to 8 bytes.
 * @return The integer, or 0 if `width` is out of range or `data` is NULL. */
PIER_API uint64_t pier_load_uint(const void *data, size_t width, pier_order order);

/** Encodes the lowest `width` bytes of an unsigned integer into memory.
 *
 * Any thread may call this function.
 *
 * @param into  Receives `width` bytes, at any alignment. If it is NULL, nothing is written.
 * @param width  The size of the encoded integer, from 1 to 8 bytes. With any other value, nothing
 *     is written. */
PIER_API void pier_store_uint(void *into, uint64_t value, size_t width, pier_order order);

/** Decodes a variable-length integer (varint) in the format of Protocol Buffers.
 *
 * Each byte holds 7 bits of the integer, and the least significant bits are first. Any thread may
 * call this function.
 *
 * @param data  The bytes to decode. It may be NULL if `size` is 0.
 * @param size  The number of bytes that are available at `data`.
 * @param value  Receives the integer, or 0 if the bytes are incomplete or malformed.
 * @return The number of bytes that the varint occupies, or a negative status.
 * @par Errors
 * - PIER_INVALID: `value` is NULL, or `data` is NULL and `size` is not 0.
 * - PIER_INCOMPLETE: the varint does not end within `size` bytes.
 * - PIER_BAD_FRAME: the varint has more than 64 bits. */
PIER_API int pier_load_varint(const void *data, size_t size, uint64_t *value);

/** A growing buffer: a queue of bytes that allocates memory as needed. */
typedef struct pier_bytebuf pier_bytebuf;

/** The maximum number of bytes that a growing buffer can hold: 1 GiB. */
#define PIER_MAX_BYTEBUF 1073741824

/** Creates an empty growing buffer.
 *
 * @param limit  The maximum number of bytes that the buffer may hold. 0 means PIER_MAX_BYTEBUF.
 * @return The new buffer, which the caller frees with pier_bytebuf_free(), or NULL on failure.
 * @par Errors
 * - NULL: `loop` is NULL, or `limit` is greater than PIER_MAX_BYTEBUF.
 * - NULL: pier could not allocate the buffer. */
PIER_API pier_bytebuf *pier_bytebuf_new(pier_loop *loop, size_t limit);

/** Frees a growing buffer.
 *
 * @param bytebuf  The buffer to free. NULL is ignored. */
PIER_API void pier_bytebuf_free(pier_bytebuf *bytebuf);

/** Removes all bytes from a growing buffer, and clears the stored error of a failed put. */
PIER_API void pier_bytebuf_clear(pier_bytebuf *bytebuf);

/** Returns a pointer to the bytes in a growing buffer, or NULL if the buffer is empty.
 *
 * The caller may modify the bytes in place. The pointer is valid until the next call that appends
 * or removes bytes. */
PIER_API void *pier_bytebuf_data(pier_bytebuf *bytebuf);

/** Returns the number of bytes in a growing buffer. */
PIER_API size_t pier_bytebuf_size(const pier_bytebuf *bytebuf);

/** Appends a copy of `size` bytes to a growing buffer.
 *
 * @param data  The bytes to copy, which may be in the buffer itself. It may be NULL if `size` is 0.
 * @return PIER_OK, or a negative status. The buffer stores the error until pier_bytebuf_clear().
 * @par Errors
 * - PIER_INVALID: `bytebuf` is NULL, or `data` is NULL and `size` is not 0.
 * - PIER_LIMIT: the buffer would exceed the limit that was passed to pier_bytebuf_new().
 * - PIER_NO_MEMORY: pier could not enlarge the buffer.
 * - The stored error of an earlier put, if a put has failed since the last pier_bytebuf_clear(). */
PIER_API pier_status pier_bytebuf_put(pier_bytebuf *bytebuf, const void *data, size_t size);

/** Appends `size` uninitialised bytes to a growing buffer, for the caller to fill.
 *
 * @param space  Receives a pointer to the new bytes, or NULL if the call fails or `size` is 0. The
 *     pointer is valid until the next call that appends or removes bytes.
 * @return PIER_OK, or a negative status. The buffer stores the error until pier_bytebuf_clear().
 * @par Errors
 * - PIER_INVALID: `bytebuf` or `space` is NULL.
 * - PIER_LIMIT: the buffer would exceed the limit that was passed to pier_bytebuf_new().
 * - PIER_NO_MEMORY: pier could not enlarge the buffer.
 * - The stored error of an earlier put, if a put has failed since the last pier_bytebuf_clear(). */
PIER_API pier_status pier_bytebuf_extend(pier_bytebuf *bytebuf, size_t size, void **space);

/** Shortens a growing buffer to its first `size` bytes.
 *
 * Use this function to remove bytes that pier_bytebuf_extend() appended and the caller did not
 * fill. If `size` is not less than the buffer's current size, the call does nothing. */
PIER_API void pier_bytebuf_truncate(pier_bytebuf *bytebuf, size_t size);

/** Appends a fixed-width unsigned integer to a growing buffer.
 *
 * @param width  The size of the encoded integer, from 1 to 8 bytes.
 * @return PIER_OK, or a negative status. The buffer stores the error until pier_bytebuf_clear().
 * @par Errors
 * - PIER_INVALID: `bytebuf` is NULL, `width` is out of range, or `order` is not a pier_order value.
 * - PIER_TOO_LARGE: `value` does not fit in `width` bytes.
 * - PIER_LIMIT: the buffer would exceed the limit that was passed to pier_bytebuf_new().
 * - PIER_NO_MEMORY: pier could not enlarge the buffer.
 * - The stored error of an earlier put, if a put has failed since the last pier_bytebuf_clear(). */
PIER_API pier_status pier_bytebuf_put_uint(pier_bytebuf *bytebuf, uint64_t value, size_t width,
                                           pier_order order);

/** Appends a fixed-width signed integer, in two's complement, to a growing buffer.
 *
 * @param width  The size of the encoded integer, from 1 to 8 bytes.
 * @return PIER_OK, or a negative status. The buffer stores the error until pier_bytebuf_clear().
 * @par Errors
 * - PIER_INVALID: `bytebuf` is NULL, `width` is out of range, or `order` is not a pier_order value.
 * - PIER_TOO_LARGE: `value` is outside the range of a signed integer of `width` bytes.
 * - PIER_LIMIT: the buffer would exceed the limit that was passed to pier_bytebuf_new().
 * - PIER_NO_MEMORY: pier could not enlarge the buffer.
 * - The stored error of an earlier put, if a put has failed since the last pier_bytebuf_clear(). */
PIER_API pier_status pier_bytebuf_put_int(pier_bytebuf *bytebuf, int64_t value, size_t width,
                                          pier_order order);

/** Appends a varint, in the format of Protocol Buffers, to a growing buffer.
 *
 * @return PIER_OK, or a negative status. The buffer stores the error until pier_bytebuf_clear().
 * @par Errors
 * - PIER_INVALID: `bytebuf` is NULL.
 * - PIER_LIMIT: the buffer would exceed the limit that was passed to pier_bytebuf_new().
 * - PIER_NO_MEMORY: pier could not enlarge the buffer.
 * - The stored error of an earlier put, if a put has failed since the last pier_bytebuf_clear(). */
PIER_API pier_status pier_bytebuf_put_varint(pier_bytebuf *bytebuf, uint64_t value);

/** Appends formatted text to a growing buffer, without a terminating NUL byte.
 *
 * @param format  A printf() format string. Neither `format` nor any other argument may point into
 *     the buffer.
 * @return PIER_OK, or a negative status. The buffer stores the error until pier_bytebuf_clear().
 * @par Errors
 * - PIER_INVALID: `bytebuf` or `format` is NULL, or the C library could not format the text.
 * - PIER_LIMIT: the buffer would exceed the limit that was passed to pier_bytebuf_new().
 * - PIER_NO_MEMORY: pier could not enlarge the buffer.
 * - The stored error of an earlier put, if a put has failed since the last pier_bytebuf_clear(). */
PIER_API pier_status pier_bytebuf_printf(pier_bytebuf *bytebuf, const char *format, ...)
    PIER_PRINTF(2, 3);

/** Removes `size` bytes from the front of a growing buffer, and copies them to the caller.
 *
 * @param into  Receives the bytes. If it is NULL, the bytes are discarded.
 * @return PIER_OK, or a negative status. A failed call removes nothing.
 * @par Errors
 * - PIER_INVALID: `bytebuf` is NULL.
 * - PIER_INCOMPLETE: the buffer holds fewer than `size` bytes. */
PIER_API pier_status pier_bytebuf_get(pier_bytebuf *bytebuf, void *into, size_t size);

/** Removes a fixed-width unsigned integer from the front of a growing buffer.
 *
 * @param width  The size of the encoded integer, from 1 to 8 bytes.
 * @param value  Receives the integer.
 * @return PIER_OK, or a negative status. A failed call removes nothing.
 * @par Errors
 * - PIER_INVALID: `bytebuf` or `value` is NULL, `width` is out of range, or `order` is not a
 *   pier_order value.
 * - PIER_INCOMPLETE: the buffer holds fewer than `width` bytes. */
PIER_API pier_status pier_bytebuf_get_uint(pier_bytebuf *bytebuf, size_t width, pier_order order,
                                           uint64_t *value);

/** Removes a fixed-width signed integer, in two's complement, from the front of a growing buffer.
 *
 * @param width  The size of the encoded integer, from 1 to 8 bytes.
 * @param value  Receives the integer.
 * @return PIER_OK, or a negative status. A failed call removes nothing.
 * @par Errors
 * - PIER_INVALID: `bytebuf` or `value` is NULL, `width` is out of range, or `order` is not a
 *   pier_order value.
 * - PIER_INCOMPLETE: the buffer holds fewer than `width` bytes. */
PIER_API pier_status pier_bytebuf_get_int(pier_bytebuf *bytebuf, size_t width, pier_order order,
                                          int64_t *value);

/** Removes a varint, in the format of pier_load_varint(), from the front of a growing buffer.
 *
 * @param value  Receives the integer.
 * @return PIER_OK, or a negative status. A failed call removes nothing.
 * @par Errors
 * - PIER_INVALID: `bytebuf` or `value` is NULL.
 * - PIER_INCOMPLETE: the buffer does not hold a complete varint.
 * - PIER_BAD_FRAME: the varint has more than 64 bits. */
PIER_API pier_status pier_bytebuf_get_varint(pier_bytebuf *bytebuf, uint64_t *value);

/** Removes `size` bytes from the front of a growing buffer as a pier_buf, without copying them.
 *
 * @param buf  Receives a buffer that holds the bytes, or NULL on failure. The caller releases the
 *     buffer with pier_buf_release().
 * @return PIER_OK, or a negative status. A failed call removes nothing.
 * @par Errors
 * - PIER_INVALID: `bytebuf` or `buf` is NULL.
 * - PIER_INCOMPLETE: the growing buffer holds fewer than `size` bytes.
 * - PIER_NO_MEMORY: pier could not allocate the pier_buf.
 * - The stored error of an earlier put, if a put has failed since the last pier_bytebuf_clear(). */
PIER_API pier_status pier_bytebuf_take(pier_bytebuf *bytebuf, size_t size, pier_buf **buf);

/** Writes all the bytes of a growing buffer to a stream, without copying them.
 *
 * The write follows the same rules as pier_write().
 *
 * @param bytebuf  The bytes to write. If the write starts, the buffer is empty when this function
 *     returns, and the caller may reuse or free the buffer immediately. If the write is refused,
 *     the buffer is unchanged.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `stream` is the stream. `bytes` is the number of bytes that the OS accepted, also after a
 * failure.
 * @par Errors
 * - PIER_INVALID (returned): `bytebuf` is NULL.
 * - The stored error of an earlier put (returned), if a put has failed since the last
 *   pier_bytebuf_clear().
 * - PIER_QUEUE_FULL (returned): the write would exceed the stream's cap, or the stream already has
 *   PIER_MAX_QUEUED_WRITES queued writes. See pier_stream_set_cap().
 * - PIER_CLOSED (returned): pier_shutdown() has been called on the stream.
 * - Any error of pier_write().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_write_bytebuf(pier_stream *stream, pier_bytebuf *bytebuf, pier_cb *cb,
                                    void *user);

PIER_END_DECLS

#endif
