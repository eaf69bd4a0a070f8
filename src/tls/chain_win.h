/* One question to Windows' chain engine: does it trust a server that shows these certificates?
 *
 * A pool thread may still hold a query while the process exits and OpenSSL cleans up. So nothing
 * here calls OpenSSL, and the memory comes from malloc. */
#ifndef PIER_TLS_CHAIN_WIN_H
#define PIER_TLS_CHAIN_WIN_H

#include <pier/base.h>
#include <pier/status.h>

typedef struct pier__chain_query pier__chain_query;

/* The answer leaves out the dates and the host name, which OpenSSL checks on every platform. */
typedef enum pier__chain_trust {
    PIER__CHAIN_UNTRUSTED, /* it leads to no root for servers, or a certificate is distrusted */
    PIER__CHAIN_FAULTY,    /* it leads to a trusted root, but breaks one of Windows' rules */
    PIER__CHAIN_TRUSTED,
} pier__chain_trust;

typedef struct pier__chain_result {
    pier_status status; /* a failure means that there is no answer */
    int32_t os_error;
    pier__chain_trust trust;
    bool is_cache_miss; /* a fetch might find a better chain */
} pier__chain_result;

/* Has the engine read its stores, which it would otherwise do in the first query. */
void pier__chain_engine_load(void);

/* NULL without memory. */
pier__chain_query *pier__chain_query_new(void);

/* Adds a certificate in DER form, the server's own first. A failure shows in the answer. */
void pier__chain_query_add(pier__chain_query *query, pier_bytes certificate);

/* Answers from what Windows has already, and never uses the network. */
void pier__chain_query_offline(pier__chain_query *query);

/* The two functions of a pier_layer_work. The first answers anew, and lets Windows download roots
 * and intermediates for that, which can take many seconds. */
void pier__chain_query_fetch(void *query);
void pier__chain_query_free(void *query);

pier__chain_result pier__chain_query_result(const pier__chain_query *query);

/* A certificate of the chain that Windows built, in DER form, counting from the server's own. It is
 * empty beyond the root. */
pier_bytes pier__chain_query_element(const pier__chain_query *query, size_t index);

#endif
