/* Choosing a server's certificate by SNI name, with a binary search of a sorted table. */
#include "tls/sni_table.h"

#include "tls/names.h"

#include <stdlib.h>
#include <string.h>

/* The key of the default identities, which serve every name that is not in the table. */
#define DEFAULT_NAME ""

typedef struct pier__sni_entry {
    char *name; /* in normal form */
    const pier__identity *identity;
} entry;

typedef struct add_context {
    pier__sni_table *table;
    const pier__identity *identity;
} add_context;

static pier_status add(void *context, const char *name)
{
    const add_context *adding = context;
    pier__sni_table *table = adding->table;
    /* The array grows whenever the count is 0 or a power of two. */
    if ((table->count & (table->count - 1)) == 0) {
        entry *larger = OPENSSL_realloc(table->sorted, (2 * table->count + 1) * sizeof *larger);
        if (!larger)
            return PIER_NO_MEMORY;
        table->sorted = larger;
    }
    char *copy = OPENSSL_strdup(name);
    if (!copy)
        return PIER_NO_MEMORY;
    table->sorted[table->count++] = (entry){copy, adding->identity};
    table->has_addresses |= adding->identity != table->first && pier__name_is_address(name);
    return PIER_OK;
}

static int by_name(const void *first, const void *second)
{
    return strcmp(((const entry *)first)->name, ((const entry *)second)->name);
}

/* For equal names, a later identity sorts first. The identities are applied in this order, and
 * OpenSSL keeps the last one for each key type, so the earliest identity wins. */
static int by_name_and_rank(const void *first, const void *second)
{
    const pier__identity *one = ((const entry *)first)->identity;
    const pier__identity *other = ((const entry *)second)->identity;
    int order = by_name(first, second);
    return order ? order : (one < other) - (one > other);
}

static void sort_from(pier__sni_table *table, size_t start)
{
    if (table->count > start)
        qsort(table->sorted + start, table->count - start, sizeof(entry), by_name_and_rank);
}

/* Returns whether the names from index `start` onwards equal the names of the first identity. Both
 * ranges must be sorted. */
static bool has_names_of_first(const pier__sni_table *table, size_t start)
{
    bool is_same = table->count - start == table->first_count;
    for (size_t i = 0; is_same && i < table->first_count; i++)
        is_same = by_name(&table->sorted[i], &table->sorted[start + i]) == 0;
    return is_same;
}

/* An identity with exactly the same names as the first identity is the same site with another key
 * type. It therefore becomes a default identity too. */
pier_status pier__sni_table_add(pier__sni_table *table, const pier__identity *identity)
{
    add_context adding = {table, identity};
    size_t start = table->count;
    if (!table->first)
        table->first = identity;
    pier_status status = pier__names_visit(identity->certificate, 0, add, &adding);
    if (status != PIER_OK)
        return status;
    sort_from(table, start);
    if (identity == table->first)
        table->first_count = table->count;
    return has_names_of_first(table, start) ? add(&adding, DEFAULT_NAME) : PIER_OK;
}

void pier__sni_table_sort(pier__sni_table *table)
{
    sort_from(table, 0);
}

void pier__sni_table_clear(pier__sni_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        OPENSSL_free(table->sorted[i].name);
    OPENSSL_free(table->sorted);
}

static int compare_with_name(const void *name, const void *element)
{
    return strcmp(name, ((const entry *)element)->name);
}

static const entry *find(const pier__sni_table *table, const char *name)
{
    return bsearch(name, table->sorted, table->count, sizeof(entry), compare_with_name);
}

bool pier__sni_table_select(const pier__sni_table *table, const char *name, SSL *ssl)
{
    if (table->count == 0)
        return true;
    char wildcard[PIER_NAME_SIZE];
    const entry *found = name ? find(table, name) : NULL;
    if (!found && name && pier__wildcard_for(name, wildcard))
        found = find(table, wildcard);
    if (!found)
        found = find(table, DEFAULT_NAME);

    const entry *each = found;
    while (each > table->sorted && by_name(each - 1, found) == 0)
        each--;
    for (; each < table->sorted + table->count && by_name(each, found) == 0; each++) {
        if (!pier__identity_use(each->identity, ssl))
            return false;
    }
    return true;
}
