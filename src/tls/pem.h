/* The blocks of a text in PEM form (RFC 7468). */
#ifndef PIER_TLS_PEM_H
#define PIER_TLS_PEM_H

#include "tls/pem_loader.h"

/* It is lent for one visit. */
typedef struct pier__pem_block {
    const char *label;   /* such as "CERTIFICATE" */
    const char *headers; /* the lines that say how an old form of key is encrypted; may be empty */
    const unsigned char *data;
    long size;
} pier__pem_block;

/* A visitor that fails gives its reason to pier__pem_fail(). That ends the visits. */
typedef pier_status pier__pem_visitor(pier__pem_loader *loader, const pier__pem_block *block,
                                      void *context);

static inline bool pier__pem_is_set(const pier_pem *pem)
{
    return pem->path || pem->text || pem->data || pem->size;
}

/* Visits every block, or refuses the text: no block is passed over. Afterwards the reader's place
 * is the text as a whole. PIER_BAD_CREDENTIAL, PIER_TOO_LARGE, PIER_INVALID, PIER_NO_MEMORY, or a
 * status of pier_file_load(). */
pier_status pier__pem_visit(pier__pem_loader *loader, const pier_pem *pem, pier__pem_visitor *visit,
                            void *context);

#endif
