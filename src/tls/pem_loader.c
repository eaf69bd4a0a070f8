/* Loading PEM files on the caller's thread, and formatting the reason for a failure. */
#include "tls/pem_loader.h"

#include <pier/buf.h>
#include <pier/file.h>
#include <pier/loop.h>

#include <openssl/crypto.h>

#include <stdio.h>
#include <string.h>

/* Only the end of a longer path is shown, so that the reason always has space for the cause. */
enum { MAX_SHOWN_PATH = 300 };

static const char *shown_part(const char *path)
{
    size_t size = strlen(path);
    const char *start = path + (size > MAX_SHOWN_PATH ? size - MAX_SHOWN_PATH : 0);
    while ((*start & 0xC0) == 0x80) /* skip UTF-8 continuation bytes */
        start++;
    return start;
}

pier_status pier__pem_fail(pier__pem_loader *loader, pier_status status, const char *why)
{
    char line[32] = "";
    if (loader->line)
        snprintf(line, sizeof line, "line %lu: ", (unsigned long)loader->line);
    snprintf(loader->reason, sizeof loader->reason, "%s%s%s%s",
             loader->path ? shown_part(loader->path) : "", loader->path ? ": " : "", line,
             why && status != PIER_NO_MEMORY ? why : pier_status_message(status));
    return status;
}

pier_status pier__pem_loader_open(pier__pem_loader *loader)
{
    return loader->loop
               ? PIER_OK
               : pier_loop_new(PIER_OPTS(pier_loop_opts, .backend = "default"), &loader->loop);
}

typedef struct loading {
    pier_status status;
    pier_buf *contents;
} loading;

static void on_loaded(void *user, const pier_result *result)
{
    *(loading *)user = (loading){result->status, pier_buf_retain(result->buf)};
}

static void forget_file(pier__pem_loader *loader)
{
    if (loader->loaded)
        OPENSSL_cleanse(pier_buf_data(loader->loaded), pier_buf_size(loader->loaded));
    pier_buf_release(loader->loaded);
    OPENSSL_free(loader->loaded_path);
    loader->loaded = NULL;
    loader->loaded_path = NULL;
}

static pier_status load_file(pier__pem_loader *loader, const char *path)
{
    forget_file(loader);
    pier_status status = pier__pem_loader_open(loader);
    if (status != PIER_OK)
        return status;
    loading done = {PIER_OK};
    pier_op op = pier_file_load(loader->loop, path, PIER_MAX_PEM, NULL, on_loaded, &done);
    status = op < 0 ? (pier_status)op : pier__pem_loader_run(loader);
    loader->loaded = done.contents;
    if (status != PIER_OK || done.status != PIER_OK)
        return status == PIER_OK ? done.status : status;
    loader->loaded_path = OPENSSL_strdup(path);
    return loader->loaded_path ? PIER_OK : PIER_NO_MEMORY;
}

pier_status pier__pem_loader_load(pier__pem_loader *loader, const char *path, pier_bytes *contents)
{
    bool is_loaded = loader->loaded_path && strcmp(loader->loaded_path, path) == 0;
    pier_status status = is_loaded ? PIER_OK : load_file(loader, path);
    *contents = (pier_bytes){pier_buf_data(loader->loaded), pier_buf_size(loader->loaded)};
    return status;
}

/* If the loop fails, it is freed at once. Freeing runs the remaining callbacks while the variables
 * that they write to still exist. */
pier_status pier__pem_loader_run(pier__pem_loader *loader)
{
    pier_status status = pier_loop_run(loader->loop);
    if (status != PIER_OK)
        pier__pem_loader_close(loader);
    return status;
}

void pier__pem_loader_close(pier__pem_loader *loader)
{
    forget_file(loader);
    pier_loop_free(loader->loop);
    loader->loop = NULL;
}
