/* The limits on resuming a session, and a client's session cache, whose key is the host name and
 * port. Any thread may call these functions. */
#ifndef PIER_TLS_SESSIONS_H
#define PIER_TLS_SESSIONS_H

#include <pier/status.h>

#include <openssl/ssl.h>

typedef struct pier__session_cache pier__session_cache;

/* Returns NULL if memory runs out. */
pier__session_cache *pier__session_cache_new(void);

/* Does nothing if `sessions` is NULL. */
void pier__session_cache_free(pier__session_cache *sessions);

/* Stores a copy of `session`, and evicts the oldest session if the cache is full. Does nothing if
 * memory runs out. */
void pier__session_cache_put(pier__session_cache *sessions, const char *host, uint16_t port,
                             const SSL_SESSION *session);

/* Removes the newest session for `host` and `port`, and sets it on `ssl`. If there is no session,
 * or if the session has expired, `ssl` is unchanged. The only error is PIER_NO_MEMORY. The session
 * is removed because a TLS 1.3 ticket that is used twice lets an observer link the two connections.
 */
pier_status pier__session_cache_resume(pier__session_cache *sessions, const char *host,
                                       uint16_t port, SSL *ssl);

/* Records in a new session of `ssl` when the peer's certificates expire, and which server name the
 * session is for. A client passes an empty name, because its cache is already indexed by name.
 * Returns false on failure. */
bool pier__session_set_limits(SSL_SESSION *session, SSL *ssl, pier_bytes name);

/* Returns whether the limits that pier__session_set_limits() recorded allow the session to be
 * resumed now, for `name`. Returns false if `session` is NULL. */
bool pier__session_is_usable(SSL_SESSION *session, pier_bytes name);

#endif
