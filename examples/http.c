/* The part of HTTP/1.1 that a file server needs. A bare LF ends a line, as CRLF does. */
#include "http.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

/* Returns `size` minus the length of the LF or CRLF, if any, that ends the first `size` bytes. */
static size_t before_line_end(const char *data, size_t size)
{
    if (size == 0 || data[size - 1] != '\n')
        return size;
    return size >= 2 && data[size - 2] == '\r' ? size - 2 : size - 1;
}

size_t http_head_size(const char *data, size_t size, size_t searched)
{
    for (size_t i = searched; i < size; i++) {
        if (data[i] != '\n')
            continue;
        /* A blank line ends the head, unless only blank lines precede it. */
        size_t blank = before_line_end(data, i + 1);
        size_t text = before_line_end(data, blank);
        if (text > 0 && text < blank && data[text - 1] != '\n')
            return i + 1;
    }
    return 0;
}

/* If `text` starts with `prefix`, ignoring case, returns the rest of `text`. Otherwise returns
 * NULL. `prefix` must be in lower case. */
static const char *after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++) {
        if (tolower((unsigned char)*text) != *prefix)
            return NULL;
    }
    return text;
}

static bool equals(const char *text, const char *word)
{
    const char *rest = after(text, word);
    return rest && !*rest;
}

/* Removes the text up to `separator` from `*rest`, or all of it if there is no separator. Returns
 * that text without leading and trailing blanks. */
static char *cut(char **rest, char separator)
{
    char *start = *rest + strspn(*rest, BLANKS);
    char *end = strchr(start, separator);
    *rest = end ? end + 1 : start + strlen(start);
    for (end = end ? end : *rest; end > start && strchr(BLANKS "\r", end[-1]);)
        end--;
    *end = '\0';
    return start;
}

static bool percent_decode(char *text)
{
    char *out = text;
    for (; *text; text++, out++) {
        *out = *text;
        if (*text != '%')
            continue;
        if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
            return false;
        *out = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
        if (!*out)
            return false;
        text += 2;
    }
    *out = '\0';
    return true;
}

static bool parse_target(char *target, http_request *request)
{
    target[strcspn(target, "?")] = '\0';
    const char *authority = after(target, "http://");
    if (authority)
        target += (size_t)(authority - target) + strcspn(authority, "/");
    else if (*target != '/')
        return false;
    target += strspn(target, "/");
    request->path = target;
    return percent_decode(target);
}

typedef struct headers {
    int hosts;
    bool close, keep_alive, has_body, conditional_range;
} headers;

static bool parse_header(char *line, headers *seen, http_request *request)
{
    size_t name_size = strcspn(line, ":" BLANKS);
    if (name_size == 0 || line[name_size] != ':')
        return false;
    const char *name = cut(&line, ':');
    char *value = cut(&line, '\n');

    seen->hosts += equals(name, "host");
    seen->conditional_range |= equals(name, "if-range");
    seen->has_body |= equals(name, "transfer-encoding") ||
                      (equals(name, "content-length") && !equals(value, "0"));
    if (equals(name, "range"))
        request->range = value;
    while (equals(name, "connection") && *value) {
        const char *option = cut(&value, ',');
        seen->close |= equals(option, "close");
        seen->keep_alive |= equals(option, "keep-alive");
    }
    return true;
}

/* A proxy could treat a bare CR as the end of a line, and so see different headers than this
 * server. */
static bool has_bare_cr(const char *head, size_t size)
{
    for (size_t i = 0; i + 1 < size; i++) {
        if (head[i] == '\r' && head[i + 1] != '\n')
            return true;
    }
    return false;
}

