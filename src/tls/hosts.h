/* A server's identities by the names in their certificates. */
#ifndef PIER_TLS_HOSTS_H
#define PIER_TLS_HOSTS_H

#include "tls/credentials.h"

typedef struct pier__hosts {
    struct pier__host *sorted;
    size_t count;
    size_t first_count; /* how many names the first identity has */
    const pier__identity *first;
    bool has_addresses; /* among the names of the other identities */
} pier__hosts;

/* Adds the next element of an array of identities to a table that began as zeros. The caller clears
 * the table even after a failure. It fails as pier__names_visit() does. */
pier_status pier__hosts_add(pier__hosts *hosts, const pier__identity *identity);

/* Makes the table ready for use, once it has all its identities. */
void pier__hosts_sort(pier__hosts *hosts);
void pier__hosts_clear(pier__hosts *hosts);

/* Gives a connection the identities for `name`, which is in normal form or NULL: of each type of
 * key, the first. Returns false without memory. */
bool pier__hosts_serve(const pier__hosts *hosts, const char *name, SSL *ssl);

#endif
