/* The model's layer. Unlike the layer of the conformance tests, it splits its input at irregular
 * places, and decodes partial blocks. */
#include "streams.h"

#include <stdlib.h>

enum { GREETING = 0x5A, HEAD = 2 };

typedef struct blocks_state {
    bool has_greeted;
    uint8_t sent, received; /* counts of blocks */
    size_t left;            /* the bytes left in the block that is being decoded */
} blocks_state;

static size_t states;

static void mask(uint8_t *into, const uint8_t *from, size_t size, uint8_t key)
{
    for (size_t i = 0; i < size; i++)
        into[i] = from[i] ^ key;
}

static size_t least(size_t one, size_t other)
{
    return one < other ? one : other;
}

static pier_status greet(void *state, pier_passage *passage)
{
    blocks_state *self = state;
    if (!self->has_greeted)
        pier_bytebuf_put_uint(passage->wire, GREETING, 1, PIER_BIG_ENDIAN);
    self->has_greeted = true;
    if (passage->input.size == 0)
        return PIER_INCOMPLETE;
    passage->used = 1;
    return *(const uint8_t *)passage->input.data == GREETING ? PIER_OK : PIER_BAD_FRAME;
}

static pier_status encode(void *state, pier_passage *passage)
{
    blocks_state *self = state;
    for (size_t done = 0, size; done < passage->input.size; done += size) {
        size = least(passage->input.size - done, 1000 + 61 * (size_t)self->sent);
        void *space;
        pier_bytebuf_put_uint(passage->wire, size, HEAD, PIER_BIG_ENDIAN);
        pier_status status = pier_bytebuf_extend(passage->wire, size, &space);
        if (status != PIER_OK)
            return status;
        mask(space, (const uint8_t *)passage->input.data + done, size, ++self->sent);
    }
    return PIER_OK;
}

static pier_status decode(void *state, pier_passage *passage)
{
    blocks_state *self = state;
    const uint8_t *input = passage->input.data;
    if (self->left == 0) {
        if (passage->input.size < HEAD)
            return PIER_INCOMPLETE;
        self->left = (size_t)pier_load_uint(input, HEAD, PIER_BIG_ENDIAN);
        self->received++;
        passage->used = HEAD;
        if (self->left == 0)
            return PIER_END;
    }
    passage->made =
        least(least(self->left, passage->input.size - passage->used), passage->output.size);
    mask(passage->output.data, input + passage->used, passage->made, self->received);
    passage->used += passage->made;
    self->left -= passage->made;
    return passage->used < passage->input.size ? PIER_OK : PIER_INCOMPLETE;
}

static pier_status finish(void *state, pier_passage *passage)
{
    (void)state;
    return pier_bytebuf_put_uint(passage->wire, 0, HEAD, PIER_BIG_ENDIAN);
}

static void free_state(void *state)
{
    states--;
    free(state);
}

const pier_layer numbered_blocks = {sizeof(pier_layer), 0, greet, encode, decode, finish,
                                    free_state};

void *new_layer_state(void)
{
    states++;
    return zeroed(sizeof(blocks_state));
}

size_t count_layer_states(void)
{
    return states;
}
