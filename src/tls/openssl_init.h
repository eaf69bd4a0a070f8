/* Starting OpenSSL. */
#ifndef PIER_TLS_OPENSSL_INIT_H
#define PIER_TLS_OPENSSL_INIT_H

#include <stdbool.h>

/* Comes before any other call of OpenSSL's. Returns false if OpenSSL cannot be used. */
bool pier__init_openssl(void);

#endif
