/* What the example servers share: their command line, opening their socket, and ending. */
#ifndef SERVER_H
#define SERVER_H

#include "program.h"

typedef struct server {
    /* Set by the program. */
    const char *usage, *about, *options; /* its own parts of --help */
    /* Optional: takes an option of the program's own, as take_option() does. */
    bool (*take_option)(char ***argument);
    const char *operand_name;   /* if it takes an operand */
    const char *timeout_option; /* default: --timeout */
    pier_time timeout;          /* the default of that */
    pier_time grace;            /* how long connections may go on after an interrupt */
    pier_group *group;          /* optional, before server_run() */
    pier_handler *on_connection;
    void (*on_udp)(pier_udp *udp); /* if it is to serve datagrams instead */

    /* Set by server_init(). */
    const char *host;
    uint16_t port;
    const char *operand;
} server;

/* Reads the command line and makes the loop. Exits after --help or an error. */
void server_init(server *self, int argc, char **argv);

/* Listens, says so, and serves until it is interrupted or terminated. Then it frees the loop, and
 * returns the exit status. */
int server_run(server *self);

#endif
