/* pier_bytebuf: a growable byte buffer, with functions that put and get integers. */
#include "buf/bytebuf.h"

#include "buf/integers.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

pier_bytebuf *pier__bytebuf_new(pier__buffers *buffers, size_t limit)
{
    pier_bytebuf *bytebuf =
        limit <= PIER_MAX_BYTEBUF ? pier__pooled_alloc_for_user(buffers, sizeof *bytebuf) : NULL;
    if (bytebuf)
        *bytebuf = (pier_bytebuf){buffers, .limit = limit ? limit : PIER_MAX_BYTEBUF};
    return bytebuf;
}

void pier_bytebuf_free(pier_bytebuf *bytebuf)
{
    pier_bytebuf_clear(bytebuf);
    pier__pooled_free(bytebuf);
}

void pier_bytebuf_clear(pier_bytebuf *bytebuf)
{
    if (bytebuf) {
        pier__span_clear(&bytebuf->bytes);
        bytebuf->failure = PIER_OK;
    }
}

void *pier_bytebuf_data(pier_bytebuf *bytebuf)
{
    return bytebuf ? bytebuf->bytes.data : NULL;
}

size_t pier_bytebuf_size(const pier_bytebuf *bytebuf)
{
    return bytebuf ? bytebuf->bytes.size : 0;
}

void pier_bytebuf_truncate(pier_bytebuf *bytebuf, size_t size)
{
    if (bytebuf && size == 0)
        pier__span_clear(&bytebuf->bytes);
    else if (size < pier_bytebuf_size(bytebuf))
        bytebuf->bytes.size = size;
}

static pier_status failure_of(const pier_bytebuf *bytebuf)
{
    return bytebuf ? bytebuf->failure : PIER_INVALID;
}

pier_status pier__bytebuf_fail(pier_bytebuf *bytebuf, pier_status status)
{
    if (failure_of(bytebuf) == PIER_OK)
        bytebuf->failure = status;
    return failure_of(bytebuf);
}

bool pier__bytebuf_reserve(pier_bytebuf *bytebuf, size_t size)
{
    if (!pier__span_extend(bytebuf->buffers, &bytebuf->bytes, size, bytebuf->limit))
        return false;
    bytebuf->bytes.size -= size;
    return true;
}

pier_status pier_bytebuf_extend(pier_bytebuf *bytebuf, size_t size, void **space)
{
    if (!space)
        return pier__bytebuf_fail(bytebuf, PIER_INVALID);
    *space = NULL;
    if (failure_of(bytebuf) != PIER_OK || size == 0)
        return failure_of(bytebuf);
    if (size > bytebuf->limit - bytebuf->bytes.size)
        return pier__bytebuf_fail(bytebuf, PIER_LIMIT);
    *space = pier__span_extend(bytebuf->buffers, &bytebuf->bytes, size, bytebuf->limit);
    return *space ? PIER_OK : pier__bytebuf_fail(bytebuf, PIER_NO_MEMORY);
}

pier_status pier_bytebuf_put(pier_bytebuf *bytebuf, const void *data, size_t size)
{
    if (!bytebuf || (size && !data))
        return pier__bytebuf_fail(bytebuf, PIER_INVALID);
    /* `data` may point into the byte buffer itself. Growing must not free that memory before the
     * copy. */
    bool is_own = (uintptr_t)data - (uintptr_t)bytebuf->bytes.data < bytebuf->bytes.size;
    pier_buf *held = is_own ? pier_buf_retain(bytebuf->bytes.buf) : NULL;
    void *space;
    pier_status status = pier_bytebuf_extend(bytebuf, size, &space);
    if (space && size)
        memcpy(space, data, size);
    pier_buf_release(held);
    return status;
}

pier_status pier_bytebuf_put_uint(pier_bytebuf *bytebuf, uint64_t value, size_t width,
                                  pier_order order)
{
    if (!pier__is_integer_layout(width, order))
        return pier__bytebuf_fail(bytebuf, PIER_INVALID);
    if (!pier__fits_width(value, width))
        return pier__bytebuf_fail(bytebuf, PIER_TOO_LARGE);
    void *space;
    pier_status status = pier_bytebuf_extend(bytebuf, width, &space);
    pier_store_uint(space, value, width, order);
    return status;
}

static uint64_t sign_bit(size_t width)
{
    return UINT64_C(1) << (8 * width - 1);
}

