/** @file
 * Frames: cutting a stream of bytes into messages, and writing such messages.
 *
 * Each read names its own framing, so a protocol may follow a line with a count of bytes, or go
 * back to pier_recv(): what was received beyond a frame is kept for the next read of any kind,
 * with any descriptors that came with it. The frames and the errors are the same however the
 * bytes are cut on their way. */
#ifndef PIER_FRAME_H
#define PIER_FRAME_H

#include <pier/bytebuf.h>

PIER_BEGIN_DECLS

/** Kinds of pier_framing. */
enum {
    PIER_FRAME_FIXED = 1,     /**< `length` bytes. */
    PIER_FRAME_LINE = 2,      /**< Up to LF or CRLF. */
    PIER_FRAME_DELIMITED = 3, /**< Up to `delimiter`. */
    PIER_FRAME_LENGTH = 4,    /**< With a field that gives its length. */
    PIER_FRAME_VARINT = 5,    /**< After its length as a protobuf varint32. */
    PIER_FRAME_CUSTOM = 6,    /**< As `decode` says. It cannot be written. */
};

/** Flags of pier_framing. */
enum {
    /** A frame over the limit is reported and then skipped, and the next read begins after it.
     * Default: it stays, so the same read fails again. */
    PIER_FRAME_DISCARD = 1 << 0,
    /** A read leaves the line ending, the delimiter or the header on the frame. */
    PIER_FRAME_KEEP_MARKS = 1 << 1,
    /** A last frame without its line ending or delimiter is PIER_TRUNCATED. Default: a frame. */
    PIER_FRAME_NEED_END = 1 << 2,
    /** A write ends a line with CRLF. Default: LF. */
    PIER_FRAME_CRLF = 1 << 3,
};

#define PIER_DEFAULT_FRAME_LIMIT 16777216 /**< 16 MiB. */
#define PIER_MAX_FRAME 1073741824         /**< The highest limit: 1 GiB. */
#define PIER_MAX_FRAME_HEAD 65536 /**< The most that a frame has ahead of or behind its bytes. */
#define PIER_MAX_DELIMITER 256    /**< The longest delimiter. */

/** What a pier_decode_fn is shown of one frame, and its answer. Later releases append fields. */
typedef struct pier_scan {
    const uint8_t *data; /**< The bytes from the frame's start, perhaps beyond its end. */
    size_t size;         /**< How many: at least 1, and no fewer than last time. */
    bool ended;          /**< The stream has ended, and these are all. */
    /** The decoder's own, kept from call to call and zero for a new frame. Note here how far it
     * has looked, and its time will be linear. */
    uint64_t state[4];

    uint64_t length; /**< The answer: the frame's bytes in the stream, which may be over `size`. */
    uint32_t head;   /**< How many of them are dropped from its front. */
    uint32_t tail;   /**< And from its end. */
} pier_scan;

/** Finds where a frame ends. It returns PIER_OK as soon as it can give the `length`, which is at
 * least 1; or PIER_INCOMPLETE to see more; or a failure for the read, such as PIER_BAD_FRAME. It is
 * no callback: it may run inside the call that starts a read, and may call only what is marked "any
 * thread". If it cannot tell from the limit and PIER_MAX_FRAME_HEAD more, that is PIER_TOO_LARGE,
 * which it may also say itself. Such a frame cannot be skipped without a `length`, so with
 * PIER_FRAME_DISCARD it is PIER_BAD_FRAME. */
typedef pier_status pier_decode_fn(void *context, pier_scan *scan);

/** How frames are marked. Every call copies it, with its delimiter. See PIER_FRAMING.
 *
 * With PIER_FRAME_LENGTH a frame has `offset` + `width` + the field's value + `adjustment` bytes in
 * the stream, and a read gives all but the first `strip` of them: by default, those behind the
 * field. */
