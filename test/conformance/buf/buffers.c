/* Buffers: slices, wrapped memory, chains and growable buffers. */
#include "fixture.h"

enum { SEEDS = 40, STEPS = 400, MODEL_SIZE = 1 << 20 };

static pier_buf *text_buf(const char *text)
{
    return pier_buf_copy(loop, text, strlen(text));
}

static void assert_holds(pier_buf *buf, const char *text)
{
    assert_int_equal(pier_buf_size(buf), strlen(text));
    assert_memory_equal(pier_buf_data(buf), text, strlen(text));
}

TEST(a_slice_shares_its_bytes_and_keeps_them_after_the_owner_is_released)
{
    pier_buf *whole = text_buf("head body tail");
    pier_buf *rest = pier_buf_slice(whole, 5, 9);
    pier_buf *body = pier_buf_slice(rest, 0, 4);
    assert_ptr_equal(pier_buf_data(body), (char *)pier_buf_data(whole) + 5);
    assert_null(pier_buf_slice(rest, 0, 10));
    assert_null(pier_buf_slice(rest, 10, 0));
    assert_null(pier_buf_slice(rest, 1, SIZE_MAX));
    pier_buf_release(whole);
    pier_buf_release(rest);
    pier_buf_release(text_buf("would reuse it"));
    free_loop();
    assert_holds(body, "body");
    pier_buf_release(body);
}

TEST(a_million_slices_of_slices_take_no_more_than_one)
{
    pier_buf *buf = pier_buf_new(loop, MIB);
    for (size_t i = 1; i < MIB; i++) {
        pier_buf *rest = pier_buf_slice(buf, 1, MIB - i);
        pier_buf_release(buf);
        buf = rest;
    }
    assert_int_equal(stats().buffers, 2);
    pier_buf_release(buf);
}

static void count_release(void *count)
{
    ++*(int *)count;
}

TEST(wrapped_memory_is_released_once_after_its_last_slice_and_write)
{
    pair ends = connect_pair();
    int released = 0;
    static const char text[] = "my own memory";
    pier_buf *wrapped = pier_buf_wrap(loop, text, strlen(text), count_release, &released);
    assert_ptr_equal(pier_buf_data(wrapped), text);
    pier_buf *slice = pier_buf_slice(wrapped, 3, 3);
    pier_op write = pier_write_buf(ends.client, slice, RECORD);
    pier_buf_release(wrapped);
    pier_buf_release(slice);
    assert_int_equal(released, 0);
    await_ok(write);
    assert_int_equal(released, 1);
    expect_text(ends.server, "own");

    replace_loop((pier_loop_opts){0});
    fail_allocations_after(0);
    assert_null(pier_buf_wrap(loop, text, 1, count_release, &released));
    assert_true(allow_allocations());
    assert_int_equal(released, 1);
}

static void ignore(void *user, const pier_result *result)
{
    (void)user;
    (void)result;
}

TEST(the_statistics_show_the_buffers_that_the_program_holds)
{
    pair ends = connect_pair();
    pier_recv(ends.server, ignore, NULL);
    send_text(ends.client, "not kept");
    RUN_UNTIL(stats().operations == 0);
    assert_int_equal(stats().buffers, 0);

    send_text(ends.client, "kept by the log");
    await_ok(pier_recv(ends.server, RECORD));
    pier_buf *large = pier_buf_new(loop, MIB);
    assert_int_equal(stats().buffers, 2);
    assert_int_equal(stats().buffer_bytes, MIB + 64);
    pier_buf_release(large);
    forget_outcomes();
    assert_int_equal(stats().buffers, 0);
    assert_int_equal(stats().buffer_bytes, 0);
}

static void use_at_once(size_t count, size_t size)
{
    pier_buf *bufs[64];
    for (size_t i = 0; i < count; i++)
        bufs[i] = pier_buf_new(loop, size);
    for (size_t i = 0; i < count; i++)
        pier_buf_release(bufs[i]);
}

