/* The `blocks` layer, and the choice of layers by PIER_LAYERS. */
#include "layers.h"

#include <stdlib.h>

enum { HEAD = 2 };

static const char greeting[] = "blocks?";

typedef struct scrambler {
    bool has_greeted;
    /* Counts of blocks, used as keys: a lost or duplicated block garbles the rest. */
    uint8_t sent, received;
} scrambler;

static void scramble(uint8_t *into, const uint8_t *from, size_t size, uint8_t key)
{
    for (size_t i = 0; i < size; i++)
        into[i] = from[i] ^ key;
}

static pier_status greet(void *state, pier_passage *passage)
{
    scrambler *self = state;
    if (!self->has_greeted)
        pier_bytebuf_put(passage->wire, greeting, sizeof greeting);
    self->has_greeted = true;
    if (passage->input.size < sizeof greeting)
        return PIER_INCOMPLETE;
    passage->used = sizeof greeting;
    return memcmp(passage->input.data, greeting, sizeof greeting) == 0 ? PIER_OK : PIER_BAD_FRAME;
}

static pier_status encode(void *state, pier_passage *passage)
{
    scrambler *self = state;
    void *space;
    pier_bytebuf_put_uint(passage->wire, passage->input.size, HEAD, PIER_BIG_ENDIAN);
    pier_status status = pier_bytebuf_extend(passage->wire, passage->input.size, &space);
    if (status == PIER_OK)
        scramble(space, passage->input.data, passage->input.size, ++self->sent);
    return status;
}

static pier_status decode(void *state, pier_passage *passage)
{
    scrambler *self = state;
    for (size_t left; (left = passage->input.size - passage->used) >= HEAD;) {
        const uint8_t *block = (const uint8_t *)passage->input.data + passage->used;
        size_t size = (size_t)pier_load_uint(block, HEAD, PIER_BIG_ENDIAN);
        if (size == 0 || size > PIER_LAYER_RUN)
            return size == 0 ? PIER_END : PIER_BAD_FRAME;
        if (size > left - HEAD)
            break;
        if (size > passage->output.size - passage->made)
            return PIER_OK;
        scramble((uint8_t *)passage->output.data + passage->made, block + HEAD, size,
                 ++self->received);
        passage->used += HEAD + size;
        passage->made += size;
    }
    return PIER_INCOMPLETE;
}

static pier_status finish(void *state, pier_passage *passage)
{
    (void)state;
    return pier_bytebuf_put_uint(passage->wire, 0, HEAD, PIER_BIG_ENDIAN);
}

/* The state comes from the counting allocator, so the fixture detects a leak or a double free. */
static void free_scrambler(void *state)
{
    counting_allocator.release(NULL, state, sizeof(scrambler));
}

const pier_layer blocks = {sizeof blocks, 0, greet, encode, decode, finish, free_scrambler};

pier_op wrap_in_blocks(pier_stream *stream)
{
    scrambler *state = counting_allocator.allocate(NULL, sizeof *state);
    if (!state)
        return PIER_NO_MEMORY;
    *state = (scrambler){false};
    pier_op wrap = pier_wrap(stream, &blocks, state, RECORD);
    if (wrap < 0)
        free_scrambler(state);
    return wrap;
}

pair with_blocks(pair ends)
{
    pier_op client = wrap_in_blocks(ends.client);
    pier_op server = wrap_in_blocks(ends.server);
    return (pair){await_ok(client)->stream, await_ok(server)->stream};
}

static bool is_chosen(const char *name)
{
    const char *chosen = getenv("PIER_LAYERS");
    return chosen && (strcmp(chosen, name) == 0 || strcmp(chosen, "both") == 0);
}

size_t layer_count(void)
{
    return (size_t)is_chosen("tls") + is_chosen("blocks");
}

pair with_chosen_layers(pair ends)
{
    const char *chosen = getenv("PIER_LAYERS");
    assert_true(!chosen || !*chosen || layer_count() > 0);
    if (is_chosen("tls"))
        ends = with_tls(ends);
    return is_chosen("blocks") ? with_blocks(ends) : ends;
}
