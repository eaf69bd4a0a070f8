/* Starting OpenSSL. */
#ifndef PIER_TLS_STARTUP_H
#define PIER_TLS_STARTUP_H

#include <stdbool.h>

/* Comes before any other call of OpenSSL's. Returns false if OpenSSL cannot be used. */
bool pier__start_openssl(void);

#endif