typedef struct pier_framing {
    uint32_t size;  /**< sizeof(pier_framing). */
    uint32_t kind;  /**< A PIER_FRAME_ kind. It has no default. */
    uint32_t flags; /**< PIER_FRAME_ flags. */
    /** The most bytes of a frame, not counting its marks, even if they are kept. Default:
     * PIER_DEFAULT_FRAME_LIMIT. */
    uint32_t limit;
    uint32_t length;    /**< Fixed: the size, which may be 0. */
    uint32_t offset;    /**< Length: bytes ahead of the field. */
    uint32_t width;     /**< Length: the field's bytes, from 1 to 8. Default: 4. */
    uint32_t order;     /**< Length: a pier_order. Default: PIER_BIG_ENDIAN. */
    int32_t adjustment; /**< Length: such as -4, for a field of 4 bytes that counts itself. */
    uint32_t strip;     /**< Length: bytes to drop from the front. Default: `offset` + `width`. */
    const void *delimiter;  /**< Delimited: its bytes. */
    size_t delimiter_size;  /**< Delimited: how many. Default: those up to a zero byte. */
    pier_decode_fn *decode; /**< Custom: the decoder. */
    void *context;          /**< Custom: passed to it. */
} pier_framing;

/** Makes a framing as PIER_OPTS does: `PIER_FRAMING(PIER_FRAME_LINE, .limit = 512)`. */
#define PIER_FRAMING(...) PIER_OPTS(pier_framing, .kind = __VA_ARGS__)

/** Reads one frame, in order with the stream's other reads. On success fills `buf`, `data` and
 * `bytes` as pier_recv() does. A frame that arrived in one piece is a slice of that piece. One that
 * has arrived already may be delivered in the same turn, so the replies to a run of frames leave
 * together.
 *
 * A read that fails or is cancelled takes nothing from the stream, but for PIER_FRAME_DISCARD.
 * PIER_TOO_LARGE: as soon as the frame is known to be over the limit. PIER_BAD_FRAME: a length
 * below its own header or `strip`, or a varint beyond 32 bits. PIER_TRUNCATED: the stream ended
 * inside a frame; between frames it is PIER_END. */
PIER_API pier_op pier_read_frame(pier_stream *stream, const pier_framing *framing, pier_cb *cb,
                                 void *user);

/** Writes `data`, which is borrowed until the callback, as one frame. A length field goes after its
 * first `offset` bytes. The result's `bytes` counts what the framing adds.
 *
 * What would not be read as one frame is refused, and the stream is unharmed.
 * PIER_TOO_LARGE: over the limit, or too much for the field. PIER_BAD_FRAME: not the fixed size,
 * too short for its header, holding its own delimiter, or ending in CR ahead of a bare LF. */
PIER_API pier_op pier_write_frame(pier_stream *stream, const pier_framing *framing,
                                  const void *data, size_t size, pier_cb *cb, void *user);

/** The same with a copy of `data`, as pier_write_copy(). */
PIER_API pier_op pier_write_frame_copy(pier_stream *stream, const pier_framing *framing,
                                       const void *data, size_t size, pier_cb *cb, void *user);

/** The same with a buffer, as pier_write_buf(). */
PIER_API pier_op pier_write_frame_buf(pier_stream *stream, const pier_framing *framing,
                                      pier_buf *buf, pier_cb *cb, void *user);

/** Adds to `bytebuf` what pier_write_frame() would write. `data` may not point into it. */
PIER_API pier_status pier_bytebuf_put_frame(pier_bytebuf *bytebuf, const pier_framing *framing,
                                            const void *data, size_t size);

/** Cuts frames from bytes that come from anywhere, exactly as a stream would. It belongs to its
 * loop's thread, and may outlive the loop, which need never run. */
typedef struct pier_decoder pier_decoder;

/** Makes a decoder, which the caller frees. Returns NULL without memory. */
PIER_API pier_decoder *pier_decoder_new(pier_loop *loop);

/** Frees it, with the bytes that it holds. NULL is ignored. */
PIER_API void pier_decoder_free(pier_decoder *decoder);

/** Adds the bytes of `buf`, and takes a reference of its own. Bytes that are still waiting are
 * copied, so feed when pier_decoder_next() asks for it. PIER_CLOSED: after pier_decoder_end(). */
PIER_API pier_status pier_decoder_feed(pier_decoder *decoder, pier_buf *buf);

/** Says that nothing more will be fed. */
PIER_API void pier_decoder_end(pier_decoder *decoder);

/** Gets the next frame, which the caller releases; or with no `framing`, the next bytes as they
 * are. On failure `*frame` is NULL: PIER_INCOMPLETE, to be fed, or as pier_read_frame(). */
PIER_API pier_status pier_decoder_next(pier_decoder *decoder, const pier_framing *framing,
                                       pier_buf **frame);

PIER_END_DECLS

#endif
