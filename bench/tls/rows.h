/* The kinds of rows that pier-tls-bench has. */
#ifndef BENCH_TLS_ROWS_H
#define BENCH_TLS_ROWS_H

#include "pair.h"

typedef struct row {
    const char *name;
    const suite *suite;
    bool is_pier[SIDES]; /* the sides that are measured; the other is blocking OpenSSL */
    bool reads, resumes; /* see the same fields in `setup` */
    bool is_untuned;     /* blocking OpenSSL is left with its defaults */
} row;

/* speed.c */

void measure_transfer(const row *work, placement where);
void measure_handshakes(const row *work, placement where);

/* memory.c */

/* This must be called before any other use of OpenSSL. */
void watch_openssl_memory(void);

void print_memory_heading(const char *title, const char *peer);
void measure_idle_memory(const row *work, placement where);

#endif
