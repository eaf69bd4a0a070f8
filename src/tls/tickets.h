/* A server's session tickets: the keys that protect them, and the rule for accepting them. */
#ifndef PIER_TLS_TICKETS_H
#define PIER_TLS_TICKETS_H

#include "tls/state.h"

/* Makes a server protect its tickets with rotating keys, and accept a ticket only for the name that
 * it was issued for. The caller frees `*keys`, even after a failure. The only error is
 * PIER_NO_MEMORY. */
pier_status pier__tickets_set_up(SSL_CTX *ssl_ctx, pier__ticket_keys **keys);

/* Turns the rotation off if the application has set its own ticket keys on `ssl_ctx` since
 * pier__tickets_set_up(). Servers that share sessions do that. */
pier_status pier__tickets_use_custom_keys(SSL_CTX *ssl_ctx, pier__ticket_keys *keys);

/* Does nothing if `keys` is NULL. */
void pier__ticket_keys_free(pier__ticket_keys *keys);

#endif