pier_status pier_bytebuf_put_int(pier_bytebuf *bytebuf, int64_t value, size_t width,
                                 pier_order order)
{
    if (!pier__is_integer_layout(width, order))
        return pier__bytebuf_fail(bytebuf, PIER_INVALID);
    /* This converts `value` to two's complement in `width` bytes. If `value` does not fit, a bit
     * above the sign bit remains set, and pier_bytebuf_put_uint() fails. */
    uint64_t bits = ((uint64_t)value + sign_bit(width)) ^ sign_bit(width);
    return pier_bytebuf_put_uint(bytebuf, bits, width, order);
}

pier_status pier_bytebuf_put_varint(pier_bytebuf *bytebuf, uint64_t value)
{
    uint8_t bytes[PIER__MAX_VARINT];
    return pier_bytebuf_put(bytebuf, bytes, pier__varint_store(bytes, value));
}

pier_status pier_bytebuf_printf(pier_bytebuf *bytebuf, const char *format, ...)
{
    if (!bytebuf || !format)
        return pier__bytebuf_fail(bytebuf, PIER_INVALID);
    char short_text[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(short_text, sizeof short_text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return pier__bytebuf_fail(bytebuf, PIER_INVALID);
    size_t size = (size_t)length;
    if (size < sizeof short_text)
        return pier_bytebuf_put(bytebuf, short_text, size);

    /* vsnprintf() needs space for a terminator, which is removed afterwards. So the terminator must
     * not count towards the limit. */
    void *space;
    bytebuf->limit++;
    pier_status status = pier_bytebuf_extend(bytebuf, size + 1, &space);
    bytebuf->limit--;
    if (status != PIER_OK)
        return status;
    va_start(arguments, format);
    vsnprintf(space, size + 1, format, arguments);
    va_end(arguments);
    bytebuf->bytes.size--;
    return PIER_OK;
}

pier_status pier_bytebuf_get(pier_bytebuf *bytebuf, void *into, size_t size)
{
    if (!bytebuf)
        return PIER_INVALID;
    if (size > bytebuf->bytes.size)
        return PIER_INCOMPLETE;
    if (into && size)
        memcpy(into, bytebuf->bytes.data, size);
    pier__span_skip(&bytebuf->bytes, size);
    pier__span_fit(bytebuf->buffers, &bytebuf->bytes);
    return PIER_OK;
}

pier_status pier_bytebuf_get_uint(pier_bytebuf *bytebuf, size_t width, pier_order order,
                                  uint64_t *value)
{
    if (!value || !pier__is_integer_layout(width, order))
        return PIER_INVALID;
    uint8_t bytes[PIER__MAX_WIDTH] = {0};
    pier_status status = pier_bytebuf_get(bytebuf, bytes, width);
    *value = pier_load_uint(bytes, width, order);
    return status;
}

pier_status pier_bytebuf_get_int(pier_bytebuf *bytebuf, size_t width, pier_order order,
                                 int64_t *value)
{
    if (!value || !pier__is_integer_layout(width, order))
        return PIER_INVALID;
    uint64_t bits;
    pier_status status = pier_bytebuf_get_uint(bytebuf, width, order, &bits);
    *value = (int64_t)((bits ^ sign_bit(width)) - sign_bit(width));
    return status;
}

pier_status pier_bytebuf_get_varint(pier_bytebuf *bytebuf, uint64_t *value)
{
    int size =
        bytebuf ? pier_load_varint(bytebuf->bytes.data, bytebuf->bytes.size, value) : PIER_INVALID;
    return size < 0 ? size : pier_bytebuf_get(bytebuf, NULL, (size_t)size);
}

pier_status pier__bytebuf_slice(pier_bytebuf *bytebuf, size_t size, pier_buf **buf)
{
    *buf = NULL;
    if (failure_of(bytebuf) != PIER_OK)
        return failure_of(bytebuf);
    if (size > bytebuf->bytes.size)
        return PIER_INCOMPLETE;
    *buf = pier__span_slice(bytebuf->buffers, &bytebuf->bytes, 0, size);
    return *buf ? PIER_OK : PIER_NO_MEMORY;
}

pier_status pier_bytebuf_take(pier_bytebuf *bytebuf, size_t size, pier_buf **buf)
{
    pier_status status = buf ? pier__bytebuf_slice(bytebuf, size, buf) : PIER_INVALID;
    return status == PIER_OK ? pier_bytebuf_get(bytebuf, NULL, size) : status;
}
