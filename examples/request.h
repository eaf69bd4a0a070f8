/* Parses requests in Redis's protocol: finds where a request ends, and splits it into words. */
#ifndef REQUEST_H
#define REQUEST_H

#include <pier.h>

enum { MAX_REQUEST = 512 * 1024 * 1024, MAX_WORDS = 1024 * 1024, MAX_LINE = 64 * 1024 };

/* The unread part of a request that find_request() has accepted. */
typedef struct request {
    const char *next, *end;
    bool is_inline;
    size_t count; /* the total number of words */
} request;

/* The decoder of requests. Its context points to a `const char *`, which on failure is set to the
 * error reply. */
pier_decode_fn find_request;

request open_request(const void *data, size_t size);

/* Returns the next word. After the last word, the result's `data` is NULL. */
pier_bytes next_word(request *self);

/* Reads a decimal number as Redis writes it: no plus sign, no space and no leading zero. */
bool parse_integer(const char *text, size_t size, int64_t *value);

#endif
