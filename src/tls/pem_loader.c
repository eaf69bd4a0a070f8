/* Reading files on the caller's thread, and the reasons for refusals. */
#include "tls/reader.h"

#include <pier/buf.h>
#include <pier/file.h>
#include <pier/loop.h>

#include <openssl/crypto.h>

#include <stdio.h>
#include <string.h>

/* Of a longer path only the end is shown, so that the cause always has room. */
enum { MAX_SHOWN_PATH = 300 };

static const char *shown_part(const char *path)
{
    size_t size = strlen(path);
    const char *start = path + (size > MAX_SHOWN_PATH ? size - MAX_SHOWN_PATH : 0);
    while ((*start & 0xC0) == 0x80) /* the rest of a character in UTF-8 */
        start++;
    return start;
}

pier_status pier__refuse(pier__reader *reader, pier_status status, const char *why)
{
    char line[32] = "";
    if (reader->line)
        snprintf(line, sizeof line, "line %lu: ", (unsigned long)reader->line);
    snprintf(reader->reason, sizeof reader->reason, "%s%s%s%s",
             reader->path ? shown_part(reader->path) : "", reader->path ? ": " : "", line,
             why && status != PIER_NO_MEMORY ? why : pier_status_message(status));
    return status;
}

pier_status pier__reader_open(pier__reader *reader)
{
    return reader->loop
               ? PIER_OK
               : pier_loop_new(PIER_OPTS(pier_loop_opts, .backend = "default"), &reader->loop);
}

typedef struct loading {
    pier_status status;
    pier_buf *contents;
} loading;

static void on_loaded(void *user, const pier_result *result)
{
    *(loading *)user = (loading){result->status, pier_buf_retain(result->buf)};
}

static void forget_file(pier__reader *reader)
{
    if (reader->loaded)
        OPENSSL_cleanse(pier_buf_data(reader->loaded), pier_buf_size(reader->loaded));
    pier_buf_release(reader->loaded);
    OPENSSL_free(reader->loaded_path);
    reader->loaded = NULL;
    reader->loaded_path = NULL;
}

static pier_status load_file(pier__reader *reader, const char *path)
{
    forget_file(reader);
    pier_status status = pier__reader_open(reader);
    if (status != PIER_OK)
        return status;
    loading done = {PIER_OK};
    pier_op op = pier_file_load(reader->loop, path, PIER_MAX_PEM, NULL, on_loaded, &done);
    status = op < 0 ? (pier_status)op : pier__reader_run(reader);
    reader->loaded = done.contents;
    if (status != PIER_OK || done.status != PIER_OK)
        return status == PIER_OK ? done.status : status;
    reader->loaded_path = OPENSSL_strdup(path);
    return reader->loaded_path ? PIER_OK : PIER_NO_MEMORY;
}

pier_status pier__reader_load(pier__reader *reader, const char *path, pier_bytes *contents)
{
    bool is_loaded = reader->loaded_path && strcmp(reader->loaded_path, path) == 0;
    pier_status status = is_loaded ? PIER_OK : load_file(reader, path);
    *contents = (pier_bytes){pier_buf_data(reader->loaded), pier_buf_size(reader->loaded)};
    return status;
}

/* Freeing a loop that has failed delivers its callbacks, while what they write to still exists. */
pier_status pier__reader_run(pier__reader *reader)
{
    pier_status status = pier_loop_run(reader->loop);
    if (status != PIER_OK)
        pier__reader_close(reader);
    return status;
}

void pier__reader_close(pier__reader *reader)
{
    forget_file(reader);
    pier_loop_free(reader->loop);
    reader->loop = NULL;
}
