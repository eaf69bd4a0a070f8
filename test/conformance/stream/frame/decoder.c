/* Decoders, without a socket: the frames that each framing produces, however its input is split. */
#include "fixture.h"

#include <stdio.h>

#define BYTES(literal) ((pier_bytes){literal, sizeof(literal) - 1})

enum { TRANSCRIPT_SIZE = 64 * 1024 };

/* Everything that a decoder produced, as text: "[frame]" and "<STATUS>". */
typedef struct transcript {
    char text[TRANSCRIPT_SIZE];
    size_t size;
    bool is_over;
} transcript;

static void append(transcript *self, const char *opening, const void *data, size_t size)
{
    assert_true(self->size + size + 3 < TRANSCRIPT_SIZE);
    self->text[self->size++] = opening[0];
    for (size_t i = 0; i < size; i++, self->size++)
        self->text[self->size] = (char)(((const char *)data)[i] ? ((const char *)data)[i] : '0');
    self->text[self->size++] = opening[1];
    self->text[self->size] = '\0';
}

static void tell_status(transcript *self, pier_status status)
{
    const char *name = pier_status_name(status) + strlen("PIER_");
    append(self, "<>", name, strlen(name));
}

static void feed(pier_decoder *decoder, const void *data, size_t size)
{
    pier_buf *piece = pier_buf_copy(loop, data, size);
    assert_true(pier_decoder_feed(decoder, piece) == PIER_OK);
    pier_buf_release(piece);
}

static void drain(pier_decoder *decoder, const pier_framing *framing, transcript *self)
{
    pier_buf *frame;
    for (pier_status status; !self->is_over;) {
        if ((status = pier_decoder_next(decoder, framing, &frame)) == PIER_INCOMPLETE)
            return;
        if (status == PIER_OK)
            append(self, "[]", pier_buf_data(frame), pier_buf_size(frame));
        else
            tell_status(self, status);
        self->is_over = status != PIER_OK &&
                        (status != PIER_TOO_LARGE || !(framing->flags & PIER_FRAME_DISCARD));
        pier_buf_release(frame);
    }
}

/* The first piece has `first` bytes, and each later piece has up to `others` bytes. */
static const char *decode(const pier_framing *framing, pier_bytes input, size_t first,
                          size_t others)
{
    static transcript decoded;
    decoded.size = decoded.is_over = 0;
    pier_decoder *decoder = pier_decoder_new(loop);
    for (size_t at = 0, size = first; at < input.size; at += size, size = others) {
        size = size < input.size - at ? size : input.size - at;
        feed(decoder, (const char *)input.data + at, size);
        drain(decoder, framing, &decoded);
    }
    pier_decoder_end(decoder);
    drain(decoder, framing, &decoded);
    pier_decoder_free(decoder);
    return decoded.text;
}

static void expect(const pier_framing *framing, pier_bytes input, const char *expected)
{
    for (size_t first = 0; first <= input.size; first++) {
        for (size_t others = 1; others <= 3; others++)
            assert_string_equal(decode(framing, input, first, others), expected);
        assert_string_equal(decode(framing, input, first, SIZE_MAX), expected);
    }
    assert_int_equal(stats().buffers, 0);
}

TEST(lines_end_in_lf_or_crlf_and_the_last_may_have_no_ending)
{
    pier_bytes input = BYTES("a\nb\r\n\n\r\nc\rd\r\r\nlast");
    expect(PIER_FRAMING(PIER_FRAME_LINE), input, "[a][b][][][c\rd\r][last]<END>");
    expect(PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_KEEP_MARKS), input,
           "[a\n][b\r\n][\n][\r\n][c\rd\r\r\n][last]<END>");
    expect(PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_NEED_END), BYTES("a\nlast\r"),
           "[a]<TRUNCATED>");
    expect(PIER_FRAMING(PIER_FRAME_LINE), BYTES(""), "<END>");
}

