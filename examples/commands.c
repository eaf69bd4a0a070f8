/* pier-kv's commands, and their replies. */
#include "commands.h"
#include "store.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBER_SIZE = sizeof "$-9223372036854775808\r\n" };

/* `text` must be a string literal, because the write borrows it. */
static bool reply(pier_stream *stream, const char *text)
{
    return pier_write(stream, text, strlen(text), NULL, NULL) > 0;
}

/* Formats a line such as ":-12" at the end of `room`. Using printf() would double the cost of a
 * request. */
static pier_bytes number_line(char room[NUMBER_SIZE], char type, int64_t number)
{
    char *start = room + NUMBER_SIZE;
    *--start = '\n';
    *--start = '\r';
    for (int64_t rest = number; rest != 0 || *start == '\r'; rest /= 10)
        *--start = (char)('0' + llabs(rest % 10));
    if (number < 0)
        *--start = '-';
    *--start = type;
    return (pier_bytes){start, (size_t)(room + NUMBER_SIZE - start)};
}

static bool reply_number(pier_stream *stream, char type, int64_t number)
{
    char room[NUMBER_SIZE];
    pier_bytes line = number_line(room, type, number);
    return pier_write_copy(stream, line.data, line.size, NULL, NULL) > 0;
}

/* Stores a value in the form of the reply to GET, so that GET needs no copy. Returns NULL if memory
 * runs out. */
static pier_buf *make_value(pier_stream *stream, pier_bytes bytes)
{
    char room[NUMBER_SIZE];
    pier_bytes head = number_line(room, '$', (int64_t)bytes.size);
    pier_buf *value = pier_buf_new(pier_stream_loop(stream), head.size + bytes.size + 2);
    if (value) {
        char *into = memcpy(pier_buf_data(value), head.data, head.size);
        memcpy(into + head.size, bytes.data, bytes.size);
        into[head.size + bytes.size] = '\r';
        into[head.size + bytes.size + 1] = '\n';
    }
    return value;
}

static pier_bytes bytes_of(pier_buf *value)
{
    const char *text = pier_buf_data(value);
    return next_word(&(request){text, text + pier_buf_size(value)});
}

static bool run_ping(pier_stream *stream, request *words)
{
    if (words->count == 1)
        return reply(stream, "+PONG\r\n");
    pier_buf *value = make_value(stream, next_word(words));
    bool replied = pier_write_buf(stream, value, NULL, NULL) > 0;
    pier_buf_release(value);
    return replied;
}

/* The write holds a reference to the value, so the key can be set or deleted while it is
 * pending. */
static bool run_get(pier_stream *stream, request *words)
{
    pier_buf *value = store_get(next_word(words));
    return value ? pier_write_buf(stream, value, NULL, NULL) > 0 : reply(stream, "$-1\r\n");
}

static bool run_set(pier_stream *stream, request *words)
{
    if (words->count > 3)
        return reply(stream, "-ERR SET takes no options here\r\n");
    pier_bytes key = next_word(words);
    bool stored = store_set(key, make_value(stream, next_word(words)));
    return reply(stream, stored ? "+OK\r\n" : "-OOM out of memory\r\n");
}

static bool run_del(pier_stream *stream, request *words)
{
    int64_t removed = 0;
    for (size_t i = 1; i < words->count; i++)
        removed += store_remove(next_word(words));
    return reply_number(stream, ':', removed);
}

static bool run_incr(pier_stream *stream, request *words)
{
    pier_bytes key = next_word(words);
    pier_buf *value = store_get(key);
    pier_bytes old = value ? bytes_of(value) : (pier_bytes){"0", 1};
    int64_t number;
    if (!parse_integer(old.data, old.size, &number))
        return reply(stream, "-ERR value is not an integer or out of range\r\n");
    if (number == INT64_MAX)
        return reply(stream, "-ERR increment or decrement would overflow\r\n");
    char room[NUMBER_SIZE];
    pier_bytes line = number_line(room, ':', number + 1);
    pier_bytes digits = {(const char *)line.data + 1, line.size - strlen(":\r\n")};
    if (!store_set(key, make_value(stream, digits)))
        return reply(stream, "-OOM out of memory\r\n");
    return reply_number(stream, ':', number + 1);
}

static const struct command {
    const char *name;
    size_t least, most; /* the number of words, including the command's name */
    bool (*run)(pier_stream *stream, request *words);
} commands[] = {
    {"get", 2, 2, run_get},   {"set", 3, SIZE_MAX, run_set}, {"del", 2, SIZE_MAX, run_del},
    {"incr", 2, 2, run_incr}, {"ping", 1, 2, run_ping},
};

static bool is_named(pier_bytes word, const char *name)
{
    const unsigned char *letters = word.data;
    size_t i = 0;
    while (i < word.size && name[i] && tolower(letters[i]) == name[i])
        i++;
    return i == word.size && !name[i];
}

bool run_command(pier_stream *stream, request *words)
{
    pier_bytes name = next_word(words);
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (!is_named(name, commands[i].name))
            continue;
        if (words->count < commands[i].least || words->count > commands[i].most)
            return reply(stream, "-ERR wrong number of arguments\r\n");
        return commands[i].run(stream, words);
    }
    return reply(stream, "-ERR unknown command; there are PING, SET, GET, DEL and INCR\r\n");
}
