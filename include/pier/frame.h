/** @file
 * Frames: splitting a byte stream into messages, and writing such messages.
 *
 * Each read specifies its own framing. A protocol can therefore read a line and then a fixed number
 * of bytes, or go back to pier_recv(). Bytes that were received beyond the end of a frame are kept
 * for the next read of any kind, together with any file descriptors that arrived with them.
 *
 * The frames and the errors do not depend on how the bytes were split in transit. */
#ifndef PIER_FRAME_H
#define PIER_FRAME_H

#include <pier/bytebuf.h>

PIER_BEGIN_DECLS

/** The kinds of framing, for pier_framing.kind. */
enum {
    PIER_FRAME_FIXED = 1,     /**< A frame has exactly `length` bytes. */
    PIER_FRAME_LINE = 2,      /**< A frame ends with LF or CRLF. */
    PIER_FRAME_DELIMITED = 3, /**< A frame ends with `delimiter`. */
    PIER_FRAME_LENGTH = 4,    /**< A frame has a header with a length field. */
    PIER_FRAME_VARINT = 5,    /**< A frame begins with its length, as a protobuf varint32. */
    PIER_FRAME_CUSTOM = 6,    /**< `decode` finds the end of a frame. Only reads support it. */
};

/** The flags of pier_framing. */
enum {
    /** If a frame is over the limit, the read fails and the frame is skipped, so the next read
     * begins after that frame. By default, the frame stays in the input, so the same read fails
     * again. */
    PIER_FRAME_DISCARD = 1 << 0,
    /** A read delivers the frame with its marks: the line ending, the delimiter or the header. By
     * default, the marks are removed. */
    PIER_FRAME_KEEP_MARKS = 1 << 1,
    /** If the stream ends and the last frame lacks its line ending or delimiter, the read fails
     * with PIER_TRUNCATED. By default, the remaining bytes are delivered as a frame. */
    PIER_FRAME_NEED_END = 1 << 2,
    /** A write ends a line with CRLF. By default, it ends a line with LF. */
    PIER_FRAME_CRLF = 1 << 3,
};

/** The default value of pier_framing.limit, in bytes: 16 MiB. */
#define PIER_DEFAULT_FRAME_LIMIT 16777216
/** The maximum value of pier_framing.limit, in bytes: 1 GiB. */
#define PIER_MAX_FRAME 1073741824
/** The maximum size of a frame's header, and also of its trailer, in bytes. */
#define PIER_MAX_FRAME_HEAD 65536
/** The maximum size of a delimiter, in bytes. */
#define PIER_MAX_DELIMITER 256

/** The input and the output of a pier_decode_fn, for one frame. Later releases may append
 * fields. */
typedef struct pier_scan {
    /** Input: the bytes from the start of the frame. They may extend beyond the end of the
     * frame. */
    const uint8_t *data;
    /** Input: the number of bytes in `data`. It is at least 1, and never less than in the previous
     * call for the same frame. */
    size_t size;
    bool ended; /**< Input: the stream has ended, and no bytes follow `data`. */
    /** The decode function's own state. It is zero for a new frame, and is kept between the calls
     * for that frame. A function that records here how far it has searched can run in linear
     * time. */
    uint64_t state[4];

    /** Output: the number of bytes that the frame occupies in the stream, including `head` and
     * `tail`. It may be greater than `size`. */
    uint64_t length;
    uint32_t head; /**< Output: the number of header bytes to remove from the frame's start. */
    uint32_t tail; /**< Output: the number of trailer bytes to remove from the frame's end. */
} pier_scan;

/** A function that finds the end of a frame, for PIER_FRAME_CUSTOM.
 *
 * This function is not an operation's callback: it may run inside the call that starts a read. It
 * may call only those pier functions that any thread may call.
 *
 * The function sees at most `limit` + PIER_MAX_FRAME_HEAD bytes. If it cannot find the length from
 * that many bytes, the read fails with PIER_TOO_LARGE. The function may also return PIER_TOO_LARGE
 * itself. A frame that is too large can be skipped only if the function has set `length`. With
 * PIER_FRAME_DISCARD and no `length`, the read therefore fails with PIER_BAD_FRAME instead.
 *
 * @param context  The `context` field of the framing.
 * @return One of these statuses:
 * - PIER_OK: the function has set `length`, which must be at least 1. It should return PIER_OK as
 *   soon as it knows the length.
 * - PIER_INCOMPLETE: the function needs more bytes.
 * - Any other negative status, such as PIER_BAD_FRAME: the read fails with that status. */