TEST(a_line_may_reach_the_limit_whatever_its_ending_but_not_pass_it)
{
    pier_bytes input = BYTES("ab\nabc\nabc\r\nabcd\nabc\r\r\nabcdefgh\r\nok\nabcd");
    expect(PIER_FRAMING(PIER_FRAME_LINE, .limit = 3), input, "[ab][abc][abc]<TOO_LARGE>");
    expect(PIER_FRAMING(PIER_FRAME_LINE, .limit = 3, .flags = PIER_FRAME_DISCARD), input,
           "[ab][abc][abc]<TOO_LARGE><TOO_LARGE><TOO_LARGE>[ok]<TOO_LARGE><END>");
}

TEST(a_delimiter_may_be_any_bytes_and_may_overlap_itself)
{
    expect(PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "aab"), BYTES("aaabaabxaaaa"),
           "[a][][xaaaa]<END>");
    expect(PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "", .delimiter_size = 1),
           BYTES("one\0two\r\0"), "[one][two\r]<END>");
    expect(PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "--=", .limit = 2,
                        .flags = PIER_FRAME_DISCARD),
           BYTES("----=-----=ab--=abcdef--"), "[--]<TOO_LARGE>[ab]<TOO_LARGE><END>");
}

TEST(fixed_and_varint_frames_have_their_sizes)
{
    expect(PIER_FRAMING(PIER_FRAME_FIXED, .length = 3), BYTES("abcdefg"), "[abc][def]<TRUNCATED>");
    expect(PIER_FRAMING(PIER_FRAME_FIXED, .length = 3, .limit = 2), BYTES("abc"), "<TOO_LARGE>");
    expect(PIER_FRAMING(PIER_FRAME_VARINT), BYTES("\2hi\0\x83\x80\0abc"), "[hi][][abc]<END>");
    expect(PIER_FRAMING(PIER_FRAME_VARINT), BYTES("\1x\x80"), "[x]<TRUNCATED>");
    expect(PIER_FRAMING(PIER_FRAME_VARINT), BYTES("\xff\xff\xff\xff\x0f"), "<TOO_LARGE>");
    expect(PIER_FRAMING(PIER_FRAME_VARINT), BYTES("\xff\xff\xff\xff\x10"), "<BAD_FRAME>");
    expect(PIER_FRAMING(PIER_FRAME_VARINT), BYTES("\x80\x80\x80\x80\x80\0"), "<BAD_FRAME>");
}

TEST(a_length_field_has_an_offset_a_width_an_order_an_adjustment_and_a_strip)
{
    expect(PIER_FRAMING(PIER_FRAME_LENGTH), BYTES("\0\0\0\2hi"), "[hi]<END>");
    expect(PIER_FRAMING(PIER_FRAME_LENGTH, .flags = PIER_FRAME_KEEP_MARKS, .limit = 2, .offset = 1),
           BYTES("T\0\0\0\2hi"), "[T000\2hi]<END>");
    expect(PIER_FRAMING(PIER_FRAME_LENGTH, .width = 2, .strip = 2), BYTES("\0\2hi\0\0\0"),
           "[hi][]<TRUNCATED>");
    expect(PIER_FRAMING(PIER_FRAME_LENGTH, .width = 3, .order = PIER_LITTLE_ENDIAN, .strip = 3,
                        .adjustment = -3),
           BYTES("\5\0\0hi\3\0\0"), "[hi][]<END>");
    expect(PIER_FRAMING(PIER_FRAME_LENGTH, .offset = 1, .width = 1, .adjustment = 2, .strip = 3),
           BYTES("T\1..xU\0.,"), "[.x][,]<END>");
}

static pier_status first_status(const pier_framing *framing, pier_bytes header)
{
    pier_decoder *decoder = pier_decoder_new(loop);
    feed(decoder, header.data, header.size);
    size_t before = bytes_allocated();
    pier_buf *frame;
    pier_status status = pier_decoder_next(decoder, framing, &frame);
    assert_true(bytes_allocated() < before + KIB);
    assert_null(frame);
    pier_decoder_free(decoder);
    return status;
}

