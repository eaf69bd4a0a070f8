/* A server's session tickets: the keys that protect them, and which of them it accepts. */
#ifndef PIER_TLS_TICKETS_H
#define PIER_TLS_TICKETS_H

#include "tls/state.h"

/* Has a server protect its tickets with keys that rotate, and accept a ticket only under the name
 * that it was issued for. The caller frees `*keys`, even after a failure. PIER_NO_MEMORY. */
pier_status pier__tickets_set_up(SSL_CTX *ssl_ctx, pier__ticket_keys **keys);

/* Ends the rotation if the user has given `ssl_ctx` keys since, as servers that share sessions do.
 */
pier_status pier__tickets_use_custom_keys(SSL_CTX *ssl_ctx, pier__ticket_keys *keys);

/* NULL is ignored. */
void pier__ticket_keys_free(pier__ticket_keys *keys);

#endif
