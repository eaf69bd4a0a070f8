/* Fuzzes pier-serve's HTTP parser. A head must end in the same place however it arrives. An
 * accepted request must mean the same when it is rewritten in plain form. A range must lie within
 * its file. */
#include "fuzz.h"

#include "http.h"

#include <strings.h>

static size_t find_head(const char *data, size_t size)
{
    size_t whole = http_head_size(data, size, 0);
    size_t dripped = 0;
    for (size_t shown = 1; shown <= size && !dripped; shown++)
        dripped = http_head_size(data, shown, shown - 1);
    REQUIRE(whole == dripped && whole <= size);
    return whole;
}

static void check_range(const char *header, uint64_t file_size)
{
    http_range range;
    int status = http_choose_range(header, file_size, &range);
    REQUIRE(range.offset <= file_size && range.size <= file_size - range.offset);
    if (status != HTTP_PARTIAL) {
        REQUIRE(status == HTTP_BAD_RANGE || (status == HTTP_OK && range.size == file_size));
        return;
    }
    const char *bounds = header + strlen("bytes=");
    REQUIRE(range.size > 0 && !bounds[strspn(bounds, "0123456789-")]);
    uint64_t last = strtoull(strchr(bounds, '-') + 1, NULL, 10);
    uint64_t end = range.offset + range.size;
    if (*bounds == '-') {
        REQUIRE(end == file_size && range.size == (last < file_size ? last : file_size));
    } else {
        bool is_open = bounds[strlen(bounds) - 1] == '-' || last >= file_size;
        REQUIRE(range.offset == strtoull(bounds, NULL, 10));
        REQUIRE(end == (is_open ? file_size : last + 1));
    }
}

static void check_restated(const http_request *request)
{
    char *head;
    size_t size;
    FILE *text = open_memstream(&head, &size);
    REQUIRE(text);
    fprintf(text, "%s /", request->head_only ? "HEAD" : "GET");
    for (const char *at = request->path; *at; at++)
        fprintf(text, "%%%02X", (uint8_t)*at);
    fprintf(text, " HTTP/1.1\r\nHost: x\r\n%s", request->keep_alive ? "" : "Connection: close\r\n");
    if (request->range)
        fprintf(text, "Range: %s\r\n", request->range);
    fputs("\r\n", text);
    REQUIRE(fclose(text) == 0);

    http_request again;
    REQUIRE(http_head_size(head, size, 0) == size && http_parse(head, size, &again) == HTTP_OK);
    REQUIRE(again.head_only == request->head_only && again.keep_alive == request->keep_alive);
    REQUIRE(strcmp(again.path, request->path) == 0 && !again.range == !request->range);
    REQUIRE(!again.range || strcmp(again.range, request->range) == 0);
    free(head);
}

static void check_accepted(const char *head, size_t size, const http_request *request)
{
    static const char body[] = "transfer-encoding:";
    for (size_t i = 0; i + 1 < size; i++) {
        REQUIRE(head[i] != '\0' && (head[i] != '\r' || head[i + 1] == '\n'));
        if (head[i] == '\n' && size - i > sizeof body && request->keep_alive)
            REQUIRE(strncasecmp(head + i + 1, body, strlen(body)) != 0);
    }
    REQUIRE(*http_media_type(request->path));
    const uint64_t sizes[] = {0, 1, 1000, INT64_MAX};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        check_range(request->range, sizes[i]);
    check_restated(request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input rest = {data, size};
    for (size_t length; (length = find_head((const char *)rest.data, rest.size));) {
        const char *original = (const char *)take(&rest, length).data;
        char *head = copy_of(original, length);
        http_request request;
        int status = http_parse(head, length, &request);
        if (status == HTTP_OK)
            check_accepted(original, length, &request);
        else
            REQUIRE(!request.keep_alive &&
                    (status == HTTP_BAD_REQUEST || status == HTTP_BAD_METHOD ||
                     status == HTTP_BAD_VERSION));
        free(head);
    }
    return 0;
}
