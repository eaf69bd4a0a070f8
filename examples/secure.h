/* TLS for the example servers: the command-line options, the handshake, and reloading
 * certificates. */
#ifndef SECURE_H
#define SECURE_H

#include "server.h"

/* The TLS parts of --help. */
#define SECURE_USAGE " [--cert FILE [--key FILE] [--client-ca FILE]]"
#define SECURE_OPTIONS                                                                             \
    "  --cert FILE        speak TLS with this PEM chain; SIGHUP reads the files again\n"           \
    "  --key FILE         its private key (default: in the --cert file)\n"                         \
    "  --client-ca FILE   admit only clients whose certificate leads to one of these\n"

/* Parses one of those options, as take_option() does. */
bool secure_take_option(char ***argument);

/* Runs `self` as server_run() does, with TLS if the options ask for it. With TLS, the server's
 * handler receives only connections whose handshake succeeded within the server's timeout.
 * `protocols` is the ALPN list, and may be NULL. Exits if an option or a file is invalid. */
int secure_run(server *self, const char *const *protocols);

#endif