TEST(memory_that_lies_idle_goes_back_and_what_is_in_use_stays)
{
    use_at_once(64, 16 * KIB);
    use_at_once(16, 64 * KIB);
    assert_true(stats().cached_bytes >= 2 * MIB);
    size_t at_peak = bytes_allocated();
    assert_false(pier_loop_busy(loop));

    size_t before = allocations();
    for (pier_time give_up = os_clock() + TEST_TIMEOUT; stats().cached_bytes > MIB;) {
        assert_true(os_clock() < give_up);
        use_at_once(16, 16 * KIB);
        pier_loop_step(loop, 10 * MS);
    }
    assert_int_equal(allocations(), before);
    assert_int_equal(stats().cached_bytes, 16 * 16 * KIB);

    RUN_UNTIL(stats().cached_bytes == 0);
    assert_true(bytes_allocated() <= at_peak - 2 * MIB);
    assert_loop_sleeps();
}

/* A reference model: a plain array that behaves as a chain or a growable buffer should. */
typedef struct model {
    uint8_t *bytes;
    size_t size;
} model;

static void model_insert(model *self, size_t at, const void *data, size_t size)
{
    assert_true(self->size + size <= MODEL_SIZE);
    memmove(self->bytes + at + size, self->bytes + at, self->size - at);
    memcpy(self->bytes + at, data, size);
    self->size += size;
}

static void model_skip(model *self, size_t size)
{
    self->size -= size;
    memmove(self->bytes, self->bytes + size, self->size);
}

static size_t some_size(uint64_t *seed)
{
    return random_below(seed, random_below(seed, 8) ? 40 : 3000);
}

static void assert_chain_is(const pier_chain *chain, const model *expected)
{
    size_t at = 0;
    pier_bytes piece;
    for (size_t i = 0; (piece = pier_chain_piece(chain, i)).size > 0; i++, at += piece.size)
        assert_true(memcmp(piece.data, expected->bytes + at, piece.size) == 0);
    assert_int_equal(at, expected->size);
    assert_int_equal(pier_chain_size(chain), expected->size);
}

static void add_to_chain(uint64_t *seed, pier_chain *chain, model *expected, pier_buf *source)
{
    pier_buf *piece = pier_buf_slice(source, random_below(seed, 60000), some_size(seed));
    bool at_front = random_below(seed, 3) == 0;
    pier_status status = (at_front ? pier_chain_prepend : pier_chain_append)(chain, piece);
    if (status == PIER_OK)
        model_insert(expected, at_front ? 0 : expected->size, pier_buf_data(piece),
                     pier_buf_size(piece));
    else
        assert_status(status, piece ? PIER_NO_MEMORY : PIER_INVALID);
    pier_buf_release(piece);
}

static void draw_from_chain(uint64_t *seed, pier_chain *chains[2], model expected[2], size_t which)
{
    size_t size = some_size(seed);
    size_t offset = 0;
    uint8_t copy[3000];
    pier_buf *taken = NULL;
    const void *got = expected[which].bytes;
    pier_status status;
    uint32_t action = random_below(seed, 4);
    if (action == 0) {
        status = pier_chain_skip(chains[which], size);
    } else if (action == 1) {
        status = pier_chain_move(chains[which], size, chains[!which]);
    } else if (action == 2) {
        status = pier_chain_take(chains[which], size, &taken);
        got = pier_buf_data(taken);
    } else {
        offset = some_size(seed);
        status = pier_chain_peek(chains[which], offset, copy, size);
        got = copy;
    }
    if (status == PIER_NO_MEMORY)
        return;
    assert_status(status, offset + size <= expected[which].size ? PIER_OK : PIER_INCOMPLETE);
    if (status != PIER_OK)
        return;
    assert_memory_equal(got, expected[which].bytes + offset, size);
    if (action == 1)
        model_insert(&expected[!which], expected[!which].size, got, size);
    model_skip(&expected[which], action == 3 ? 0 : size);
    pier_buf_release(taken);
}