typedef pier_status pier_decode_fn(void *context, pier_scan *scan);

/** Describes how the frames in a byte stream are marked. See PIER_FRAMING.
 *
 * Every function that has a framing as an argument copies the struct and its delimiter.
 *
 * With PIER_FRAME_LENGTH, the number of bytes that a frame occupies in the stream is the sum of
 * `offset`, `width`, the value of the length field and `adjustment`. A read delivers all of those
 * bytes except the first `strip`. By default, a read delivers the bytes after the length field.
 *
 * @par Errors
 * Every function that has a framing as an argument returns these statuses if the framing is not
 * valid:
 * - PIER_INVALID: `size` is not valid, or `kind` is 0.
 * - PIER_INVALID: a field that the kind uses is not valid: `delimiter` is NULL or empty, `width` is
 *   above 8, `order` is not a pier_order, or `decode` is NULL.
 * - PIER_LIMIT: `limit` is above PIER_MAX_FRAME, or the delimiter is longer than
 *   PIER_MAX_DELIMITER.
 * - PIER_LIMIT: `strip`, or the sum of `offset` and `width`, is above PIER_MAX_FRAME_HEAD.
 * - PIER_UNSUPPORTED: the framing has an unknown kind, flag or field. */
typedef struct pier_framing {
    uint32_t size;  /**< Must be sizeof(pier_framing). */
    uint32_t kind;  /**< One of the PIER_FRAME_ kinds. There is no default. */
    uint32_t flags; /**< A combination of PIER_FRAME_ flags. */
    /** The maximum size of a frame, in bytes. The line ending, delimiter or header does not count,
     * even with PIER_FRAME_KEEP_MARKS. The default is PIER_DEFAULT_FRAME_LIMIT. */
    uint32_t limit;
    uint32_t length; /**< For PIER_FRAME_FIXED: the size of a frame in bytes, which may be 0. */
    uint32_t offset; /**< For PIER_FRAME_LENGTH: the number of bytes before the length field. */
    /** For PIER_FRAME_LENGTH: the size of the length field in bytes, from 1 to 8. The default
     * is 4. */
    uint32_t width;
    /** For PIER_FRAME_LENGTH: the byte order of the length field, as a pier_order. The default is
     * PIER_BIG_ENDIAN. */
    uint32_t order;
    /** For PIER_FRAME_LENGTH: the number to add to the value of the length field, to get the number
     * of bytes after the field. For example, use -4 for a 4-byte field that counts itself. */
    int32_t adjustment;
    /** For PIER_FRAME_LENGTH: the number of bytes that a read removes from the start of a frame.
     * The default is the sum of `offset` and `width`. To remove no bytes, use
     * PIER_FRAME_KEEP_MARKS. */
    uint32_t strip;
    const void *delimiter; /**< For PIER_FRAME_DELIMITED: the bytes that end a frame. */
    /** For PIER_FRAME_DELIMITED: the size of `delimiter`, in bytes. By default, `delimiter` is a
     * zero-terminated string. */
    size_t delimiter_size;
    pier_decode_fn *decode; /**< For PIER_FRAME_CUSTOM: the function that finds a frame's end. */
    void *context;          /**< For PIER_FRAME_CUSTOM: the first argument of `decode`. */
} pier_framing;

/** Creates a pier_framing and evaluates to a pointer to it, as PIER_OPTS does. The first argument
 * is the kind, as in `PIER_FRAMING(PIER_FRAME_LINE, .limit = 512)`. */
#define PIER_FRAMING(...) PIER_OPTS(pier_framing, .kind = __VA_ARGS__)

