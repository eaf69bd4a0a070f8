/* pier_chain: a double-ended queue of buffers that reads as one sequence of bytes. The pieces are
 * stored in the middle of an array, so that either end can grow. Each byte has a position that does
 * not change while the byte is in the chain, so a binary search can find the piece for an
 * offset. */
#include "buf/chain.h"

#include "base/memory.h"

#include <string.h>

enum {
    MIN_MARGIN = 4,
    /* If the array has more than KEPT_CAPACITY slots, it shrinks when less than 1 / SPARSE_DIVISOR
     * of the slots are in use. */
    KEPT_CAPACITY = 256,
    SPARSE_DIVISOR = 16,
};

struct pier_chain {
    pier__buffers *buffers;
    pier__span *array; /* NULL while the chain is empty */
    size_t *ends; /* the position after each piece's last byte; shares the allocation of `array` */
    size_t first, count, capacity;
    size_t origin; /* the position of the first byte; positions wrap around */
    size_t size;
};

static pier__span *piece_at(const pier_chain *chain, size_t index)
{
    return &chain->array[chain->first + index];
}

/* Returns the offset, from the start of the chain, at which piece `index` ends. */
static size_t end_of(const pier_chain *chain, size_t index)
{
    return chain->ends[chain->first + index] - chain->origin;
}

/* Returns the index of the piece that contains the byte at `offset`. If there is no such byte,
 * returns the number of pieces. */
