/* The POSIX definitions that the shared socket code in src/backend/sockets needs. */
#ifndef PIER_UNIX_NATIVE_H
#define PIER_UNIX_NATIVE_H

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <sys/socket.h>

typedef int pier__socket;

/* The option that lets a listener's port be bound again after a restart, but not while the port is
 * in use. */
#define PIER__SO_LISTEN_REUSE SO_REUSEADDR

/* Only Winsock needs initialisation, so these functions do nothing. */
static inline bool pier__sockets_begin(void)
{
    return true;
}

static inline void pier__sockets_end(void)
{
}

#endif
