/* A record of the AFD polls that pier makes. */
#ifndef TEST_POLL_COUNTS_H
#define TEST_POLL_COUNTS_H

#include "imports_win.h"

#include <stddef.h>

typedef struct poll_counts {
    size_t begun;
    size_t timed;   /* polls that had a timeout */
    size_t doubled; /* polls begun on a socket that already had one; Windows confuses such polls */
    size_t pending, most_pending_on_one_handle;
} poll_counts;

/* Counts from now until the test ends. A poll is pending until pier has taken its packet. */
const poll_counts *count_polls(void);

#endif
