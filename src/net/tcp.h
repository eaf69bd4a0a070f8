/* What listening and connecting on TCP share: reading the options, and opening a socket. */
#ifndef PIER_NET_TCP_H
#define PIER_NET_TCP_H

#include "loop/loop.h"

/* Validates the options of a listen or a connect, and copies them to `opts`. If a source address is
 * set, `opts->family` becomes its family. */
pier_status pier__tcp_read_opts(pier_tcp_opts *opts, const pier_tcp_opts *given);

/* A copy of the arguments of a connect by name. The struct must not be moved, because `opts.source`
 * points into it. */
typedef struct pier__tcp_target {
    pier_tcp_opts opts;
    pier_addr source;
    char host[PIER_HOST_SIZE];
    uint16_t port;
} pier__tcp_target;

pier_status pier__tcp_target_read(pier__tcp_target *target, const char *host, uint16_t port,
                                  const pier_tcp_opts *opts);

/* Runs the application's `hook`, unless it is NULL, on a new TCP or UDP socket. */
pier_status pier__socket_run_hook(pier_loop *loop, const pier__endpoint *endpoint,
                                  const pier_addr *addr, pier_socket_hook *hook, void *context);

/* Opens a socket for the family of `addr`, applies the options and their hook, and then runs the
 * control call `last`, unless `last` is NULL. After a failure, no socket is open, and
 * pier_loop_os_error() returns the OS's error code. */
pier_status pier__tcp_open(pier_loop *loop, pier__endpoint *endpoint, const pier_addr *addr,
                           const pier_tcp_opts *opts, pier__control *last);

/* Sets pier's default options on a socket that other code created. Keep-alive and the buffer sizes
 * are not changed. This fails only if memory or file descriptors are short. */
pier_status pier__tcp_apply_defaults(pier_loop *loop, pier__endpoint *endpoint);

/* Reads an address of a TCP or UDP socket. `which` is PIER__GET_LOCAL or PIER__GET_PEER. An
 * IPv4-mapped address is converted to IPv4. */
pier_status pier__socket_address(pier_loop *loop, pier__endpoint *endpoint,
                                 pier__control_kind which, pier_addr *addr);

#endif
