/* Reading certificates and private keys from PEM. The reason for a failure is recorded in the
 * loader. */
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

/* Reads the certificates from PEM that the application supplied, and fails if there are none. The
 * caller frees `*certificates`, even after a failure. If `store` is not NULL, the certificates and
 * any revocation lists are also added to it. */
pier_status pier__certificates_read(pier__pem_loader *loader, const pier_pem *pem,
                                    X509_STORE *store, pier__certificates **certificates);
void pier__certificates_free(pier__certificates *certificates);

/* Adds the certificates and revocation lists of a system file to `store`, and adds the number of
 * certificates to `*count`. */
pier_status pier__roots_read(pier__pem_loader *loader, const char *path, X509_STORE *store,
                             size_t *count);

/* Reads a certificate chain and its key into `identity`, which must be zeroed. The caller clears
 * `identity`, even after a failure. */
pier_status pier__identity_read(pier__pem_loader *loader, const pier_identity *given,
                                pier__identity *identity);
void pier__identity_clear(pier__identity *identity);

/* Checks that OpenSSL accepts the identity, by using it on a temporary SSL object. OpenSSL rejects
 * a weak certificate only when the certificate is used. */
pier_status pier__identity_check(const pier__identity *identity, SSL_CTX *ssl_ctx);
bool pier__identity_use(const pier__identity *identity, SSL *ssl);

#endif
