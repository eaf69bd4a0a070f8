/* A server's identities by the names in their certificates. */
#ifndef PIER_TLS_SNI_TABLE_H
#define PIER_TLS_SNI_TABLE_H

#include "tls/credentials.h"

typedef struct pier__sni_table {
    struct pier__sni_entry *sorted;
    size_t count;
    size_t first_count; /* how many names the first identity has */
    const pier__identity *first;
    bool has_addresses; /* among the names of the other identities */
} pier__sni_table;

/* Adds the next element of an array of identities to a table that began as zeros. The caller clears
 * the table even after a failure. It fails as pier__names_visit() does. */
pier_status pier__sni_table_add(pier__sni_table *table, const pier__identity *identity);

/* Makes the table ready for use, once it has all its identities. */
void pier__sni_table_sort(pier__sni_table *table);
void pier__sni_table_clear(pier__sni_table *table);

/* Gives a connection the identities for `name`, which is in normal form or NULL: of each type of
 * key, the first. Returns false without memory. */
bool pier__sni_table_select(const pier__sni_table *table, const char *name, SSL *ssl);

#endif
