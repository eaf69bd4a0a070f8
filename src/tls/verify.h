/* Verifying the peer's certificates. */
#ifndef PIER_TLS_VERIFY_H
#define PIER_TLS_VERIFY_H

#include "tls/state.h"

/* The callback for SSL_CTX_set_cert_verify_callback(). OpenSSL verifies the chain, and then a
 * client checks the host name. Returns 1 if the checks pass, and otherwise 0. */
int pier__verify(X509_STORE_CTX *store_ctx, void *unused);

pier__connection *pier__connection_of(X509_STORE_CTX *store_ctx);

/* Fails the handshake because of a local error, such as a lack of memory. Returns 0. */
int pier__verify_fail(X509_STORE_CTX *store_ctx, pier_status status, int32_t os_error);

/* Reports an error in the peer's leaf certificate to the verify callback, as OpenSSL does with the
 * errors that it finds. Returns 1 if the callback accepts the certificate, and otherwise 0. */
int pier__verify_reject(X509_STORE_CTX *store_ctx, int error);

/* Makes a client's settings also trust the servers that the system trusts. The settings must
 * already use pier__verify(). The call may block. If `is_only_trust` is true, it fails on a POSIX
 * system that has no roots. Each platform defines this function. */
pier_status pier__trust_system(pier__settings *settings, pier__pem_loader *loader,
                               bool is_only_trust);

#endif
