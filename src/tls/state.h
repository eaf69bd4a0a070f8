/* The state that the files of this folder share. */
#ifndef PIER_TLS_STATE_H
#define PIER_TLS_STATE_H

#include "tls/sessions.h"
#include "tls/sni_table.h"

#include <pier/layer.h>

#include <stdatomic.h>

/* Any thread. */
typedef struct pier__ticket_keys pier__ticket_keys;

typedef struct pier__settings {
    atomic_size_t references;
    SSL_CTX *ssl_ctx;
    /* Where the system is asked in each handshake: a reference to the store that would otherwise
     * hold its roots. A store that `configure` puts in its place ends the system's trust. */
    X509_STORE *system_store;
    BIO_METHOD *bio_method;
    pier_time timeout;
    pier__identity *identities;
    size_t identity_count;
    pier__sni_table sni_table;
    pier__session_cache *sessions;  /* a client's, if it resumes */
    pier__ticket_keys *ticket_keys; /* a server's, if it resumes */
    uint8_t *protocols;             /* each behind its length, as they are sent */
    size_t protocols_size;
} pier__settings;

typedef struct pier__connection {
    SSL *ssl;
    pier__settings *settings; /* one share */
    /* In the normal form of tls/names.h. On a client it is the server's name. On a server it is
     * the address that the client connected to, or NULL if no choice depends on that. */
    char *host;
    uint16_t port;      /* on a client: the server's, or 0 */
    unsigned tickets;   /* on a client: how many have come */
    pier_time began_at; /* on a server */

    /* During a step. */
    pier_passage *passage;
    bool has_input; /* that of the passage is the peer's */

    pier_status failure; /* after which OpenSSL must not be called */
    int32_t failure_code;

    /* For pier_tls_get_info(), once it asks. */
    char *protocol, *peer;
    unsigned char *certificate;
    size_t certificate_size;
} pier__connection;

#endif
