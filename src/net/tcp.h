/* TCP sockets: what listening and connecting share. */
#ifndef PIER_NET_TCP_H
#define PIER_NET_TCP_H

#include "loop/loop.h"

/* Checks and copies the options of a listen or a connect. A source address sets the family. */
pier_status pier__tcp_read_opts(pier_tcp_opts *opts, const pier_tcp_opts *given);

/* A copy of the arguments of a connect by name. It must not move. */
typedef struct pier__tcp_target {
    pier_tcp_opts opts;
    pier_addr source;
    char host[PIER_HOST_SIZE];
    uint16_t port;
} pier__tcp_target;

pier_status pier__tcp_target_read(pier__tcp_target *target, const char *host, uint16_t port,
                                  const pier_tcp_opts *opts);

/* Opens a socket of the family of `addr`, applies the options, and then does `last` if there is
 * one. After a failure nothing is open, and pier_loop_os_error() has the code. */
pier_status pier__tcp_open(pier_loop *loop, pier__endpoint *endpoint, const pier_addr *addr,
                           const pier_tcp_opts *opts, const pier__control *last);

/* Gives a socket that other code made the options of one that pier makes. Its keep-alive and its
 * buffers stay as they are. It fails only for a shortage. */
pier_status pier__tcp_apply_defaults(pier_loop *loop, pier__endpoint *endpoint);

/* For UDP too. */
pier_status pier__socket_address(pier_loop *loop, pier__endpoint *endpoint,
                                 pier__control_kind which, pier_addr *addr);

#endif