TEST(a_bad_length_is_an_error_once_its_header_is_seen_and_a_large_one_allocates_nothing)
{
    const pier_framing *plain = PIER_FRAMING(PIER_FRAME_LENGTH, .strip = 4);
    assert_status(first_status(plain, BYTES("\1\0\0\0")), PIER_INCOMPLETE);
    assert_status(first_status(plain, BYTES("\1\0\0\1")), PIER_TOO_LARGE);
    assert_status(first_status(plain, BYTES("\xff\xff\xff\xff")), PIER_TOO_LARGE);
    for (int32_t adjustment = -8; adjustment <= 8; adjustment++)
        assert_status(
            first_status(PIER_FRAMING(PIER_FRAME_LENGTH, .width = 8, .adjustment = adjustment),
                         BYTES("\xff\xff\xff\xff\xff\xff\xff\xff")),
            PIER_TOO_LARGE);
    assert_status(
        first_status(PIER_FRAMING(PIER_FRAME_LENGTH, .adjustment = -4), BYTES("\0\0\0\3")),
        PIER_BAD_FRAME);
    assert_status(first_status(PIER_FRAMING(PIER_FRAME_LENGTH, .strip = 6), BYTES("\0\0\0\1")),
                  PIER_BAD_FRAME);
    assert_status(first_status(PIER_FRAMING(PIER_FRAME_LINE, .limit = 3), BYTES("abcd")),
                  PIER_TOO_LARGE);
}

TEST(discarding_recovers_from_an_oversized_frame_but_not_from_a_malformed_one)
{
    const pier_framing *framing =
        PIER_FRAMING(PIER_FRAME_LENGTH, .flags = PIER_FRAME_DISCARD, .limit = 2, .width = 1,
                     .adjustment = -1, .strip = 1);
    expect(framing, BYTES("\2x\6\1\1\1\1\1\3yz\0\2x"), "[x]<TOO_LARGE>[yz]<BAD_FRAME>");
    expect(framing, BYTES("\7xy"), "<TOO_LARGE><END>");
}

TEST(nothing_follows_a_discarded_line_that_has_no_ending_however_soon_the_end_is_known)
{
    const pier_framing *line =
        PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_DISCARD, .limit = 2);
    for (int is_known = 0; is_known < 2; is_known++) {
        pier_decoder *decoder = pier_decoder_new(loop);
        pier_buf *frame;
        feed(decoder, "long", 4);
        if (is_known)
            pier_decoder_end(decoder);
        assert_status(pier_decoder_next(decoder, line, &frame), PIER_TOO_LARGE);
        pier_decoder_end(decoder);
        assert_status(pier_decoder_next(decoder, PIER_FRAMING(PIER_FRAME_FIXED), &frame), PIER_END);
        pier_decoder_free(decoder);
    }
}

TEST(a_framing_that_makes_no_sense_is_refused)
{
    const struct {
        const pier_framing *framing;
        pier_status status;
    } cases[] = {
        {PIER_FRAMING(0), PIER_INVALID},
        {PIER_FRAMING(99), PIER_UNSUPPORTED},
        {PIER_FRAMING(PIER_FRAME_LINE, .flags = 1 << 20), PIER_UNSUPPORTED},
        {PIER_FRAMING(PIER_FRAME_LINE, .limit = PIER_MAX_FRAME + 1), PIER_LIMIT},
        {PIER_FRAMING(PIER_FRAME_DELIMITED), PIER_INVALID},
        {PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = ""), PIER_INVALID},
        {PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "", .delimiter_size = 257), PIER_LIMIT},
        {PIER_FRAMING(PIER_FRAME_LENGTH, .width = 9), PIER_INVALID},
        {PIER_FRAMING(PIER_FRAME_LENGTH, .order = 2), PIER_INVALID},
        {PIER_FRAMING(PIER_FRAME_LENGTH, .offset = UINT32_MAX), PIER_LIMIT},
        {PIER_FRAMING(PIER_FRAME_CUSTOM), PIER_INVALID},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_status(first_status(cases[i].framing, BYTES("x")), cases[i].status);
}