TEST(chains_do_as_an_array_would_whatever_is_done_to_them_even_without_memory)
{
    const uint8_t *pattern = patterned(64 * KIB);
    model expected[] = {{scratch(MODEL_SIZE)}, {scratch(MODEL_SIZE)}};
    size_t starved = 0;
    for (uint64_t first_seed = 0; first_seed < SEEDS; first_seed++) {
        replace_loop((pier_loop_opts){0});
        uint64_t seed = first_seed;
        pier_buf *source = pier_buf_wrap(loop, pattern, 64 * KIB, NULL, NULL);
        pier_chain *chains[] = {pier_chain_new(loop), pier_chain_new(loop)};
        expected[0].size = expected[1].size = 0;
        for (int step = 0; step < STEPS; step++) {
            size_t which = random_below(&seed, 2);
            fail_allocations_after(random_below(&seed, 4) ? SIZE_MAX : 0);
            if (random_below(&seed, 3))
                add_to_chain(&seed, chains[which], &expected[which], source);
            else
                draw_from_chain(&seed, chains, expected, which);
            assert_chain_is(chains[0], &expected[0]);
            assert_chain_is(chains[1], &expected[1]);
        }
        starved += allow_allocations();
        pier_chain_free(chains[0]);
        pier_chain_free(chains[1]);
        pier_buf_release(source);
        assert_int_equal(stats().buffers, 0);
    }
    assert_true(starved > 0);
}

TEST(a_chain_copies_only_what_is_taken_across_its_pieces)
{
    pier_buf *pieces[] = {text_buf("one "), text_buf("two")};
    pier_chain *chain = pier_chain_new(loop);
    pier_chain_append(chain, pieces[0]);
    pier_chain_append(chain, pieces[1]);
    pier_buf *within;
    pier_buf *across;
    assert_status(pier_chain_take(chain, 3, &within), PIER_OK);
    assert_ptr_equal(pier_buf_data(within), pier_buf_data(pieces[0]));
    assert_status(pier_chain_take(chain, 3, &across), PIER_OK);
    assert_holds(across, " tw");
    assert_ptr_equal(pier_chain_piece(chain, 0).data, (char *)pier_buf_data(pieces[1]) + 2);
    assert_status(pier_chain_move(chain, 1, chain), PIER_INVALID);
    pier_buf_release(within);
    pier_buf_release(across);
    pier_buf_release(pieces[0]);
    pier_buf_release(pieces[1]);
    pier_chain_free(chain);
}

TEST(a_chain_of_the_most_pieces_is_written_whole_to_many_streams_and_takes_no_more)
{
    pair pairs[] = {connect_pair(), connect_pair()};
    pier_buf *source = pier_buf_wrap(loop, patterned(PIER_MAX_PIECES), PIER_MAX_PIECES, NULL, NULL);
    pier_chain *whole = pier_chain_new(loop);
    pier_chain *chain = pier_chain_new(loop);
    pier_chain_append(whole, source);
    while (pier_chain_size(whole) > 0)
        assert_true(pier_chain_move(whole, 1, chain) == PIER_OK);
    assert_status(pier_chain_prepend(chain, source), PIER_LIMIT);

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_true(pier_write_chain(pairs[i].client, whole, NULL, NULL) > 0);
        assert_true(pier_write_chain(pairs[i].client, chain, NULL, NULL) > 0);
        pier_shutdown(pairs[i].client, NULL, NULL);
    }
    pier_buf_release(source);
    pier_chain_free(whole);
    pier_chain_free(chain);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_int_equal(expect_pattern_until(pairs[i].server, 0, PIER_END), PIER_MAX_PIECES);
    RUN_UNTIL(stats().buffers == 0);
}

TEST(integers_have_the_bytes_that_protocols_give_them)
{
    pier_bytebuf *out = pier_bytebuf_new(loop, 0);
    pier_bytebuf_put_uint(out, 0x010203, 3, PIER_BIG_ENDIAN);
    pier_bytebuf_put_uint(out, 0x010203, 3, PIER_LITTLE_ENDIAN);
    pier_bytebuf_put_int(out, -2, 2, PIER_BIG_ENDIAN);
    pier_bytebuf_put_int(out, INT64_MIN, 8, PIER_LITTLE_ENDIAN);
    pier_bytebuf_put_varint(out, 300);
    pier_bytebuf_put_varint(out, UINT64_MAX);
    static const char expected[] = "\1\2\3\3\2\1\xff\xfe\0\0\0\0\0\0\0\x80\xac\2"
                                   "\xff\xff\xff\xff\xff\xff\xff\xff\xff\1";
    assert_int_equal(pier_bytebuf_size(out), sizeof expected - 1);
    assert_memory_equal(pier_bytebuf_data(out), expected, sizeof expected - 1);

    uint64_t value;
    int64_t signed_value;
    assert_status(pier_bytebuf_get_uint(out, 6, PIER_BIG_ENDIAN, &value), PIER_OK);
    assert_int_equal(value, UINT64_C(0x010203030201));
    pier_bytebuf_get_int(out, 2, PIER_BIG_ENDIAN, &signed_value);
    assert_true(signed_value == -2);
    pier_bytebuf_get_int(out, 8, PIER_LITTLE_ENDIAN, &signed_value);
    assert_true(signed_value == INT64_MIN);
    pier_bytebuf_get_varint(out, &value);
    assert_int_equal(value, 300);

    uint8_t *last = (uint8_t *)pier_bytebuf_data(out) + 9;
    *last = 2;
    assert_status(pier_bytebuf_get_varint(out, &value), PIER_BAD_FRAME);
    pier_bytebuf_truncate(out, 7);
    assert_status(pier_bytebuf_get_varint(out, &value), PIER_INCOMPLETE);
    assert_status(pier_bytebuf_get_uint(out, 8, PIER_BIG_ENDIAN, &value), PIER_INCOMPLETE);
    assert_status(pier_bytebuf_get_uint(out, 9, PIER_BIG_ENDIAN, &value), PIER_INVALID);
    assert_int_equal(pier_bytebuf_size(out), 7);
    pier_bytebuf_free(out);
}