/** Reads one frame from a stream.
 *
 * The read is queued in order with the stream's other reads. If the frame has already arrived, the
 * callback may run in the same turn. If the application replies to each of several such frames, the
 * replies are then sent together.
 *
 * A read that fails or is cancelled consumes no bytes, except that PIER_FRAME_DISCARD skips a frame
 * that is too large.
 *
 * @param framing  The framing, which is copied. It must not be NULL.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `stream` is the stream. On success, `data` and `bytes` describe the frame, and `buf` is the
 * buffer that holds it. To keep the buffer after the callback, call pier_buf_retain(). If the frame
 * arrived in one piece, `buf` is a slice of the receive buffer and not a copy.
 * @par Errors
 * - PIER_INVALID, PIER_LIMIT, PIER_UNSUPPORTED (returned): `framing` is NULL or is not valid.
 *   pier_framing lists the cases.
 * - PIER_END: the stream ended between two frames.
 * - PIER_TRUNCATED: the stream ended inside a frame. For a line or a delimited frame, see
 *   PIER_FRAME_NEED_END.
 * - PIER_TOO_LARGE: the frame is over the limit, or the `head` or `tail` from `decode` is above
 *   PIER_MAX_FRAME_HEAD. The read fails as soon as this is known.
 * - PIER_BAD_FRAME: the frame's length is less than its own header, or than the bytes to be removed
 *   from it.
 * - PIER_BAD_FRAME: a varint has more than 32 bits.
 * - PIER_BAD_FRAME: PIER_FRAME_DISCARD cannot skip a custom frame, because its length is unknown.
 * - PIER_INVALID: `decode` returned a positive value, or returned PIER_OK with a `length` of 0.
 * - Any failure that `decode` returns.
 * - Any error of pier_recv(), such as PIER_RESET, PIER_NO_RESPONSE or PIER_UNREACHABLE for a
 *   connection that has failed.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_read_frame(pier_stream *stream, const pier_framing *framing, pier_cb *cb,
                                 void *user);

/** Writes bytes to a stream as one frame, and adds the line ending, delimiter or length.
 *
 * With PIER_FRAME_LENGTH, the length field is inserted after the first `offset` bytes of `data`.
 *
 * If a reader with the same framing would not read the bytes back as one frame, the call is
 * refused, and the stream stays usable.
 *
 * @param framing  The framing, which is copied. It must not be NULL.
 * @param data  The contents of the frame. They are borrowed: the memory must stay valid until the
 *     callback runs. `data` may be NULL if `size` is 0.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `stream` is the stream. `bytes` is the number of bytes written, including the bytes that the
 * framing adds.
 * @par Errors
 * - PIER_INVALID (returned): `data` is NULL and `size` is not 0, or the kind is PIER_FRAME_CUSTOM.
 * - PIER_INVALID, PIER_LIMIT, PIER_UNSUPPORTED (returned): `framing` is NULL or is not valid.
 *   pier_framing lists the cases.
 * - PIER_TOO_LARGE (returned): the frame is over the limit, or its length does not fit in the
 *   length field.
 * - PIER_BAD_FRAME (returned): `size` differs from the fixed length, or is too small for the
 *   `offset`, `strip` or `adjustment`.
 * - PIER_BAD_FRAME (returned): a reader would find the delimiter or line ending before the end of
 *   `data`.
 * - PIER_BAD_FRAME (returned): a line ends with CR, and PIER_FRAME_CRLF is not set.
 * - PIER_QUEUE_FULL (returned): the write would exceed the stream's cap, or the stream already has
 *   PIER_MAX_QUEUED_WRITES queued writes. See pier_stream_set_cap().
 * - PIER_CLOSED (returned): pier_shutdown() has been called on the stream.
 * - Any error of pier_write(), such as PIER_RESET or PIER_ABORTED.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_write_frame(pier_stream *stream, const pier_framing *framing,
                                  const void *data, size_t size, pier_cb *cb, void *user);

/** Writes a copy of `data` to a stream as one frame, as pier_write_frame() does.
 *
 * @param data  The contents of the frame. The caller may reuse the memory as soon as this function
 *     returns. `data` may be NULL if `size` is 0.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `stream` is the stream. `bytes` is the number of bytes written, including the bytes that the
 * framing adds.
 * @par Errors
 * - PIER_NO_MEMORY (returned): the copy could not be allocated.
 * - PIER_TOO_LARGE, PIER_BAD_FRAME (returned): the bytes would not be read back as one frame.
 * - Any error of pier_write_frame().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_write_frame_copy(pier_stream *stream, const pier_framing *framing,
                                       const void *data, size_t size, pier_cb *cb, void *user);

/** Writes a buffer to a stream as one frame, as pier_write_frame() does.
 *
 * @param buf  The contents of the frame. The write keeps its own reference if it needs one, so the
 *     caller may release the buffer as soon as this function returns.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `stream` is the stream. `bytes` is the number of bytes written, including the bytes that the
 * framing adds.
 * @par Errors
 * - PIER_INVALID (returned): `buf` is NULL.
 * - PIER_TOO_LARGE, PIER_BAD_FRAME (returned): the bytes would not be read back as one frame.
 * - Any error of pier_write_frame().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_write_frame_buf(pier_stream *stream, const pier_framing *framing,
                                      pier_buf *buf, pier_cb *cb, void *user);

/** Appends one frame to a pier_bytebuf, encoded as pier_write_frame() would write it.
 *
 * As with every put, `bytebuf` stores a failure: later puts fail with the same status until
 * pier_bytebuf_clear() is called.
 *
 * @param data  The contents of the frame, which are copied. `data` must not point into `bytebuf`.
 *     It may be NULL if `size` is 0.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `bytebuf` is NULL, or `data` is NULL and `size` is not 0, or the kind is
 *   PIER_FRAME_CUSTOM.
 * - PIER_INVALID, PIER_LIMIT, PIER_UNSUPPORTED: `framing` is NULL or is not valid. pier_framing
 *   lists the cases.
 * - PIER_TOO_LARGE: the frame is over the framing's limit, or its length does not fit in the length
 *   field.
 * - PIER_BAD_FRAME: the bytes would not be read back as one frame. pier_write_frame() lists the
 *   cases.
 * - PIER_LIMIT: `bytebuf` would grow beyond its own limit.
 * - PIER_NO_MEMORY: there is not enough memory for `bytebuf` to grow.
 * - The stored error of an earlier put, if a put has failed since the last pier_bytebuf_clear(). */
