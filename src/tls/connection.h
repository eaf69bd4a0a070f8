/* The TLS layer. Its state is a pier__connection. */
#ifndef PIER_TLS_CONNECTION_H
#define PIER_TLS_CONNECTION_H

#include "tls/settings.h"

/* The layer's `free` function also accepts a connection that is only partly initialised. */
extern const pier_layer pier__tls_layer;

extern const pier__tls_hooks pier__connection_hooks;

#endif
