/* One connection: the state of a TLS layer. */
#ifndef PIER_TLS_CONNECTION_H
#define PIER_TLS_CONNECTION_H

#include "tls/settings.h"

#include <pier/layer.h>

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

/* Its `free` takes a connection that is only partly made, too. */
extern const pier_layer pier__tls_layer;

extern const pier__tls_hooks pier__connection_hooks;

#endif