int http_parse(char *head, size_t size, http_request *request)
{
    *request = (http_request){0};
    if (memchr(head, '\0', size) || has_bare_cr(head, size))
        return HTTP_BAD_REQUEST;
    head[size - 1] = '\0';
    head += strspn(head, "\r\n");

    char *line = cut(&head, '\n');
    const char *method = cut(&line, ' ');
    char *target = cut(&line, ' ');
    bool old = strcmp(line, "HTTP/1.0") == 0;
    request->head_only = strcmp(method, "HEAD") == 0;
    if (!old && strcmp(line, "HTTP/1.1") != 0)
        return after(line, "http/") ? HTTP_BAD_VERSION : HTTP_BAD_REQUEST;

    headers seen = {0};
    while (*head && strcmp(head, "\r") != 0) {
        if (strchr(BLANKS, *head) || !parse_header(cut(&head, '\n'), &seen, request))
            return HTTP_BAD_REQUEST;
    }
    if (!request->head_only && strcmp(method, "GET") != 0)
        return HTTP_BAD_METHOD;
    if (seen.hosts > 1 || (seen.hosts == 0 && !old) || !parse_target(target, request))
        return HTTP_BAD_REQUEST;
    /* This server sends no ETag or Last-Modified, so If-Range can never match. */
    if (seen.conditional_range)
        request->range = NULL;
    /* This server does not read a request's body, so it cannot find the next request after one. */
    request->keep_alive = !seen.close && !seen.has_body && (!old || seen.keep_alive);
    return HTTP_OK;
}

/* Reads a decimal number, and returns whether there was one. A number that is too large becomes
 * UINT64_MAX. */
static bool take_number(const char **text, uint64_t *number)
{
    size_t digits = strspn(*text, DIGITS);
    *number = digits ? strtoull(*text, NULL, 10) : UINT64_MAX;
    *text += digits;
    return digits > 0;
}

int http_choose_range(const char *header, uint64_t file_size, http_range *range)
{
    *range = (http_range){0, file_size};
    const char *text = header ? after(header, "bytes=") : NULL;
    if (!text)
        return HTTP_OK;
    uint64_t first;
    uint64_t last;
    bool has_first = take_number(&text, &first);
    if (*text++ != '-')
        return HTTP_OK;
    bool has_last = take_number(&text, &last);
    /* Ignore anything except a single well-formed range, as the standard allows. */
    if (*text || (has_first ? last < first : !has_last))
        return HTTP_OK;

    if (!has_first) { /* a suffix range: the final `last` bytes */
        first = last < file_size ? file_size - last : 0;
        last = UINT64_MAX;
    }
    if (first >= file_size)
        return HTTP_BAD_RANGE;
    *range = (http_range){first, (last < file_size ? last + 1 : file_size) - first};
    return HTTP_PARTIAL;
}

const char *http_reason(int status)
{
    switch (status) {
    case HTTP_OK:
        return "OK";
    case HTTP_PARTIAL:
        return "Partial Content";
    case HTTP_BAD_REQUEST:
        return "Bad Request";
    case HTTP_FORBIDDEN:
        return "Forbidden";
    case HTTP_NOT_FOUND:
        return "Not Found";
    case HTTP_BAD_METHOD:
        return "Method Not Allowed";
    case HTTP_BAD_RANGE:
        return "Range Not Satisfiable";
    case HTTP_HEAD_TOO_LARGE:
        return "Request Header Fields Too Large";
    case HTTP_BUSY:
        return "Service Unavailable";
    case HTTP_BAD_VERSION:
        return "HTTP Version Not Supported";
    default:
        return "Internal Server Error";
    }
}

const char *http_media_type(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".txt", "text/plain; charset=utf-8"},
        {".css", "text/css"},
        {".js", "text/javascript"},
        {".json", "application/json"},
        {".pdf", "application/pdf"},
        {".png", "image/png"},
        {".jpg", "image/jpeg"},
        {".jpeg", "image/jpeg"},
        {".svg", "image/svg+xml"},
        {".mp4", "video/mp4"},
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < sizeof types / sizeof *types; i++) {
        if (equals(extension, types[i][0]))
            return types[i][1];
    }
    return "application/octet-stream";
}