TEST(an_integer_that_does_not_fit_its_width_is_refused)
{
    pier_bytebuf *out = pier_bytebuf_new(loop, 0);
    for (size_t width = 1; width < 8; width++) {
        int64_t most = (INT64_C(1) << (8 * width - 1)) - 1;
        const int64_t values[] = {most, -most - 1, most + 1, -most - 2, INT64_MAX, INT64_MIN};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            int64_t back = 0;
            assert_status(pier_bytebuf_put_int(out, values[i], width, PIER_BIG_ENDIAN),
                          i < 2 ? PIER_OK : PIER_TOO_LARGE);
            pier_bytebuf_get_int(out, width, PIER_BIG_ENDIAN, &back);
            assert_true(back == (i < 2 ? values[i] : 0));
            pier_bytebuf_clear(out);
        }
        assert_status(pier_bytebuf_put_uint(out, 2 * (uint64_t)most + 1, width, 0), PIER_OK);
        assert_status(pier_bytebuf_put_uint(out, 2 * (uint64_t)most + 2, width, 0), PIER_TOO_LARGE);
        pier_bytebuf_clear(out);
    }
    pier_bytebuf_free(out);
}

TEST(a_message_with_a_put_that_failed_is_never_sent)
{
    pair ends = connect_pair();
    pier_bytebuf *out = pier_bytebuf_new(loop, 300);
    assert_status(pier_bytebuf_printf(out, "%300d", 7), PIER_OK);
    assert_int_equal(((char *)pier_bytebuf_data(out))[299], '7');
    assert_status(pier_bytebuf_put(out, "x", 1), PIER_LIMIT);
    pier_bytebuf_get(out, NULL, 100);
    assert_status(pier_bytebuf_put(out, "y", 1), PIER_LIMIT);
    assert_status(pier_write_bytebuf(ends.client, out, RECORD), PIER_LIMIT);
    assert_int_equal(pier_bytebuf_size(out), 200);

    pier_bytebuf_free(out);
    out = pier_bytebuf_new(loop, 0);
    fail_allocations_after(0);
    assert_status(pier_bytebuf_put(out, scratch(MIB), MIB), PIER_NO_MEMORY);
    assert_true(allow_allocations());
    assert_status(pier_write_bytebuf(ends.client, out, RECORD), PIER_NO_MEMORY);

    pier_bytebuf_clear(out);
    pier_bytebuf_printf(out, "%s %zu", "size", (size_t)12);
    assert_status(pier_write_bytebuf(NULL, out, RECORD), PIER_INVALID);
    pier_op write = pier_write_bytebuf(ends.client, out, RECORD);
    assert_int_equal(pier_bytebuf_size(out), 0);
    pier_bytebuf_put(out, "overwritten?", 12);
    await_ok(write);
    expect_text(ends.server, "size 12");
    pier_bytebuf_free(out);
    assert_null(pier_bytebuf_new(loop, PIER_MAX_BYTEBUF + 1));
}

typedef struct snapshot {
    pier_buf *taken;
    uint8_t bytes[3000];
} snapshot;

