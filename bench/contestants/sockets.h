/* The socket calls of a server, for the libraries that leave those calls to the application. */
#ifndef BENCH_SOCKETS_H
#define BENCH_SOCKETS_H

#include "contestant.h"

enum { READ_SIZE = 64 * 1024 };

/* Listens on 127.0.0.1 and `*port`. If `*port` is 0, it receives a free port. Several loops can
 * share the port. */
int open_listener(uint16_t *port, const service *how);

/* Returns a connection to serve, or -1 once no more are waiting. */
int next_connection(int listener, const service *how);

typedef enum interest { READABLE, WRITABLE, NOTHING } interest;

/* Reads or writes on a ready connection, and returns the event to wait for next. If the result is
 * NOTHING, the caller must close the connection. `*unsent` starts as NULL, and holds the bytes that
 * the OS has not yet accepted. */
interest attend(int fd, void **unsent, const service *how);

#endif
