/* Requests in Redis's protocol: finding where one ends, and taking its words. */
#ifndef REQUEST_H
#define REQUEST_H

#include <pier.h>

enum { MAX_REQUEST = 512 * 1024 * 1024, MAX_WORDS = 1024 * 1024, MAX_LINE = 64 * 1024 };

/* What is left of a request that find_request() has passed. */
typedef struct request {
    const char *next, *end;
    bool is_inline;
    size_t count; /* of all its words */
} request;

/* Its context is a `const char *`, where a failure leaves the reply that explains it. */
pier_decode_fn find_request;

request open_request(const void *data, size_t size);

/* One past the last has NULL as its data. */
pier_bytes next_word(request *self);

/* Reads a decimal number as Redis writes it: no plus sign, no space and no leading zero. */
bool parse_integer(const char *text, size_t size, int64_t *value);

#endif
