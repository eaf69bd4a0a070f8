/* Queuing received UDP packets, and splitting GRO packets into their datagrams. In a GRO packet,
 * `reserved` is the size of each datagram except the last. */
#include "net/gro_queue.h"

#include "base/memory.h"

#include <assert.h>
#include <string.h>

static pier_datagram *item_at(pier__gro_queue *queue, size_t index)
{
    return &(queue->large_items ? queue->large_items : queue->items)[index];
}

bool pier__gro_queue_reserve(pier__gro_queue *queue, pier__buffers *buffers, size_t count)
{
    assert(pier__gro_queue_empty(queue) && !queue->large_items);
    if (count <= PIER__MAX_GRO_PACKETS)
        return true;
    queue->large_items = pier__pooled_alloc(buffers, count * sizeof *queue->large_items);
    return queue->large_items != NULL;
}

void pier__gro_queue_add(pier__gro_queue *queue, const pier_datagram *packet)
{
    if (pier__gro_queue_empty(queue))
        queue->first = queue->count = 0;
    assert(queue->large_items || queue->count < PIER__MAX_GRO_PACKETS);
    *item_at(queue, queue->count++) = *packet;
}

static pier_datagram peek(pier__gro_queue *queue)
{
    pier_datagram next = *item_at(queue, queue->first);
    if (next.reserved)
        next.size = pier__min_size(next.size, (size_t)next.reserved);
    next.reserved = 0;
    return next;
}

static void consume(pier__gro_queue *queue, size_t size)
{
    pier_datagram *packet = item_at(queue, queue->first);
    packet->data = (const char *)packet->data + size;
    packet->size -= size;
    if (packet->size == 0) {
        pier_buf_release(packet->buf);
        queue->first++;
    }
    if (pier__gro_queue_empty(queue)) {
        pier__pooled_free(queue->large_items);
        queue->large_items = NULL;
    }
}

bool pier__gro_queue_take(pier__gro_queue *queue, pier_datagram *datagram)
{
    *datagram = peek(queue);
    datagram->buf = pier__buf_view(datagram->buf, (pier_bytes){datagram->data, datagram->size});
    if (datagram->buf)
        consume(queue, datagram->size);
    return datagram->buf != NULL;
}

void pier__gro_queue_read(pier__gro_queue *queue, pier_space into, pier_datagram *datagram)
{
    *datagram = peek(queue);
    size_t whole = datagram->size;
    datagram->size = pier__min_size(whole, into.size);
    datagram->flags |= whole > into.size ? PIER_DATAGRAM_TRUNCATED : 0;
    if (datagram->size > 0)
        memcpy(into.data, datagram->data, datagram->size);
    datagram->data = into.data;
    datagram->buf = NULL;
    consume(queue, whole);
}

void pier__gro_queue_clear(pier__gro_queue *queue)
{
    while (!pier__gro_queue_empty(queue))
        consume(queue, item_at(queue, queue->first)->size);
}
