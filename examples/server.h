/* The command line, start-up and shutdown that the example servers share. */
#ifndef SERVER_H
#define SERVER_H

#include "program.h"

typedef struct server {
    /* Set by the program. */
    const char *usage, *about, *options; /* the program's own parts of --help */
    /* Optional. Parses one of the program's own options, as take_option() does. */
    bool (*take_option)(char ***argument);
    const char *operand_name;   /* NULL if the program takes no operand */
    const char *timeout_option; /* default: --timeout */
    pier_time timeout;          /* the default value of that option */
    pier_time grace;            /* how long connections may continue after an interrupt */
    pier_group *group;          /* optional; set it before server_run() */
    pier_handler *on_connection;
    void (*on_udp)(pier_udp *udp); /* if set, the server uses UDP instead of TCP */

    /* Set by server_init(). */
    const char *host;
    uint16_t port;
    const char *operand;
} server;

/* Parses the command line and creates the loop. Exits after --help or an error. */
void server_init(server *self, int argc, char **argv);

/* Listens, prints the address, and serves until an interrupt or a termination signal arrives. Then
 * it frees the loop, and returns the exit status. */
int server_run(server *self);

#endif
