/* Creating and releasing one generation of a pier_tls's settings. */
#ifndef PIER_TLS_SETTINGS_H
#define PIER_TLS_SETTINGS_H

#include "tls/state.h"

/* The functions through which OpenSSL calls the connections that use the settings. */
typedef struct pier__tls_hooks {
    BIO_METHOD *(*new_bio_method)(void);                       /* returns NULL if memory runs out */
    int (*on_new_session)(SSL *ssl, SSL_SESSION *session);     /* a client's new-session callback */
    int (*on_server_name)(SSL *ssl, int *alert, void *unused); /* a server's SNI callback */
} pier__tls_hooks;

/* Creates settings, and may block while it reads files. The caller owns one reference. On failure,
 * `*made` is NULL. */
pier_status pier__settings_new(const pier_tls_opts *given, bool is_server,
                               const pier__tls_hooks *hooks, pier__settings **made);

/* Releases one reference. Does nothing if `settings` is NULL. */
void pier__settings_release(pier__settings *settings);

/* Returns a new reference to the current settings of `tls`. Returns NULL if `tls` is NULL or was
 * created for the other role. tls.c defines this function. */
pier__settings *pier__settings_acquire(pier_tls *tls, bool is_server);

#endif
