/* Cutting bundles into their datagrams. */
#include "net/gro_queue.h"

#include "base/memory.h"

#include <assert.h>
#include <string.h>

static pier_datagram *item_at(pier__bundles *bundles, size_t index)
{
    return &(bundles->more ? bundles->more : bundles->items)[index];
}

bool pier__bundles_reserve(pier__bundles *bundles, pier__buffers *buffers, size_t count)
{
    assert(pier__bundles_empty(bundles) && !bundles->more);
    if (count <= PIER__MAX_BUNDLED)
        return true;
    bundles->more = pier__borrow(buffers, count * sizeof *bundles->more);
    return bundles->more != NULL;
}

void pier__bundles_add(pier__bundles *bundles, const pier_datagram *bundle)
{
    if (pier__bundles_empty(bundles))
        bundles->first = bundles->count = 0;
    assert(bundles->more || bundles->count < PIER__MAX_BUNDLED);
    *item_at(bundles, bundles->count++) = *bundle;
}

static pier_datagram peek(pier__bundles *bundles)
{
    pier_datagram next = *item_at(bundles, bundles->first);
    if (next.reserved)
        next.size = pier__at_most(next.size, (size_t)next.reserved);
    next.reserved = 0;
    return next;
}

static void drop(pier__bundles *bundles, size_t size)
{
    pier_datagram *bundle = item_at(bundles, bundles->first);
    bundle->data = (const char *)bundle->data + size;
    bundle->size -= size;
    if (bundle->size == 0) {
        pier_buf_release(bundle->buf);
        bundles->first++;
    }
    if (pier__bundles_empty(bundles)) {
        pier__give_back(bundles->more);
        bundles->more = NULL;
    }
}

bool pier__bundles_take(pier__bundles *bundles, pier_datagram *datagram)
{
    *datagram = peek(bundles);
    datagram->buf = pier__buf_view(datagram->buf, (pier_bytes){datagram->data, datagram->size});
    if (datagram->buf)
        drop(bundles, datagram->size);
    return datagram->buf != NULL;
}

void pier__bundles_read(pier__bundles *bundles, pier_space into, pier_datagram *datagram)
{
    *datagram = peek(bundles);
    size_t whole = datagram->size;
    datagram->size = pier__at_most(whole, into.size);
    datagram->flags |= whole > into.size ? PIER_DATAGRAM_TRUNCATED : 0;
    if (datagram->size > 0)
        memcpy(into.data, datagram->data, datagram->size);
    datagram->data = into.data;
    datagram->buf = NULL;
    drop(bundles, whole);
}

void pier__bundles_clear(pier__bundles *bundles)
{
    while (!pier__bundles_empty(bundles))
        drop(bundles, item_at(bundles, bundles->first)->size);
}
