/* One generation of a pier_tls's settings. It does not change once it is made, and lasts as long as
 * any connection has it. */
#ifndef PIER_TLS_SETTINGS_H
#define PIER_TLS_SETTINGS_H

#include "tls/state.h"

/* How OpenSSL reaches the connections that will have the settings. */
typedef struct pier__tls_hooks {
    BIO_METHOD *(*new_bio_method)(
        void); /* the kind of BIO for their passages; NULL without memory */
    int (*on_new_session)(SSL *ssl, SSL_SESSION *session);     /* its callback for a new session */
    int (*on_server_name)(SSL *ssl, int *alert, void *unused); /* and for the server name */
} pier__tls_hooks;

pier_status pier__settings_new(const pier_tls_opts *given, bool is_server,
                               const pier__tls_hooks *hooks, pier__settings **made);

/* Gives up one share. NULL is ignored. */
void pier__settings_release(pier__settings *settings);

/* A share of the current settings; NULL if `tls` is none for that side. */
pier__settings *pier__settings_acquire(pier_tls *tls, bool is_server);

#endif