/* Netstrings, such as "5:hello,". It counts the bytes that it looks at. */
static pier_status scan_netstring(void *looks, pier_scan *scan)
{
    uint64_t *at = &scan->state[0];
    uint64_t *size = &scan->state[1];
    for (; *at < scan->size; ++*at, ++*(size_t *)looks) {
        uint8_t byte = scan->data[*at];
        if (byte == ':') {
            scan->head = (uint32_t)*at + 1;
            scan->tail = 1;
            scan->length = scan->head + *size + 1;
            return PIER_OK;
        }
        if (byte < '0' || byte > '9')
            return PIER_BAD_FRAME;
        *size = *size * 10 + (uint64_t)(byte - '0');
    }
    return PIER_INCOMPLETE;
}

static pier_status scan_to_the_end(void *context, pier_scan *scan)
{
    (void)context;
    scan->length = scan->size;
    return scan->ended ? PIER_OK : PIER_INCOMPLETE;
}

TEST(a_decoder_of_ones_own_gets_the_same_limits_and_recovery)
{
    size_t looks = 0;
    const pier_framing *netstrings =
        PIER_FRAMING(PIER_FRAME_CUSTOM, .flags = PIER_FRAME_DISCARD, .limit = 5,
                     .decode = scan_netstring, .context = &looks);
    expect(netstrings, BYTES("5:hello,0:,11:far too big,2:ok,?"),
           "[hello][]<TOO_LARGE>[ok]<BAD_FRAME>");
    expect(netstrings, BYTES("12"), "<TRUNCATED>");
    expect(PIER_FRAMING(PIER_FRAME_CUSTOM, .decode = scan_to_the_end), BYTES("all of it"),
           "[all of it]<END>");

    /* A head that never ends fails at the same point, and each byte is examined once. */
    size_t size = 2 * PIER_MAX_FRAME_HEAD;
    char *zeros = scratch(size);
    for (size_t i = 0; i < size; i++)
        zeros[i] = i == size - 2 ? ':' : '0';
    for (size_t piece = 1; piece <= size; piece *= 2) {
        looks = 0;
        const pier_framing *endless = PIER_FRAMING(PIER_FRAME_CUSTOM, .limit = 5,
                                                   .decode = scan_netstring, .context = &looks);
        assert_string_equal(decode(endless, (pier_bytes){zeros, size}, piece, piece),
                            "<TOO_LARGE>");
        assert_int_equal(looks, 5 + PIER_MAX_FRAME_HEAD);
    }
}

static pier_buf *next(pier_decoder *decoder, const pier_framing *framing, const char *expected)
{
    pier_buf *frame;
    assert_status(pier_decoder_next(decoder, framing, &frame), PIER_OK);
    assert_int_equal(pier_buf_size(frame), strlen(expected));
    assert_memory_equal(pier_buf_data(frame), expected, strlen(expected));
    record(NULL, &(pier_result){.op = *new_tag(), .buf = frame});
    pier_buf_release(frame);
    return frame;
}