static void take_snapshot(pier_bytebuf *bytebuf, model *expected, size_t size, snapshot *last)
{
    if (last->taken)
        assert_memory_equal(pier_buf_data(last->taken), last->bytes, pier_buf_size(last->taken));
    pier_buf_release(last->taken);
    assert_status(pier_bytebuf_take(bytebuf, size, &last->taken),
                  size <= expected->size ? PIER_OK : PIER_INCOMPLETE);
    assert_int_equal(pier_buf_size(last->taken), last->taken ? size : 0);
    memcpy(last->bytes, expected->bytes, size);
    model_skip(expected, pier_buf_size(last->taken));
}

TEST(a_growing_buffer_does_as_an_array_would_and_never_changes_what_was_taken)
{
    const uint8_t *pattern = patterned(64 * KIB);
    model expected = {scratch(MODEL_SIZE)};
    for (uint64_t first_seed = 0; first_seed < SEEDS; first_seed++) {
        uint64_t seed = first_seed;
        pier_bytebuf *bytebuf = pier_bytebuf_new(loop, 0);
        snapshot last = {NULL};
        expected.size = 0;
        for (int step = 0; step < STEPS; step++) {
            size_t size = some_size(&seed);
            uint32_t action = random_below(&seed, 6);
            const uint8_t *data = pattern + random_below(&seed, 60000);
            if (action == 0) {
                take_snapshot(bytebuf, &expected, size, &last);
            } else if (action == 1 && size <= expected.size) {
                assert_status(pier_bytebuf_get(bytebuf, NULL, size), PIER_OK);
                model_skip(&expected, size);
            } else if (action == 2 && size <= expected.size) {
                pier_bytebuf_truncate(bytebuf, expected.size -= size);
            } else if (action == 3 && size <= expected.size) {
                pier_bytebuf_put(bytebuf, pier_bytebuf_data(bytebuf), size);
                model_insert(&expected, expected.size, expected.bytes, size);
            } else {
                pier_bytebuf_put(bytebuf, data, size);
                model_insert(&expected, expected.size, data, size);
            }
            assert_int_equal(pier_bytebuf_size(bytebuf), expected.size);
            assert_true(expected.size == 0 ||
                        memcmp(pier_bytebuf_data(bytebuf), expected.bytes, expected.size) == 0);
        }
        pier_buf_release(last.taken);
        pier_bytebuf_get(bytebuf, NULL, expected.size);
        assert_int_equal(stats().buffers, 1); /* itself */
        pier_bytebuf_free(bytebuf);
    }
}

TEST(a_growing_buffer_moves_its_bytes_seldom_and_one_that_is_a_queue_stays_small)
{
    pier_bytebuf *bytebuf = pier_bytebuf_new(loop, 0);
    size_t moves = 0;
    const uint8_t *expected_at = NULL;
    for (size_t i = 0; i < 4 * MIB; i++) {
        pier_bytebuf_put(bytebuf, "x", 1);
        moves += pier_bytebuf_data(bytebuf) != expected_at;
        pier_bytebuf_get(bytebuf, NULL, i >= 256 * KIB - 1);
        expected_at = pier_bytebuf_data(bytebuf);
    }
    assert_in_range(moves, 1, 40);
    assert_in_range(stats().buffer_bytes, 256 * KIB, MIB);
    pier_bytebuf_free(bytebuf);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_slice_shares_its_bytes_and_keeps_them_after_the_owner_is_released),
        CASE(a_million_slices_of_slices_take_no_more_than_one),
        CASE(wrapped_memory_is_released_once_after_its_last_slice_and_write),
        CASE(the_statistics_show_the_buffers_that_the_program_holds),
        CASE(memory_that_lies_idle_goes_back_and_what_is_in_use_stays),
        CASE(chains_do_as_an_array_would_whatever_is_done_to_them_even_without_memory),
        CASE(a_chain_copies_only_what_is_taken_across_its_pieces),
        CASE(a_chain_of_the_most_pieces_is_written_whole_to_many_streams_and_takes_no_more),
        CASE(integers_have_the_bytes_that_protocols_give_them),
        CASE(an_integer_that_does_not_fit_its_width_is_refused),
        CASE(a_message_with_a_put_that_failed_is_never_sent),
        CASE(a_growing_buffer_does_as_an_array_would_and_never_changes_what_was_taken),
        CASE(a_growing_buffer_moves_its_bytes_seldom_and_one_that_is_a_queue_stays_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
