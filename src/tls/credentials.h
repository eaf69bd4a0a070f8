/* Certificates and keys, read from PEM. A failure leaves its reason in the reader. */
#ifndef PIER_TLS_CREDENTIALS_H
#define PIER_TLS_CREDENTIALS_H

#include "tls/pem.h"

#include <openssl/ssl.h>

typedef STACK_OF(X509) pier__certificates;

typedef struct pier__identity {
    X509 *certificate;
    pier__certificates *chain;
    EVP_PKEY *key;
} pier__identity;

/* Reads the certificates of a text that the user gave, which must have at least one. The caller
 * frees them, even after a failure. If there is a `store`, they go into it too, and so do the
 * text's revocation lists. */
pier_status pier__certificates_read(pier__pem_loader *loader, const pier_pem *pem,
                                    X509_STORE *store, pier__certificates **certificates);
void pier__certificates_free(pier__certificates *certificates);

/* Adds what a file of the system's has to `store`, and the number of its certificates to `*count`.
 */
pier_status pier__roots_read(pier__pem_loader *loader, const char *path, X509_STORE *store,
                             size_t *count);

/* Fills a zeroed identity, which the caller clears even after a failure. */
pier_status pier__identity_read(pier__pem_loader *loader, const pier_identity *given,
                                pier__identity *identity);
void pier__identity_clear(pier__identity *identity);

/* OpenSSL refuses a weak certificate only when it is put to use. */
pier_status pier__identity_check(const pier__identity *identity, SSL_CTX *ssl_ctx);
bool pier__identity_use(const pier__identity *identity, SSL *ssl);

#endif