TEST(a_frame_that_came_in_one_piece_is_not_copied_even_behind_one_that_did_not)
{
    const pier_framing *line = PIER_FRAMING(PIER_FRAME_LINE);
    static const char first[] = "one\ntw";
    static const char second[] = "o\nthree\nraw";
    pier_buf *pieces[] = {pier_buf_wrap(loop, first, strlen(first), NULL, NULL),
                          pier_buf_wrap(loop, second, strlen(second), NULL, NULL)};
    pier_decoder *decoder = pier_decoder_new(loop);
    pier_decoder_feed(decoder, pieces[0]);
    assert_ptr_equal(pier_buf_data(next(decoder, line, "one")), first);
    pier_decoder_feed(decoder, pieces[1]);
    next(decoder, line, "two");
    assert_ptr_equal(pier_buf_data(next(decoder, line, "three")), second + 2);
    next(decoder, PIER_FRAMING(PIER_FRAME_FIXED), "");
    assert_ptr_equal(pier_buf_data(next(decoder, NULL, "raw")), second + 8);
    pier_decoder_end(decoder);
    assert_status(pier_decoder_feed(decoder, pieces[0]), PIER_CLOSED);
    pier_decoder_free(decoder);
    pier_buf_release(pieces[0]);
    pier_buf_release(pieces[1]);
}

/* In quadratic time these would take hours. */
TEST(a_long_frame_that_comes_byte_by_byte_takes_linear_time)
{
    char delimiter[PIER_MAX_DELIMITER + 1] = {0};
    memset(delimiter, '-', 8);
    delimiter[8] = '\n';
    const pier_framing *framings[] = {PIER_FRAMING(PIER_FRAME_LINE),
                                      PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = delimiter)};
    pier_buf *dash = pier_buf_copy(loop, "-", 1);
    for (size_t i = 0; i < COUNT_OF(framings); i++) {
        pier_decoder *decoder = pier_decoder_new(loop);
        pier_buf *frame;
        size_t before = allocations();
        for (size_t fed = 0; fed < MIB; fed++) {
            pier_decoder_feed(decoder, dash);
            assert_true(pier_decoder_next(decoder, framings[i], &frame) == PIER_INCOMPLETE);
        }
        feed(decoder, "\n", 1);
        assert_status(pier_decoder_next(decoder, framings[i], &frame), PIER_OK);
        assert_int_equal(pier_buf_size(frame), i == 0 ? MIB : MIB - 8);
        assert_in_range(allocations() - before, 1, 30);
        pier_buf_release(frame);
        pier_decoder_free(decoder);
    }
    pier_buf_release(dash);
}

static pier_framing some_framing(uint64_t *seed)
{
    static const char *const delimiters[] = {"a", "ab", "aab", "aba", "\r\n\r\n"};
    pier_framing framing = {sizeof framing, 1 + random_below(seed, PIER_FRAME_VARINT)};
    framing.flags = random_below(seed, 2) ? PIER_FRAME_CRLF : 0;
    framing.limit = 1 + random_below(seed, 700);
    framing.length = 1 + random_below(seed, framing.limit < 4 ? framing.limit : 4);
    framing.offset = random_below(seed, 3);
    framing.width = 1 + random_below(seed, 8);
    framing.order = random_below(seed, 2);
    framing.adjustment = (int32_t)random_below(seed, 7) - 3;
    framing.strip = framing.offset + framing.width;
    framing.delimiter = delimiters[random_below(seed, COUNT_OF(delimiters))];
    return framing;
}

static void fill_randomly(uint64_t *seed, char *bytes, size_t size, uint32_t plainness)
{
    static const char awkward[] = "ab\r\n\0\1\2\x80\xff";
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(random_below(seed, plainness) ? 'x' : awkward[random_below(seed, 9)]);
}

typedef struct message {
    pier_framing framing;
    char data[800];
    size_t size;
} message;

/* Returns the total number of messages read so far. */
static size_t read_back(pier_decoder *decoder, const message *sent, size_t read, size_t count)
{
    for (pier_buf *frame; read < count; read++) {
        const message *expected = &sent[read];
        pier_status status = pier_decoder_next(decoder, &expected->framing, &frame);
        if (status == PIER_INCOMPLETE || status == PIER_NO_MEMORY)
            break;
        assert_status(status, PIER_OK);
        size_t ahead = expected->framing.kind == PIER_FRAME_LENGTH ? expected->framing.offset : 0;
        assert_int_equal(pier_buf_size(frame), expected->size - ahead);
        assert_memory_equal(pier_buf_data(frame), expected->data + ahead, expected->size - ahead);
        pier_buf_release(frame);
    }
    return read;
}

