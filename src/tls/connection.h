/* One connection: the state of a TLS layer. */
#ifndef PIER_TLS_CONNECTION_H
#define PIER_TLS_CONNECTION_H

#include "tls/settings.h"

/* Its `free` takes a connection that is only partly made, too. */
extern const pier_layer pier__tls_layer;

extern const pier__tls_hooks pier__connection_hooks;

#endif
