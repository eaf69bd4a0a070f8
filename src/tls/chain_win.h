/* A query to the Windows certificate chain engine: does Windows trust a server that presents these
 * certificates?
 *
 * A pool thread may still hold a query while the process exits and OpenSSL cleans up. Therefore
 * this module never calls OpenSSL, and it allocates with malloc(). */
#ifndef PIER_TLS_CHAIN_WIN_H
#define PIER_TLS_CHAIN_WIN_H

#include <pier/base.h>
#include <pier/status.h>

typedef struct pier__chain_query pier__chain_query;

/* The result ignores the validity dates and the host name, which pier checks with OpenSSL on every
 * platform. */
typedef enum pier__chain_trust {
    PIER__CHAIN_UNTRUSTED, /* no root for servers, or a certificate is distrusted */
    PIER__CHAIN_FAULTY,    /* the root is trusted, but a rule of Windows is broken */
    PIER__CHAIN_TRUSTED,
} pier__chain_trust;

typedef struct pier__chain_result {
    pier_status status; /* if this is a failure, the query has no result */
    int32_t os_error;
    pier__chain_trust trust;
    bool is_cache_miss; /* pier__chain_query_fetch() might find a better chain */
} pier__chain_result;

/* Makes the chain engine load its certificate stores, which it would otherwise do during the first
 * query. */
void pier__chain_engine_load(void);

/* Returns NULL if memory runs out. */
pier__chain_query *pier__chain_query_new(void);

/* Adds a certificate in DER form. Add the leaf certificate first. A failure is reported in the
 * query's result. */
void pier__chain_query_add(pier__chain_query *query, pier_bytes certificate);

/* Runs the query with only the certificates that Windows already has. It never uses the network. */
void pier__chain_query_offline(pier__chain_query *query);

/* These are the two functions of a pier_layer_work. pier__chain_query_fetch() runs the query again,
 * and lets Windows download roots and intermediates, which can take many seconds. */
void pier__chain_query_fetch(void *query);
void pier__chain_query_free(void *query);

pier__chain_result pier__chain_query_result(const pier__chain_query *query);

/* Returns a certificate of the chain that Windows built, in DER form. Index 0 is the leaf. Beyond
 * the root, the result is empty. */
pier_bytes pier__chain_query_element(const pier__chain_query *query, size_t index);

#endif
