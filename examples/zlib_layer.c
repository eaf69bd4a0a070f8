/* An example of a layer. A layer only transforms bytes; pier handles queues, deadlines and
 * closing. */
#include "zlib_layer.h"

#define ZLIB_CONST
#include <zlib.h>

#include <stdlib.h>

typedef struct codec {
    z_stream deflater, inflater;
} codec;

const bool has_zlib = true;

static pier_status deflate_all(z_stream *deflater, pier_passage *passage, int flush)
{
    Bytef piece[PIER_LAYER_RUN];
    pier_status status;
    deflater->next_in = passage->input.data;
    deflater->avail_in = (uInt)passage->input.size;
    do {
        deflater->next_out = piece;
        deflater->avail_out = sizeof piece;
        deflate(deflater, flush); /* this fails only if it is misused */
        status = pier_bytebuf_put(passage->wire, piece, sizeof piece - deflater->avail_out);
    } while (status == PIER_OK && deflater->avail_out == 0);
    return status;
}

/* Z_SYNC_FLUSH lets the peer decode all of this input without waiting for more. */
static pier_status encode(void *state, pier_passage *passage)
{
    codec *self = state;
    return deflate_all(&self->deflater, passage, Z_SYNC_FLUSH);
}

static pier_status finish(void *state, pier_passage *passage)
{
    codec *self = state;
    return deflate_all(&self->deflater, passage, Z_FINISH);
}

/* Decoding stops when the output is full, and pier calls this again only when a reader wants more.
 * So input that expands a thousandfold costs no more memory than any other input. */
static pier_status decode(void *state, pier_passage *passage)
{
    codec *self = state;
    z_stream *inflater = &self->inflater;
    inflater->next_in = passage->input.data;
    inflater->avail_in = (uInt)passage->input.size;
    inflater->next_out = passage->output.data;
    inflater->avail_out = (uInt)passage->output.size;
    int outcome = inflate(inflater, Z_NO_FLUSH);
    passage->used = passage->input.size - inflater->avail_in;
    passage->made = passage->output.size - inflater->avail_out;

    switch (outcome) {
    case Z_OK:
        return PIER_OK;
    case Z_BUF_ERROR:
        return PIER_INCOMPLETE;
    case Z_STREAM_END:
        return PIER_END;
    case Z_MEM_ERROR:
        return PIER_NO_MEMORY;
    default:
        return PIER_BAD_FRAME;
    }
}

/* zlib ignores a z_stream that is still zeroed, so this is safe after a failed initialisation. */
static void free_codec(void *state)
{
    codec *self = state;
    deflateEnd(&self->deflater);
    inflateEnd(&self->inflater);
    free(self);
}

pier_op zlib_wrap(pier_stream *stream, pier_cb *cb, void *user)
{
    const pier_layer *layer = PIER_OPTS(pier_layer, .encode = encode, .decode = decode,
                                        .finish = finish, .free = free_codec);
    codec *self = calloc(1, sizeof *self);
    if (!self)
        return PIER_NO_MEMORY;
    pier_op op = PIER_NO_MEMORY;
    if (deflateInit(&self->deflater, Z_DEFAULT_COMPRESSION) == Z_OK &&
        inflateInit(&self->inflater) == Z_OK)
        op = pier_wrap(stream, layer, self, cb, user);
    if (op < 0)
        free_codec(self); /* pier owns the state only if the wrap has started */
    return op;
}
