/* The SNI table, which maps the names in a server's certificates to its identities. */
#ifndef PIER_TLS_SNI_TABLE_H
#define PIER_TLS_SNI_TABLE_H

#include "tls/credentials.h"

typedef struct pier__sni_table {
    struct pier__sni_entry *sorted;
    size_t count;
    size_t first_count; /* how many names the first identity has */
    const pier__identity *first;
    bool has_addresses; /* an identity other than the first has an IP address as a name */
} pier__sni_table;

/* Adds an identity to a table that was initialised with zeros. The identities must be elements of
 * one array, added in order. The caller clears the table, even after a failure. The errors are
 * those of pier__names_visit(). */
pier_status pier__sni_table_add(pier__sni_table *table, const pier__identity *identity);

/* Prepares the table for use. Call it after the last identity has been added. */
void pier__sni_table_sort(pier__sni_table *table);
void pier__sni_table_clear(pier__sni_table *table);

/* Sets the identities for `name` on `ssl`: the first matching identity of each key type. `name` is
 * in normal form, or is NULL for the default identities. Returns false if memory runs out. */
bool pier__sni_table_select(const pier__sni_table *table, const char *name, SSL *ssl);

#endif