static size_t index_of(const pier_chain *chain, size_t offset)
{
    size_t low = 0;
    for (size_t high = chain->count > 0 && offset < end_of(chain, 0) ? 0 : chain->count;
         low < high;) {
        size_t middle = low + (high - low) / 2;
        if (end_of(chain, middle) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Moves the pieces to a new array, with space for `ahead` more pieces at the front and `behind`
 * more at the back. */
static bool relocate(pier_chain *chain, size_t ahead, size_t behind)
{
    size_t count = chain->count + ahead + behind;
    size_t margin = count / 2 + MIN_MARGIN;
    size_t capacity = count + 2 * margin;
    pier__span *array =
        pier__pooled_alloc(chain->buffers, capacity * (sizeof *array + sizeof(size_t)));
    if (!array)
        return false;
    size_t *ends = (size_t *)(array + capacity);
    size_t first = margin + ahead;
    if (chain->count > 0) {
        memcpy(array + first, piece_at(chain, 0), chain->count * sizeof *array);
        memcpy(ends + first, chain->ends + chain->first, chain->count * sizeof *ends);
    }
    pier__pooled_free(chain->array);
    chain->array = array;
    chain->ends = ends;
    chain->first = first;
    chain->capacity = capacity;
    return true;
}

/* Ensures that there is space for `ahead` more pieces at the front and `behind` more at the back.
 * `size` is the total number of bytes in the new pieces. */
static pier_status make_room(pier_chain *chain, size_t ahead, size_t behind, size_t size)
{
    if (chain->count + ahead + behind > PIER_MAX_PIECES || size > PTRDIFF_MAX - chain->size)
        return PIER_LIMIT;
    if (ahead <= chain->first && chain->first + chain->count + behind <= chain->capacity)
        return PIER_OK;
    return relocate(chain, ahead, behind) ? PIER_OK : PIER_NO_MEMORY;
}

static void put(pier_chain *chain, pier__span piece, bool at_front)
{
    pier_buf_retain(piece.buf);
    chain->size += piece.size;
    size_t slot = at_front ? --chain->first : chain->first + chain->count;
    chain->array[slot] = piece;
    chain->ends[slot] = at_front ? chain->origin : chain->origin + chain->size;
    chain->origin -= at_front ? piece.size : 0;
    chain->count++;
}

static pier_status add(pier_chain *chain, pier_buf *buf, bool at_front)
{
    if (!chain || !buf)
        return PIER_INVALID;
    if (pier_buf_size(buf) == 0)
        return PIER_OK;
    pier_status status = make_room(chain, at_front, !at_front, pier_buf_size(buf));
    if (status == PIER_OK)
        put(chain, pier__span_of(buf), at_front);
    return status;
}

static pier_status check_range(const pier_chain *chain, size_t offset, size_t size)
{
    if (!chain)
        return PIER_INVALID;
    return offset <= chain->size && size <= chain->size - offset ? PIER_OK : PIER_INCOMPLETE;
}

pier_chain *pier__chain_new(pier__buffers *buffers)
{
    pier_chain *chain = pier__pooled_alloc_for_user(buffers, sizeof *chain);
    if (chain)
        *chain = (pier_chain){buffers};
    return chain;
}

void pier_chain_free(pier_chain *chain)
{
    pier_chain_skip(chain, pier_chain_size(chain));
    pier__pooled_free(chain);
}

pier_status pier_chain_append(pier_chain *chain, pier_buf *buf)
{
    return add(chain, buf, false);
}

pier_status pier_chain_prepend(pier_chain *chain, pier_buf *buf)
{
    return add(chain, buf, true);
}

size_t pier_chain_size(const pier_chain *chain)
{
    return chain ? chain->size : 0;
}

pier_bytes pier_chain_piece(const pier_chain *chain, size_t index)
{
    if (!chain || index >= chain->count)
        return (pier_bytes){NULL, 0};
    return (pier_bytes){piece_at(chain, index)->data, piece_at(chain, index)->size};
}

pier_status pier_chain_peek(const pier_chain *chain, size_t offset, void *into, size_t size)
{
    pier_status status = into || !size ? check_range(chain, offset, size) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    for (size_t i = index_of(chain, offset), copied = 0; copied < size; i++) {
        const pier__span *piece = piece_at(chain, i);
        size_t rest = end_of(chain, i) - (offset + copied);
        size_t length = pier__min_size(rest, size - copied);
        memcpy((char *)into + copied, piece->data + piece->size - rest, length);
        copied += length;
    }
    return PIER_OK;
}

pier_status pier_chain_skip(pier_chain *chain, size_t size)
{
    pier_status status = check_range(chain, 0, size);
    if (status != PIER_OK)
        return status;
    while (size > 0) {
        pier__span *piece = piece_at(chain, 0);
        size_t length = pier__min_size(size, piece->size);
        size -= length;
        chain->size -= length;
        chain->origin += length;
        if (length == piece->size) {
            chain->first++;
            chain->count--;
        }
        pier__span_skip(piece, length);
    }
    if (chain->count == 0) {
        pier__pooled_free(chain->array);
        *chain = (pier_chain){chain->buffers};
    } else if (chain->capacity > KEPT_CAPACITY && chain->count < chain->capacity / SPARSE_DIVISOR) {
        relocate(chain, 0, 0); /* if memory runs out, the large array still works */
    }
    return PIER_OK;
}

pier_status pier_chain_take(pier_chain *chain, size_t size, pier_buf **buf)
{
    if (!buf)
        return PIER_INVALID;
    *buf = NULL;
    pier_status status = check_range(chain, 0, size);
    if (status != PIER_OK)
        return status;
    if (size > 0 && size <= piece_at(chain, 0)->size) {
        *buf = pier__span_slice(chain->buffers, piece_at(chain, 0), 0, size);
    } else {
        *buf = pier__buf_new(chain->buffers, size);
        pier_chain_peek(chain, 0, pier_buf_data(*buf), pier_buf_size(*buf));
    }
    return *buf ? pier_chain_skip(chain, size) : PIER_NO_MEMORY;
}

pier_status pier_chain_move(pier_chain *chain, size_t size, pier_chain *to)
{
    pier_status status = to && to != chain ? check_range(chain, 0, size) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    size_t count = 0;
    for (size_t total = 0; total < size; count++)
        total += piece_at(chain, count)->size;
    status = make_room(to, 0, count, size);
    if (status != PIER_OK)
        return status;

    for (size_t i = 0, left = size; i < count; i++) {
        pier__span piece = *piece_at(chain, i);
        piece.size = pier__min_size(piece.size, left);
        left -= piece.size;
        put(to, piece, false);
    }
    return pier_chain_skip(chain, size);
}

const pier__span *pier__chain_spans(const pier_chain *chain, size_t *count)
{
    *count = chain->count;
    return chain->count ? piece_at(chain, 0) : NULL;
}
