/* Fuzzes pier-kv. Requests must be the same however they arrive, and their words must account for
 * all their bytes. Each request must get exactly the reply that a simple list of keys and values
 * predicts. */
#include "frames.h"

#include "commands.h"
#include "store.h"

#include <inttypes.h>
#include <strings.h>

enum { MAX_KEPT = 4096, MAX_REPLY = MAX_KEPT + 64 };

typedef struct record {
    pier_bytes key, value; /* a value without data has been deleted */
    char number[24];
} record;

static record records[MAX_FRAMES + 1];
static size_t record_count;
static pier_bytes words[MAX_KEPT];

static record *find(pier_bytes key, bool adds)
{
    for (size_t i = 0; i < record_count; i++) {
        if (are_equal(records[i].key.data, records[i].key.size, key.data, key.size))
            return &records[i];
    }
    records[record_count] = (record){key};
    record_count += adds;
    return &records[record_count - adds];
}

/* Whether `text` is a number in its canonical form. */
static bool is_number(pier_bytes text, int64_t *number)
{
    char given[24] = "";
    char written[24];
    memcpy(given, text.data, text.size < sizeof given ? text.size : 0);
    *number = strtoll(given, NULL, 10);
    return are_equal(written, (size_t)sprintf(written, "%" PRId64, *number), text.data, text.size);
}

static int write_bulk(char *reply, pier_bytes value)
{
    if (!value.data)
        return sprintf(reply, "$-1\r\n");
    size_t size = (size_t)sprintf(reply, "$%zu\r\n", value.size);
    memcpy(reply + size, value.data, value.size);
    return (int)(size + value.size) + sprintf(reply + size + value.size, "\r\n");
}

static int increment(char *reply, record *kept)
{
    int64_t number = 0;
    if ((kept->value.data && !is_number(kept->value, &number)) || number == INT64_MAX)
        return 0;
    kept->value = (pier_bytes){kept->number, (size_t)sprintf(kept->number, "%" PRId64, number + 1)};
    return sprintf(reply, ":%s\r\n", kept->number);
}

static bool is_command(const char *name)
{
    return words[0].size == strlen(name) && strncasecmp(words[0].data, name, words[0].size) == 0;
}

/* Writes the expected reply. Returns its size, or 0 if an error is expected. */
static int predict(char *reply, size_t count)
{
    if (is_command("ping") && count <= 2)
        return count == 1 ? sprintf(reply, "+PONG\r\n") : write_bulk(reply, words[1]);
    if (is_command("get") && count == 2)
        return write_bulk(reply, find(words[1], false)->value);
    if (is_command("incr") && count == 2)
        return increment(reply, find(words[1], true));
    if (is_command("set") && count == 3) {
        find(words[1], true)->value = words[2];
        return sprintf(reply, "+OK\r\n");
    }
    int removed = 0;
    for (size_t i = 1; is_command("del") && i < count; i++) {
        record *kept = find(words[i], false);
        removed += kept->value.data != NULL;
        kept->value.data = NULL;
    }
    return is_command("del") && count > 1 ? sprintf(reply, ":%d\r\n", removed) : 0;
}

static void expect_count(input *rest, char type, size_t count)
{
    char line[32];
    size_t size = (size_t)sprintf(line, "%c%zu", type, count);
    input taken = take(rest, size);
    REQUIRE(are_equal(taken.data, taken.size, line, size));
    uint8_t end = take_byte(rest);
    REQUIRE((end == '\r' ? take_byte(rest) : end) == '\n');
}

static void skip_blanks(input *rest)
{
    while (rest->size > 0 && *rest->data && strchr(" \t\r\n", *rest->data))
        take_byte(rest);
}

static void take_words(input frame, request opened)
{
    if (!opened.is_inline)
        expect_count(&frame, '*', opened.count);
    for (size_t i = 0; i < opened.count; i++) {
        words[i] = next_word(&opened);
        if (opened.is_inline)
            skip_blanks(&frame);
        else
            expect_count(&frame, '$', words[i].size);
        REQUIRE(words[i].data == frame.data && take(&frame, words[i].size).size == words[i].size);
        for (const char *end = opened.is_inline ? "" : "\r\n"; *end; end++)
            REQUIRE(take_byte(&frame) == (uint8_t)*end);
    }
    if (opened.is_inline)
        skip_blanks(&frame);
    REQUIRE(frame.size == 0 && !next_word(&opened).data);
}

static void on_reply(void *size, const pier_result *result)
{
    REQUIRE(result->status == PIER_OK);
    *(size_t *)size = (size_t)result->bytes;
}

static void check_request(pier_buf *frame, pier_stream *server, pier_stream *client)
{
    static char expected[MAX_REPLY];
    static char reply[MAX_REPLY];
    input bytes = {pier_buf_data(frame), pier_buf_size(frame)};
    request opened = open_request(bytes.data, bytes.size);
    take_words(bytes, opened);
    if (opened.count == 0)
        return;
    size_t expected_size = (size_t)predict(expected, opened.count);
    size_t size = 0;
    REQUIRE(run_command(server, &opened));
    REQUIRE(pier_read(client, reply, sizeof reply, on_reply, &size) > 0);
    REQUIRE(pier_loop_run(shared_loop()) == PIER_OK);
    REQUIRE(expected_size
                ? are_equal(reply, size, expected, expected_size)
                : !strncmp(reply, "-ERR ", 5) && memchr(reply, '\n', size) == reply + size - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *problem = NULL;
    const pier_framing requests = *PIER_FRAMING(PIER_FRAME_CUSTOM, .limit = PIER_MAX_FRAME,
                                                .decode = find_request, .context = &problem);
    input bytes = take(&(input){data, size}, MAX_KEPT);
    transcript got = decode_every_way((pier_framing[]){requests, requests}, bytes,
                                      (input){(const uint8_t[]){2, 0, 6, 30}, 4});
    pier_stream *server;
    pier_stream *client;
    REQUIRE(pier_memory_pair(shared_loop(), &server, &client) == PIER_OK);
    for (size_t i = 0; i < got.count; i++) {
        if (got.statuses[i] == PIER_OK)
            check_request(got.frames[i], server, client);
        else if (got.statuses[i] != PIER_END && got.statuses[i] != PIER_TRUNCATED)
            REQUIRE(got.statuses[i] == PIER_BAD_FRAME && problem && *problem == '-');
    }
    pier_close(server, NULL, NULL);
    pier_close(client, NULL, NULL);
    REQUIRE(pier_loop_run(shared_loop()) == PIER_OK);
    store_clear();
    record_count = 0;
    release_frames(&got);
    check_no_buffer_is_held();
    return 0;
}
