/* pier-kv's commands, and their replies. */
#include "commands.h"
#include "store.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { NUMBER_SIZE = sizeof "$-9223372036854775808\r\n" };

bool parse_integer(const char *text, size_t size, int64_t *value)
{
    bool is_negative = size > 1 && *text == '-';
    if (size == 0 || (text[is_negative] == '0' && size > 1))
        return false;
    *value = 0;
    for (size_t i = is_negative; i < size; i++) {
        int digit = text[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, is_negative ? -digit : digit, value))
            return false;
    }
    return true;
}

/* `text` is a literal, so it can be borrowed. */
static bool reply(pier_stream *stream, const char *text)
{
    return pier_write(stream, text, strlen(text), NULL, NULL) > 0;
}

static bool reply_number(pier_stream *stream, char type, int64_t number)
{
    char text[NUMBER_SIZE];
    int size = snprintf(text, sizeof text, "%c%" PRId64 "\r\n", type, number);
    return pier_write_copy(stream, text, (size_t)size, NULL, NULL) > 0;
}

/* The write holds the value, so its key can be set or deleted meanwhile. */
static bool reply_value(pier_stream *stream, pier_buf *value)
{
    if (!value)
        return reply(stream, "$-1\r\n");
    return reply_number(stream, '$', (int64_t)pier_buf_size(value)) &&
           pier_write_buf(stream, value, NULL, NULL) > 0 && reply(stream, "\r\n");
}

/* A copy, since a word is a slice and would keep all that came with it. */
static bool set(pier_stream *stream, pier_buf *key, const void *value, size_t size)
{
    return store_set(key, pier_buf_copy(pier_stream_loop(stream), value, size));
}

static bool run_ping(pier_stream *stream, pier_buf *const *words, size_t count)
{
    return count == 1 ? reply(stream, "+PONG\r\n") : reply_value(stream, words[1]);
}

static bool run_get(pier_stream *stream, pier_buf *const *words, size_t count)
{
    (void)count;
    return reply_value(stream, store_get(words[1]));
}

static bool run_set(pier_stream *stream, pier_buf *const *words, size_t count)
{
    if (count > 3)
        return reply(stream, "-ERR SET takes no options here\r\n");
    bool stored = set(stream, words[1], pier_buf_data(words[2]), pier_buf_size(words[2]));
    return reply(stream, stored ? "+OK\r\n" : "-OOM out of memory\r\n");
}

static bool run_del(pier_stream *stream, pier_buf *const *words, size_t count)
{
    int64_t removed = 0;
    for (size_t i = 1; i < count; i++)
        removed += store_remove(words[i]);
    return reply_number(stream, ':', removed);
}

static bool run_incr(pier_stream *stream, pier_buf *const *words, size_t count)
{
    (void)count;
    pier_buf *old = store_get(words[1]);
    int64_t number = 0;
    if (old && !parse_integer(pier_buf_data(old), pier_buf_size(old), &number))
        return reply(stream, "-ERR value is not an integer or out of range\r\n");
    if (number == INT64_MAX)
        return reply(stream, "-ERR increment or decrement would overflow\r\n");
    char text[NUMBER_SIZE];
    int size = snprintf(text, sizeof text, ":%" PRId64 "\r\n", number + 1);
    if (!set(stream, words[1], text + 1, (size_t)size - strlen(":\r\n")))
        return reply(stream, "-OOM out of memory\r\n");
    return pier_write_copy(stream, text, (size_t)size, NULL, NULL) > 0;
}

static const struct command {
    const char *name;
    size_t least, most; /* words, with the name */
    bool (*run)(pier_stream *stream, pier_buf *const *words, size_t count);
} commands[] = {
    {"get", 2, 2, run_get},   {"set", 3, SIZE_MAX, run_set}, {"del", 2, SIZE_MAX, run_del},
    {"incr", 2, 2, run_incr}, {"ping", 1, 2, run_ping},
};

static bool is_named(pier_buf *word, const char *name)
{
    const unsigned char *letters = pier_buf_data(word);
    size_t size = pier_buf_size(word);
    size_t i = 0;
    while (i < size && name[i] && tolower(letters[i]) == name[i])
        i++;
    return i == size && !name[i];
}

bool run_command(pier_stream *stream, pier_buf *const *words, size_t count)
{
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (!is_named(words[0], commands[i].name))
            continue;
        if (count < commands[i].least || count > commands[i].most)
            return reply(stream, "-ERR wrong number of arguments\r\n");
        return commands[i].run(stream, words, count);
    }
    return reply(stream, "-ERR unknown command; there are PING, SET, GET, DEL and INCR\r\n");
}
