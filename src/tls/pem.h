/* Iterating over the blocks of PEM text (RFC 7468). */
#ifndef PIER_TLS_PEM_H
#define PIER_TLS_PEM_H

#include "tls/pem_loader.h"

/* A decoded block. It is valid only during the call of the visitor. */
typedef struct pier__pem_block {
    const char *label;   /* such as "CERTIFICATE" */
    const char *headers; /* the encryption headers of a legacy key; may be empty */
    const unsigned char *data;
    long size;
} pier__pem_block;

/* To fail, a visitor returns the result of pier__pem_fail(). A failure stops the iteration. */
typedef pier_status pier__pem_visitor(pier__pem_loader *loader, const pier__pem_block *block,
                                      void *context);

static inline bool pier__pem_is_set(const pier_pem *pem)
{
    return pem->path || pem->text || pem->data || pem->size;
}

/* Calls `visit` for every block, or fails. No block is silently skipped. Afterwards the loader's
 * position refers to the whole text, with no line number.
 *
 * Besides a visitor's status or a status of pier_file_load(), the errors are:
 * - PIER_BAD_CREDENTIAL: the text is damaged.
 * - PIER_TOO_LARGE: the text is longer than PIER_MAX_PEM bytes.
 * - PIER_INVALID: `pem` does not specify exactly one source.
 * - PIER_NO_MEMORY: memory could not be allocated. */
pier_status pier__pem_visit(pier__pem_loader *loader, const pier_pem *pem, pier__pem_visitor *visit,
                            void *context);

#endif
