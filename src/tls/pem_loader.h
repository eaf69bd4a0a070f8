/* What reads the files for one generation of settings, and says why it refuses them. */
#ifndef PIER_TLS_PEM_LOADER_H
#define PIER_TLS_PEM_LOADER_H

#include <pier/tls.h>

/* It begins as zeros. */
typedef struct pier__pem_loader {
    /* Files are read through a loop, so that paths and their statuses are as everywhere else in
     * pier. It is made for the first file. */
    pier_loop *loop;
    /* The latest file. A certificate and its key may share a pipe, which can be read only once. */
    char *loaded_path;
    pier_buf *loaded;

    /* The place that has been reached, for a refusal to name. Each may be zero. */
    const pier_pem *culprit;
    const char *path;
    size_t line;

    char reason[PIER_TLS_REASON_SIZE]; /* of the latest refusal */
} pier__pem_loader;

/* Notes the place and `why` as the reason, and returns `status`. If `why` is NULL or memory has run
 * out, the reason is the message of the status. */
pier_status pier__pem_fail(pier__pem_loader *loader, pier_status status, const char *why);

/* Makes `reader->loop` if need be. */
pier_status pier__pem_loader_open(pier__pem_loader *loader);

/* Runs that loop. Whatever the result, all its operations have had their callbacks afterwards. */
pier_status pier__pem_loader_run(pier__pem_loader *loader);

/* Reads a whole file of up to PIER_MAX_PEM bytes. They last until the next load or the close, and
 * are then wiped. */
pier_status pier__pem_loader_load(pier__pem_loader *loader, const char *path, pier_bytes *contents);

void pier__pem_loader_close(pier__pem_loader *loader);

#endif
