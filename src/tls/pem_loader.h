/* The loader reads the PEM files for one generation of settings, and records where and why loading
 * failed. */
#ifndef PIER_TLS_PEM_LOADER_H
#define PIER_TLS_PEM_LOADER_H

#include <pier/tls.h>

/* Initialise a loader with zeros. */
typedef struct pier__pem_loader {
    /* Files are read through a private loop, so that paths and errors behave as everywhere else in
     * pier. The loop is created for the first file. */
    pier_loop *loop;
    /* The most recently loaded file. It is cached because a certificate and its key may come from
     * the same pipe, which can be read only once. */
    char *loaded_path;
    pier_buf *loaded;

    /* The current position, for error messages. Each field may be zero. */
    const pier_pem *culprit;
    const char *path;
    size_t line;

    char reason[PIER_TLS_REASON_SIZE]; /* the message of the latest failure */
} pier__pem_loader;

/* Records the current position and `why` as the reason for a failure, and returns `status`. If
 * `why` is NULL or `status` is PIER_NO_MEMORY, the status's own message is used instead. */
pier_status pier__pem_fail(pier__pem_loader *loader, pier_status status, const char *why);

/* Creates `loader->loop` if it does not exist yet. */
pier_status pier__pem_loader_open(pier__pem_loader *loader);

/* Runs `loader->loop`. When this returns, the callbacks of all the loop's operations have run, even
 * after a failure. */
pier_status pier__pem_loader_run(pier__pem_loader *loader);

/* Reads a whole file of up to PIER_MAX_PEM bytes. The contents stay valid until another file is
 * loaded or the loader is closed, and are then wiped. */
pier_status pier__pem_loader_load(pier__pem_loader *loader, const char *path, pier_bytes *contents);

void pier__pem_loader_close(pier__pem_loader *loader);

#endif