TEST(whatever_can_be_written_is_read_back_as_the_framing_changes_and_memory_fails)
{
    enum { MESSAGES = 40 };
    message *sent = scratch(MESSAGES * sizeof *sent);
    size_t refused = 0;
    size_t starved = 0;
    for (uint64_t first_seed = 0; first_seed < 200; first_seed++) {
        uint64_t seed = first_seed;
        replace_loop((pier_loop_opts){0});
        pier_bytebuf *wire = pier_bytebuf_new(loop, 0);
        pier_bytebuf *one = pier_bytebuf_new(loop, 0);
        for (message *made = sent; made < sent + MESSAGES; pier_bytebuf_clear(one)) {
            made->framing = some_framing(&seed);
            made->size = random_below(&seed, random_below(&seed, 4) ? 6 : sizeof made->data);
            fill_randomly(&seed, made->data, made->size, 1 + (uint32_t)made->size / 2);
            bool fits =
                pier_bytebuf_put_frame(one, &made->framing, made->data, made->size) == PIER_OK;
            pier_bytebuf_put(wire, pier_bytebuf_data(one), pier_bytebuf_size(one));
            made += fits;
            refused += !fits;
        }

        pier_decoder *decoder = pier_decoder_new(loop);
        size_t read = 0;
        for (pier_buf *piece; pier_bytebuf_size(wire) > 0; pier_buf_release(piece)) {
            size_t size = 1 + random_below(&seed, random_below(&seed, 3) ? 8 : 2000);
            size_t left = pier_bytebuf_size(wire);
            pier_bytebuf_take(wire, size < left ? size : left, &piece);
            assert_status(pier_decoder_feed(decoder, piece), PIER_OK);
            fail_allocations_after(random_below(&seed, 4) ? SIZE_MAX : 0);
            if (random_below(&seed, 5))
                read = read_back(decoder, sent, read, MESSAGES);
            starved += allow_allocations();
        }
        assert_int_equal(read_back(decoder, sent, read, MESSAGES), MESSAGES);
        pier_decoder_free(decoder);
        pier_bytebuf_free(one);
        pier_bytebuf_free(wire);
    }
    assert_true(refused > 0 && starved > 0);
}

TEST(any_bytes_give_the_same_frames_and_errors_however_they_are_cut)
{
    char input[1500];
    char *whole = scratch(TRANSCRIPT_SIZE);
    for (uint64_t first_seed = 0; first_seed < 1500; first_seed++) {
        uint64_t seed = first_seed;
        pier_framing framing = some_framing(&seed);
        framing.flags = random_below(&seed, PIER_FRAME_CRLF) | (random_below(&seed, 4) > 0);
        framing.limit = 4 + random_below(&seed, random_below(&seed, 2) ? 8 : 400);
        framing.width = 1 + random_below(&seed, 2);
        framing.strip = random_below(&seed, 4);
        pier_bytes bytes = {input, random_below(&seed, sizeof input)};
        fill_randomly(&seed, input, bytes.size, 1 + random_below(&seed, 3) * 20);
        snprintf(whole, TRANSCRIPT_SIZE, "%s", decode(&framing, bytes, SIZE_MAX, 0));
        for (uint32_t most = 1; most < 1000; most *= 9)
            assert_string_equal(
                decode(&framing, bytes, random_below(&seed, 50), 1 + random_below(&seed, most)),
                whole);
    }
}

static pier_status put_frame(const pier_framing *framing, pier_bytes data)
{
    pier_bytebuf *out = pier_bytebuf_new(loop, 0);
    pier_status status = pier_bytebuf_put_frame(out, framing, data.data, data.size);
    assert_true(status == PIER_OK || pier_bytebuf_size(out) == 0);
    pier_bytebuf_free(out);
    return status;
}

