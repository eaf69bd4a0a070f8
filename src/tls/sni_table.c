/* Choosing a certificate by name, in a time that hardly grows with their number. */
#include "tls/hosts.h"

#include "tls/names.h"

#include <stdlib.h>
#include <string.h>

/* The name under which the table has the identities for all hosts that it does not know. */
#define ANY_OTHER ""

typedef struct pier__host {
    char *name; /* in normal form */
    const pier__identity *identity;
} host;

typedef struct addition {
    pier__hosts *hosts;
    const pier__identity *identity;
} addition;

static pier_status add(void *context, const char *name)
{
    const addition *adding = context;
    pier__hosts *hosts = adding->hosts;
    /* It is full whenever its count is a power of two. */
    if ((hosts->count & (hosts->count - 1)) == 0) {
        host *larger = OPENSSL_realloc(hosts->sorted, (2 * hosts->count + 1) * sizeof *larger);
        if (!larger)
            return PIER_NO_MEMORY;
        hosts->sorted = larger;
    }
    char *copy = OPENSSL_strdup(name);
    if (!copy)
        return PIER_NO_MEMORY;
    hosts->sorted[hosts->count++] = (host){copy, adding->identity};
    hosts->has_addresses |= adding->identity != hosts->first && pier__name_is_address(name);
    return PIER_OK;
}

static int by_name(const void *first, const void *second)
{
    return strcmp(((const host *)first)->name, ((const host *)second)->name);
}

/* The later identity first, since the last to be used takes the place for its type of key. */
static int by_name_and_rank(const void *first, const void *second)
{
    const pier__identity *one = ((const host *)first)->identity;
    const pier__identity *other = ((const host *)second)->identity;
    int order = by_name(first, second);
    return order ? order : (one < other) - (one > other);
}

static void sort_from(pier__hosts *hosts, size_t start)
{
    if (hosts->count > start)
        qsort(hosts->sorted + start, hosts->count - start, sizeof(host), by_name_and_rank);
}

/* Whether the names from `start` on are those of the first identity. Both runs are sorted. */
static bool has_names_of_first(const pier__hosts *hosts, size_t start)
{
    bool is_same = hosts->count - start == hosts->first_count;
    for (size_t i = 0; is_same && i < hosts->first_count; i++)
        is_same = by_name(&hosts->sorted[i], &hosts->sorted[start + i]) == 0;
    return is_same;
}

/* An identity with the very names of the first is the same site with another type of key. So it
 * also serves the clients that the first serves by default. */
pier_status pier__hosts_add(pier__hosts *hosts, const pier__identity *identity)
{
    addition adding = {hosts, identity};
    size_t start = hosts->count;
    if (!hosts->first)
        hosts->first = identity;
    pier_status status = pier__names_visit(identity->certificate, 0, add, &adding);
    if (status != PIER_OK)
        return status;
    sort_from(hosts, start);
    if (identity == hosts->first)
        hosts->first_count = hosts->count;
    return has_names_of_first(hosts, start) ? add(&adding, ANY_OTHER) : PIER_OK;
}

void pier__hosts_sort(pier__hosts *hosts)
{
    sort_from(hosts, 0);
}

void pier__hosts_clear(pier__hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        OPENSSL_free(hosts->sorted[i].name);
    OPENSSL_free(hosts->sorted);
}

static int compare_with_name(const void *name, const void *entry)
{
    return strcmp(name, ((const host *)entry)->name);
}

static const host *find(const pier__hosts *hosts, const char *name)
{
    return bsearch(name, hosts->sorted, hosts->count, sizeof(host), compare_with_name);
}

bool pier__hosts_serve(const pier__hosts *hosts, const char *name, SSL *ssl)
{
    if (hosts->count == 0)
        return true;
    char wildcard[PIER_NAME_SIZE];
    const host *found = name ? find(hosts, name) : NULL;
    if (!found && name && pier__wildcard_for(name, wildcard))
        found = find(hosts, wildcard);
    if (!found)
        found = find(hosts, ANY_OTHER);

    const host *each = found;
    while (each > hosts->sorted && by_name(each - 1, found) == 0)
        each--;
    for (; each < hosts->sorted + hosts->count && by_name(each, found) == 0; each++) {
        if (!pier__identity_use(each->identity, ssl))
            return false;
    }
    return true;
}
