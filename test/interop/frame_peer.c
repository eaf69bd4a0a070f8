/* pier's side of netty.py: it serves one connection, and exits with 0 if both directions ended
 * well.
 *
 *     frame-peer DIRECTORY KIND [SETTING=NUMBER...]
 *
 * For the kinds line, length and varint, it sends the files 0, 1, ... of DIRECTORY/send as frames,
 * and keeps those that come as files of DIRECTORY/pier. For protobuf it answers each message. */
#include <pier.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Protobuf's keys: a field's number, and the low 3 bits for how it is written. */
#define VARINT(number) ((number) << 3 | 0)
#define FIXED64(number) ((number) << 3 | 1)
#define BYTES(number) ((number) << 3 | 2)

/* The fields of google.protobuf.UninterpretedOption, and of its NamePart. */
enum {
    NAME = BYTES(2),
    IDENTIFIER_VALUE = BYTES(3),
    POSITIVE_INT_VALUE = VARINT(4),
    NEGATIVE_INT_VALUE = VARINT(5),
    DOUBLE_VALUE = FIXED64(6),
    STRING_VALUE = BYTES(7),
    NAME_PART = BYTES(1),
    IS_EXTENSION = VARINT(2),
};

static pier_loop *loop;
static const char *directory;
static pier_framing framing = {sizeof framing};
static bool is_protobuf;

static void require(int64_t status, const char *subject)
{
    if (status >= 0)
        return;
    fprintf(stderr, "frame-peer: %s: %s\n", subject, pier_status_name(status));
    exit(EXIT_FAILURE);
}

static void require_that(bool holds, const char *subject)
{
    require(holds ? PIER_OK : PIER_INVALID, subject);
}

static pier_bytebuf *new_bytebuf(const void *data, size_t size)
{
    pier_bytebuf *bytebuf = pier_bytebuf_new(loop, 0);
    require(pier_bytebuf_put(bytebuf, data, size), "making a bytebuf");
    return bytebuf;
}

static void on_written(void *contents, const pier_result *result)
{
    require(result->status, "writing");
    pier_buf_release(contents);
}

static uint64_t get_varint(pier_bytebuf *message)
{
    uint64_t value = 0;
    require(pier_bytebuf_get_varint(message, &value), "getting a varint");
    return value;
}

static pier_bytebuf *get_bytes(pier_bytebuf *message)
{
    pier_buf *bytes;
    require(pier_bytebuf_take(message, (size_t)get_varint(message), &bytes), "getting bytes");
    pier_bytebuf *field = new_bytebuf(pier_buf_data(bytes), pier_buf_size(bytes));
    pier_buf_release(bytes);
    return field;
}

static void put_bytes(pier_bytebuf *reply, uint64_t key, pier_bytebuf *field)
{
    pier_bytebuf_put_varint(reply, key);
    pier_bytebuf_put_varint(reply, pier_bytebuf_size(field));
    pier_bytebuf_put(reply, pier_bytebuf_data(field), pier_bytebuf_size(field));
}

/* Spells a name as a .proto file does: "plain.(extension)". */
static void add_name_part(pier_bytebuf *message, pier_bytebuf *name)
{
    pier_bytebuf *part = get_bytes(message);
    require_that(get_varint(part) == NAME_PART, "a name's first field");
    pier_bytebuf *text = get_bytes(part);
    require_that(get_varint(part) == IS_EXTENSION, "a name's second field");
    bool is_extension = get_varint(part);
    require(pier_bytebuf_printf(name, "%s%s%.*s%s", pier_bytebuf_size(name) > 0 ? "." : "",
                                is_extension ? "(" : "", (int)pier_bytebuf_size(text),
                                (const char *)pier_bytebuf_data(text), is_extension ? ")" : ""),
            "spelling a name");
    pier_bytebuf_free(text);
    pier_bytebuf_free(part);
}

static void reverse_string(pier_bytebuf *message, pier_bytebuf *reply)
{
    pier_bytebuf *field = get_bytes(message);
    uint8_t *bytes = pier_bytebuf_data(field);
    for (size_t i = 0, size = pier_bytebuf_size(field); i < size / 2; i++) {
        uint8_t first = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = first;
    }
    put_bytes(reply, STRING_VALUE, field);
    pier_bytebuf_free(field);
}

static void halve_double(pier_bytebuf *message, pier_bytebuf *reply)
{
    union {
        uint64_t bits;
        double value;
    } number = {0};
    require(pier_bytebuf_get_uint(message, 8, PIER_LITTLE_ENDIAN, &number.bits), "a double");
    number.value /= 2;
    pier_bytebuf_put_varint(reply, DOUBLE_VALUE);
    pier_bytebuf_put_uint(reply, number.bits, 8, PIER_LITTLE_ENDIAN);
}

/* Every field of the reply differs from the request's, so a field that is merely copied fails the
 * test. */
static void answer(pier_stream *stream, const void *data, size_t size)
{
    pier_bytebuf *message = new_bytebuf(data, size);
    pier_bytebuf *reply = new_bytebuf(NULL, 0);
    pier_bytebuf *name = new_bytebuf(NULL, 0);
    while (pier_bytebuf_size(message) > 0) {
        uint64_t key = get_varint(message);
        if (key == NAME) {
            add_name_part(message, name);
        } else if (key == STRING_VALUE) {
            reverse_string(message, reply);
        } else if (key == DOUBLE_VALUE) {
            halve_double(message, reply);
        } else {
            require_that(key == POSITIVE_INT_VALUE || key == NEGATIVE_INT_VALUE, "a field's key");
            pier_bytebuf_put_varint(reply, key);
            pier_bytebuf_put_varint(reply, get_varint(message) + 1);
        }
    }
    if (pier_bytebuf_size(name) > 0)
        put_bytes(reply, IDENTIFIER_VALUE, name);

    pier_buf *frame;
    require(pier_bytebuf_take(reply, pier_bytebuf_size(reply), &frame), "building a reply");
    require(pier_write_frame_buf(stream, &framing, frame, on_written, frame), "replying");
    pier_bytebuf_free(name);
    pier_bytebuf_free(reply);
    pier_bytebuf_free(message);
}