TEST(what_would_not_be_read_back_as_one_frame_is_not_written)
{
    const pier_framing *line = PIER_FRAMING(PIER_FRAME_LINE, .limit = 8);
    assert_status(put_frame(line, BYTES("one\ntwo")), PIER_BAD_FRAME);
    assert_status(put_frame(line, BYTES("one\r")), PIER_BAD_FRAME);
    assert_status(put_frame(line, BYTES("123456789")), PIER_TOO_LARGE);
    assert_status(
        put_frame(PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_CRLF), BYTES("one\r")),
        PIER_OK);
    const pier_framing *blank_line = PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "\r\n\r\n");
    assert_status(put_frame(blank_line, BYTES("one\r\n")), PIER_BAD_FRAME);
    assert_status(put_frame(blank_line, BYTES("one\r\n\r")), PIER_OK);
    assert_status(put_frame(PIER_FRAMING(PIER_FRAME_FIXED, .length = 2), BYTES("one")),
                  PIER_BAD_FRAME);
    const pier_framing *narrow = PIER_FRAMING(PIER_FRAME_LENGTH, .offset = 1, .width = 1);
    assert_status(put_frame(narrow, (pier_bytes){scratch(256), 256}), PIER_OK);
    assert_status(put_frame(narrow, (pier_bytes){scratch(257), 257}), PIER_TOO_LARGE);
    assert_status(put_frame(narrow, BYTES("")), PIER_BAD_FRAME);
    assert_status(put_frame(PIER_FRAMING(PIER_FRAME_CUSTOM, .decode = scan_to_the_end), BYTES("x")),
                  PIER_INVALID);
}

/* A frame ends at the byte that the context points to. The search stops after 4 bytes. */
static pier_status scan_for_byte(void *byte, pier_scan *scan)
{
    const uint8_t *found = memchr(scan->data, *(char *)byte, scan->size);
    scan->length = found ? (uint64_t)(found - scan->data) + 1 : 0;
    if (found)
        return scan->length <= 4 ? PIER_OK : PIER_TOO_LARGE;
    return scan->size < 4 ? PIER_INCOMPLETE : PIER_TOO_LARGE;
}

TEST(a_frame_is_skipped_only_if_its_end_is_known_and_is_otherwise_no_reason_to_read_on)
{
    char byte = ';';
    const pier_framing *framing = PIER_FRAMING(PIER_FRAME_CUSTOM, .flags = PIER_FRAME_DISCARD,
                                               .decode = scan_for_byte, .context = &byte);
    assert_string_equal(decode(framing, BYTES("too long;ok;endless"), SIZE_MAX, 0),
                        "<TOO_LARGE>[ok;]<BAD_FRAME>");
}

TEST(each_read_asks_the_decoder_anew_and_a_new_limit_does_not_restart_a_search)
{
    char byte = ';';
    const pier_framing *framing =
        PIER_FRAMING(PIER_FRAME_CUSTOM, .decode = scan_for_byte, .context = &byte);
    pier_decoder *decoder = pier_decoder_new(loop);
    pier_buf *frame;
    feed(decoder, "0,", 2);
    assert_status(pier_decoder_next(decoder, framing, &frame), PIER_INCOMPLETE);
    byte = ',';
    next(decoder, framing, "0,");

    size_t looks = 0;
    for (uint32_t limit = 1; limit <= 100; limit++) {
        feed(decoder, "0", 1);
        framing = PIER_FRAMING(PIER_FRAME_CUSTOM, .limit = limit, .decode = scan_netstring,
                               .context = &looks);
        assert_status(pier_decoder_next(decoder, framing, &frame), PIER_INCOMPLETE);
    }
    assert_int_equal(looks, 100);
    pier_decoder_free(decoder);
}

