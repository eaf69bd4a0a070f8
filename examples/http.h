/* The part of HTTP/1.1 (RFC 9110 and 9112) that a file server needs. This module does no I/O. */
#ifndef HTTP_H
#define HTTP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HTTP_OK = 200,
    HTTP_PARTIAL = 206,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_BAD_RANGE = 416,
    HTTP_HEAD_TOO_LARGE = 431,
    HTTP_FAILED = 500,
    HTTP_BUSY = 503,
    HTTP_BAD_VERSION = 505,
};

/* A parsed request. Its strings point into the head (the request line and the headers). */
typedef struct http_request {
    bool head_only, keep_alive;
    const char *path;  /* decoded, without the leading slash */
    const char *range; /* the Range header, or NULL */
} http_request;

typedef struct http_range {
    uint64_t offset, size;
} http_range;

/* Returns the size of the head at the start of `data`, including its blank line, or 0 if the head
 * is incomplete. The caller knows that the head does not end in the first `searched` bytes. */
size_t http_head_size(const char *data, size_t size, size_t searched);

/* Parses a complete head in place. Returns HTTP_OK, or the HTTP status to reject the request
 * with. */
int http_parse(char *head, size_t size, http_request *request);

/* Chooses which bytes of a file to send. Returns HTTP_OK, HTTP_PARTIAL or HTTP_BAD_RANGE. */
int http_choose_range(const char *header, uint64_t file_size, http_range *range);

const char *http_reason(int status);
const char *http_media_type(const char *path);

#endif
