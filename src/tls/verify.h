/* Verifying the peer's certificates. */
#ifndef PIER_TLS_VERIFY_H
#define PIER_TLS_VERIFY_H

#include "tls/state.h"

/* The callback for SSL_CTX_set_cert_verify_callback(): OpenSSL checks the chain, and then a client
 * checks the name. Returns 1 if they pass, and else 0. */
int pier__verify(X509_STORE_CTX *store_ctx, void *unused);

pier__connection *pier__connection_of(X509_STORE_CTX *store_ctx);

/* Ends the handshake with a status that says nothing about the peer. Returns 0. */
int pier__verify_fail(X509_STORE_CTX *store_ctx, pier_status status, int32_t os_error);

/* Reports a fault of the peer's own certificate as OpenSSL reports those that it finds: to the
 * verify callback. Returns 1 if that lets it pass, and else 0. */
int pier__verify_reject(X509_STORE_CTX *store_ctx, int error);

/* Has a client's settings, which verify with pier__verify() so far, also trust what the system
 * trusts for servers. It may block. If `is_only_trust`, a system without roots is a failure. Each
 * platform defines it. */
pier_status pier__trust_system(pier__settings *settings, pier__pem_loader *loader,
                               bool is_only_trust);

#endif