static FILE *open_frame(const char *folder, unsigned number, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s/%u", directory, folder, number);
    return fopen(path, mode);
}

static void keep(const void *data, size_t size)
{
    static unsigned count;
    FILE *file = open_frame("pier", count++, "wb");
    require_that(file && (size == 0 || fwrite(data, size, 1, file) == 1) && fclose(file) == 0,
                 "keeping a frame");
}

/* Returns NULL after the last frame. */
static pier_buf *load(unsigned number)
{
    FILE *file = open_frame("send", number, "rb");
    if (!file)
        return NULL;
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    fseek(file, 0, SEEK_SET);
    pier_buf *contents = pier_buf_new(loop, size);
    require_that(contents && fread(pier_buf_data(contents), 1, size, file) == size, "loading");
    fclose(file);
    return contents;
}

/* The four ways to write a frame take turns. */
static pier_op send_frame(pier_stream *stream, unsigned number, pier_buf *contents)
{
    const void *data = pier_buf_data(contents);
    size_t size = pier_buf_size(contents);
    if (number % 4 == 0)
        return pier_write_frame(stream, &framing, data, size, on_written, contents);
    if (number % 4 == 1)
        return pier_write_frame_copy(stream, &framing, data, size, on_written, contents);
    if (number % 4 == 2)
        return pier_write_frame_buf(stream, &framing, contents, on_written, contents);
    pier_bytebuf *framed = new_bytebuf(NULL, 0);
    pier_bytebuf_put_frame(framed, &framing, data, size);
    pier_op write = pier_write_bytebuf(stream, framed, on_written, contents);
    pier_bytebuf_free(framed);
    return write;
}

static void on_frame(void *user, const pier_result *result)
{
    if (result->status == PIER_END) {
        require(pier_flush_close(result->stream, on_written, NULL), "closing");
        return;
    }
    require(result->status, "reading a frame");
    if (is_protobuf)
        answer(result->stream, result->data, (size_t)result->bytes);
    else
        keep(result->data, (size_t)result->bytes);
    require(pier_read_frame(result->stream, &framing, on_frame, user), "starting a read");
}

static void on_accepted(void *user, const pier_result *result)
{
    require(result->status, "accepting");
    pier_buf *contents;
    for (unsigned number = 0; !is_protobuf && (contents = load(number)); number++)
        require(send_frame(result->stream, number, contents), "starting a write");
    require(pier_read_frame(result->stream, &framing, on_frame, user), "starting a read");
}

static bool is_setting(const char *argument, const char *name)
{
    return strncmp(argument, name, strlen(name)) == 0 && argument[strlen(name)] == '=';
}

static void apply_setting(const char *argument)
{
    const char *equals = strchr(argument, '=');
    long value = equals ? strtol(equals + 1, NULL, 10) : 0;
    if (is_setting(argument, "crlf"))
        framing.flags |= value ? PIER_FRAME_CRLF : 0;
    else if (is_setting(argument, "keep_end"))
        framing.flags |= value ? PIER_FRAME_KEEP_MARKS : 0;
    else if (is_setting(argument, "little_endian"))
        framing.order = value ? PIER_LITTLE_ENDIAN : PIER_BIG_ENDIAN;
    else if (is_setting(argument, "offset"))
        framing.offset = (uint32_t)value;
    else if (is_setting(argument, "width"))
        framing.width = (uint32_t)value;
    else if (is_setting(argument, "adjustment"))
        framing.adjustment = (int32_t)value;
    else if (is_setting(argument, "strip") && value == 0)
        framing.flags |= PIER_FRAME_KEEP_MARKS;
    else if (is_setting(argument, "strip"))
        framing.strip = (uint32_t)value;
    else
        require(PIER_INVALID, argument);
}

int main(int argc, char **argv)
{
    require_that(argc >= 3, "usage: frame-peer DIRECTORY KIND [SETTING=NUMBER...]");
    directory = argv[1];
    is_protobuf = strcmp(argv[2], "protobuf") == 0;
    framing.kind = strcmp(argv[2], "line") == 0     ? PIER_FRAME_LINE
                   : strcmp(argv[2], "length") == 0 ? PIER_FRAME_LENGTH
                                                    : PIER_FRAME_VARINT;
    for (int i = 3; i < argc; i++)
        apply_setting(argv[i]);

    pier_listener *listener;
    pier_addr addr;
    char text[PIER_ADDR_TEXT_SIZE];
    require(pier_loop_new(NULL, &loop), "making a loop");
    require(pier_listen(loop, "127.0.0.1", 0, NULL, &listener), "listening");
    require(pier_listener_addr(listener, &addr), "getting the port");
    require(pier_accept(listener, on_accepted, NULL), "accepting");
    printf("listening on %s (%s)\n", pier_addr_format(&addr, text), pier_loop_backend(loop));
    fflush(stdout);
    require(pier_loop_run(loop), "running");
    pier_loop_free(loop);
    return EXIT_SUCCESS;
}
