/* The public constructors of buffers, byte buffers and chains. They are in src/loop, and not in
 * src/buf, because they allocate from a loop's buffer pool. */
#include "buf/bytebuf.h"
#include "buf/chain.h"
#include "loop/loop.h"

pier_buf *pier_buf_new(pier_loop *loop, size_t size)
{
    return loop ? pier__buf_new(loop->buffers, size) : NULL;
}

pier_buf *pier_buf_copy(pier_loop *loop, const void *data, size_t size)
{
    return loop && (data || !size) ? pier__buf_copy(loop->buffers, data, size) : NULL;
}

pier_buf *pier_buf_wrap(pier_loop *loop, const void *data, size_t size,
                        void (*release)(void *context), void *context)
{
    if (!loop || (size && !data))
        return NULL;
    return pier__buf_wrap(loop->buffers, (pier_bytes){data, size}, release, context);
}

pier_bytebuf *pier_bytebuf_new(pier_loop *loop, size_t limit)
{
    return loop ? pier__bytebuf_new(loop->buffers, limit) : NULL;
}

pier_chain *pier_chain_new(pier_loop *loop)
{
    return loop ? pier__chain_new(loop->buffers) : NULL;
}
