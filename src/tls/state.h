/* The state of a TLS connection and of its settings. The callbacks that settings.c installs need
 * these structs, so they are separate from the modules that create and free them. */
#ifndef PIER_TLS_STATE_H
#define PIER_TLS_STATE_H

#include "tls/sessions.h"
#include "tls/sni_table.h"

#include <pier/layer.h>

#include <stdatomic.h>

/* A server's session ticket keys. Any thread may use them. */
typedef struct pier__ticket_keys pier__ticket_keys;

/* One generation of a pier_tls's settings. It does not change after it is created, and each
 * connection that uses it holds a reference. */
typedef struct pier__settings {
    atomic_size_t references;
    SSL_CTX *ssl_ctx;
    /* On a platform that consults the system in each handshake (Windows), a reference to the store
     * that would otherwise hold the system's roots. If `configure` replaces that store, the
     * system's roots are no longer trusted. */
    X509_STORE *system_store;
    BIO_METHOD *bio_method;
    pier_time timeout;
    pier__identity *identities;
    size_t identity_count;
    pier__sni_table sni_table;
    pier__session_cache *sessions;  /* on a client with resumption; otherwise NULL */
    pier__ticket_keys *ticket_keys; /* on a server with resumption; otherwise NULL */
    uint8_t *protocols;             /* a server's ALPN list, in wire format */
    size_t protocols_size;
} pier__settings;

/* The state of one TLS layer. */
typedef struct pier__connection {
    SSL *ssl;
    pier__settings *settings; /* the connection holds a reference */
    /* In the normal form of tls/names.h. On a client, this is the server's name. On a server, it is
     * the address that the client connected to, or NULL if the choice of certificate does not
     * depend on that address. */
    char *host;
    uint16_t port;      /* on a client: the server's port, or 0 */
    unsigned tickets;   /* on a client: how many sessions it has cached */
    pier_time began_at; /* on a server: when the handshake started */

    /* These fields are valid during a step of the layer. */
    pier_passage *passage;
    bool has_input; /* `passage->input` holds bytes from the peer */

    pier_status failure; /* once this is set, OpenSSL must not be called */
    int32_t failure_code;

    /* pier_tls_get_info() fills these in at its first call. */
    char *protocol, *peer;
    unsigned char *certificate;
    size_t certificate_size;
} pier__connection;

#endif