TEST(a_frame_of_a_known_length_and_a_full_growing_buffer_take_no_more_than_their_size)
{
    enum { PIECE = 64 * 1024, PIECES = 16 };
    pier_decoder *decoder = pier_decoder_new(loop);
    pier_bytebuf *bytebuf = pier_bytebuf_new(loop, PIECES * PIECE + 4);
    uint8_t *zeros = scratch(PIECE);
    pier_buf *frame;
    feed(decoder, "\0\x10\0\0", 4);
    pier_bytebuf_put(bytebuf, zeros, 4);
    for (int i = 0; i < PIECES; i++) {
        assert_status(pier_decoder_next(decoder, PIER_FRAMING(PIER_FRAME_LENGTH), &frame),
                      PIER_INCOMPLETE);
        feed(decoder, zeros, PIECE);
        assert_status(pier_bytebuf_put(bytebuf, zeros, PIECE), PIER_OK);
    }
    assert_status(pier_decoder_next(decoder, PIER_FRAMING(PIER_FRAME_LENGTH), &frame), PIER_OK);
    assert_in_range(stats().buffer_bytes, 2 * MIB, 2 * MIB + KIB);
    pier_buf_release(frame);
    pier_decoder_free(decoder);
    pier_bytebuf_free(bytebuf);
}

static pier_status note_sizes(void *context, pier_scan *scan)
{
    (void)context;
    assert_true(scan->size >= scan->state[0]);
    scan->state[0] = scan->size;
    return PIER_INCOMPLETE;
}

TEST(a_decoder_is_never_shown_less_of_a_frame_than_it_has_seen)
{
    pier_decoder *decoder = pier_decoder_new(loop);
    pier_framing framing = {sizeof framing, PIER_FRAME_CUSTOM, .decode = note_sizes};
    pier_buf *frame;
    feed(decoder, scratch(MIB), MIB);
    assert_status(pier_decoder_next(decoder, &framing, &frame), PIER_INCOMPLETE);
    framing.limit = 100;
    assert_status(pier_decoder_next(decoder, &framing, &frame), PIER_TOO_LARGE);
    pier_decoder_free(decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(lines_end_in_lf_or_crlf_and_the_last_may_have_no_ending),
        CASE(a_line_may_reach_the_limit_whatever_its_ending_but_not_pass_it),
        CASE(a_delimiter_may_be_any_bytes_and_may_overlap_itself),
        CASE(fixed_and_varint_frames_have_their_sizes),
        CASE(a_length_field_has_an_offset_a_width_an_order_an_adjustment_and_a_strip),
        CASE(a_bad_length_is_an_error_once_its_header_is_seen_and_a_large_one_allocates_nothing),
        CASE(discarding_recovers_from_an_oversized_frame_but_not_from_a_malformed_one),
        CASE(nothing_follows_a_discarded_line_that_has_no_ending_however_soon_the_end_is_known),
        CASE(a_framing_that_makes_no_sense_is_refused),
        CASE(a_decoder_of_ones_own_gets_the_same_limits_and_recovery),
        CASE(a_frame_that_came_in_one_piece_is_not_copied_even_behind_one_that_did_not),
        CASE(a_long_frame_that_comes_byte_by_byte_takes_linear_time),
        CASE(whatever_can_be_written_is_read_back_as_the_framing_changes_and_memory_fails),
        CASE(any_bytes_give_the_same_frames_and_errors_however_they_are_cut),
        CASE(what_would_not_be_read_back_as_one_frame_is_not_written),
        CASE(a_frame_is_skipped_only_if_its_end_is_known_and_is_otherwise_no_reason_to_read_on),
        CASE(each_read_asks_the_decoder_anew_and_a_new_limit_does_not_restart_a_search),
        CASE(a_frame_of_a_known_length_and_a_full_growing_buffer_take_no_more_than_their_size),
        CASE(a_decoder_is_never_shown_less_of_a_frame_than_it_has_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