PIER_API pier_status pier_bytebuf_put_frame(pier_bytebuf *bytebuf, const pier_framing *framing,
                                            const void *data, size_t size);

/** Splits bytes from any source into frames, exactly as pier_read_frame() does for a stream.
 *
 * Only the thread of the decoder's loop may use the decoder. The loop does not have to run, and the
 * decoder may outlive the loop. */
typedef struct pier_decoder pier_decoder;

/** Creates a decoder.
 *
 * @return The new decoder, which the caller frees with pier_decoder_free(), or NULL on failure.
 * @par Errors
 * - NULL: `loop` is NULL.
 * - NULL: pier could not allocate the decoder. */
PIER_API pier_decoder *pier_decoder_new(pier_loop *loop);

/** Frees a decoder and the input that it still holds.
 *
 * @param decoder  The decoder to free. NULL is ignored. */
PIER_API void pier_decoder_free(pier_decoder *decoder);

/** Appends the bytes of a buffer to the input of a decoder.
 *
 * If the decoder still holds earlier input, this call may copy those bytes. To avoid needless
 * copies, feed the decoder only after pier_decoder_next() has returned PIER_INCOMPLETE.
 *
 * @param buf  The decoder keeps its own reference, so the caller may release the buffer as soon as
 *     this function returns.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `decoder` or `buf` is NULL.
 * - PIER_CLOSED: pier_decoder_end() has been called.
 * - PIER_NO_MEMORY: there is not enough memory. The bytes were not added. */
PIER_API pier_status pier_decoder_feed(pier_decoder *decoder, pier_buf *buf);

/** Tells a decoder that its input has ended.
 *
 * @param decoder  The decoder. NULL is ignored. */
PIER_API void pier_decoder_end(pier_decoder *decoder);

/** Removes the next frame from the input of a decoder.
 *
 * @param framing  The framing, which is copied. If it is NULL, `frame` receives the next bytes of
 *     the input, without any framing.
 * @param frame  Receives the frame, or NULL on failure. The caller must release the frame with
 *     pier_buf_release().
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INCOMPLETE: the decoder needs more input. Call pier_decoder_feed() or pier_decoder_end().
 * - PIER_END: the input has ended, and no bytes remain.
 * - PIER_TRUNCATED: the input ended inside a frame.
 * - PIER_TOO_LARGE: the frame is over the limit.
 * - PIER_BAD_FRAME: the input breaks the rules of the framing. pier_read_frame() lists the cases.
 * - PIER_INVALID: `decoder` or `frame` is NULL.
 * - PIER_INVALID: `decode` returned a positive value, or returned PIER_OK with a `length` of 0.
 * - PIER_INVALID, PIER_LIMIT, PIER_UNSUPPORTED: `framing` is not valid. pier_framing lists the
 *   cases.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - Any failure that `decode` returns. */
PIER_API pier_status pier_decoder_next(pier_decoder *decoder, const pier_framing *framing,
                                       pier_buf **frame);

PIER_END_DECLS

#endif
