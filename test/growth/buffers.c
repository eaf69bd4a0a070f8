/* The cost of chains, growable buffers and decoders grows linearly. */
#include "counter.h"

static pier_chain *chain_of(size_t count)
{
    pier_chain *chain = pier_chain_new(loop);
    pier_buf *piece = pier_buf_copy(loop, "abc", 3);
    for (size_t i = 0; i < count; i++)
        assert_status((i % 2 ? pier_chain_append : pier_chain_prepend)(chain, piece), PIER_OK);
    pier_buf_release(piece);
    return chain;
}

static void peek_at_each_piece(size_t count)
{
    pier_chain *chain = chain_of(count);
    const size_t *places = shuffled(count - 1);
    for (size_t i = 0; i < count - 1; i++) {
        char seen[3];
        assert_status(pier_chain_peek(chain, 3 * places[i] + 1, seen, 3), PIER_OK);
        assert_memory_equal(seen, "bca", 3);
        assert_int_equal(pier_chain_piece(chain, places[i]).size, 3);
    }
    pier_chain_free(chain);
}

TEST(looking_into_a_chain_costs_about_the_same_at_any_position)
{
    assert_linear_in_any_order(peek_at_each_piece, 1000);
}

static void consume_a_chain(size_t count)
{
    pier_chain *chain = chain_of(count);
    pier_chain *other = pier_chain_new(loop);
    while (pier_chain_size(chain) >= 5) {
        pier_buf *taken;
        assert_status(pier_chain_take(chain, 2, &taken), PIER_OK);
        assert_status(pier_chain_skip(chain, 1), PIER_OK);
        assert_status(pier_chain_move(chain, 2, other), PIER_OK);
        assert_status(pier_chain_append(chain, taken), PIER_OK);
        pier_buf_release(taken);
    }
    pier_chain_free(chain);
    pier_chain_free(other);
}

TEST(consuming_a_chain_costs_in_step_with_its_pieces)
{
    assert_linear(consume_a_chain, 1000);
}

/* It stays as full as its limit allows, and slices keep its bytes from being moved down. */
static void use_a_bytebuf_as_a_queue(size_t count)
{
    enum { ITEM = 64 };
    static const char item[ITEM];
    pier_bytebuf *queue = pier_bytebuf_new(loop, count * ITEM);
    pier_buf *taken = NULL;
    for (size_t i = 0; i < 4 * count; i++) {
        if (i >= count) {
            pier_buf_release(taken);
            assert_status(pier_bytebuf_take(queue, ITEM, &taken), PIER_OK);
        }
        if (i < 3 * count)
            assert_status(pier_bytebuf_put(queue, item, ITEM), PIER_OK);
    }
    pier_buf_release(taken);
    pier_bytebuf_free(queue);
}

TEST(a_growing_buffer_costs_in_step_with_the_bytes_that_pass_through_it)
{
    assert_linear(use_a_bytebuf_as_a_queue, 2000);
}

static const pier_framing *framing;

static void feed(pier_decoder *decoder, const void *data, size_t size)
{
    pier_buf *piece = pier_buf_copy(loop, data, size);
    assert_status(pier_decoder_feed(decoder, piece), PIER_OK);
    pier_buf_release(piece);
}

static size_t take_frames(pier_decoder *decoder)
{
    size_t count = 0;
    for (pier_buf *frame; pier_decoder_next(decoder, framing, &frame) == PIER_OK; count++)
        pier_buf_release(frame);
    return count;
}

/* With `is_eager`, it looks for frames after each byte, and else only at the end. */
static void decode_by_the_byte(size_t frames, size_t size, bool is_eager)
{
    pier_bytebuf *wire = pier_bytebuf_new(loop, 0);
    const char *content = memset(scratch(size), '-', size);
    for (size_t i = 0; i < frames; i++)
        assert_status(pier_bytebuf_put_frame(wire, framing, content, size), PIER_OK);
    pier_decoder *decoder = pier_decoder_new(loop);
    size_t found = 0;
    for (char byte; pier_bytebuf_get(wire, &byte, 1) == PIER_OK;) {
        feed(decoder, &byte, 1);
        found += is_eager ? take_frames(decoder) : 0;
    }
    assert_int_equal(found + take_frames(decoder), frames);
    pier_decoder_free(decoder);
    pier_bytebuf_free(wire);
}

static void decode_one_long_frame(size_t count)
{
    decode_by_the_byte(1, count, true);
}

static void decode_a_pile_of_frames(size_t count)
{
    decode_by_the_byte(count, 3, false);
}

TEST(decoding_costs_in_step_with_the_input_however_it_is_cut)
{
    const pier_framing *const framings[] = {
        PIER_OPTS(pier_framing, PIER_FRAME_LINE),
        PIER_OPTS(pier_framing, PIER_FRAME_DELIMITED, .delimiter = "--end"),
        PIER_OPTS(pier_framing, PIER_FRAME_LENGTH),
        PIER_OPTS(pier_framing, PIER_FRAME_VARINT),
    };
    for (size_t i = 0; i < COUNT_OF(framings); i++) {
        framing = framings[i];
        assert_linear(decode_one_long_frame, 4000);
        assert_linear(decode_a_pile_of_frames, 1000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(looking_into_a_chain_costs_about_the_same_at_any_position),
        CASE(consuming_a_chain_costs_in_step_with_its_pieces),
        CASE(a_growing_buffer_costs_in_step_with_the_bytes_that_pass_through_it),
        CASE(decoding_costs_in_step_with_the_input_however_it_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
