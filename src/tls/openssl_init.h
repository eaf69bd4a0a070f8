/* Initialising OpenSSL. */
#ifndef PIER_TLS_OPENSSL_INIT_H
#define PIER_TLS_OPENSSL_INIT_H

#include <stdbool.h>

/* Call this before any other OpenSSL function. It returns false if OpenSSL cannot be used. */
bool pier__init_openssl(void);

#endif
