/* When a session may be resumed; and a client's, by the host and port that gave them. Any
 * thread. */
#ifndef PIER_TLS_SESSIONS_H
#define PIER_TLS_SESSIONS_H

#include <pier/base.h>

#include <openssl/ssl.h>

typedef struct pier__session_cache pier__session_cache;

/* NULL without memory. */
pier__session_cache *pier__session_cache_new(void);

/* NULL is ignored. */
void pier__session_cache_free(pier__session_cache *sessions);

/* Keeps a copy, if there is memory for it, perhaps in the place of the oldest. */
void pier__session_cache_put(pier__session_cache *sessions, const char *host, uint16_t port,
                             const SSL_SESSION *session);

/* Removes the newest, and gives it to the caller; NULL if there is none, or it has expired. A
 * TLS 1.3 ticket that was used twice would show an onlooker that the connections belong together.
 */
SSL_SESSION *pier__session_cache_take(pier__session_cache *sessions, const char *host,
                                      uint16_t port);

/* Notes, in a session that `ssl` has made, when the peer's certificates expire and which server
 * name it is for. A client gives no name, since it keeps its sessions by name. */
bool pier__session_set_limits(SSL_SESSION *session, SSL *ssl, pier_bytes name);

/* Whether that note lets the session be resumed now, under `name`. The session may be NULL. */
bool pier__session_is_usable(SSL_SESSION *session, pier_bytes name);

#endif
