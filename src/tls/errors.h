/* Translating OpenSSL's errors to statuses. */
#ifndef PIER_TLS_ERRORS_H
#define PIER_TLS_ERRORS_H

#include <pier/status.h>

#include <openssl/ssl.h>

/* Returns the status for the fatal failure of the last call on `ssl`, and stores OpenSSL's reason
 * code or verification result in `*code`. It empties the thread's error queue. */
pier_status pier__tls_failure(const SSL *ssl, int32_t *code);

/* Call this after any other OpenSSL call has failed. It returns PIER_NO_MEMORY if the thread's
 * error queue reports a failed allocation, and otherwise `status`. It empties the queue. */
pier_status pier__no_memory_or(pier_status status);

#endif
