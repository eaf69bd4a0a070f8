/* OpenSSL's errors as statuses. */
#ifndef PIER_TLS_ERRORS_H
#define PIER_TLS_ERRORS_H

#include <pier/status.h>

#include <openssl/ssl.h>

/* Why the last call on `ssl` failed for good. It empties the thread's queue of errors. */
pier_status pier__tls_failure(const SSL *ssl, int32_t *code);

/* After any other call has failed: PIER_NO_MEMORY if OpenSSL gives that as a cause, and else
 * `status`. It empties the queue too. */
pier_status pier__no_memory_or(pier_status status);

#endif
