/* One side (an "end") of TLS connections on 127.0.0.1, implemented with pier or with blocking
 * OpenSSL. */
#ifndef BENCH_TLS_END_H
#define BENCH_TLS_END_H

#include "work.h"

#include <pier/base.h>

/* The settings of blocking OpenSSL for bulk data. All zeros means a plain SSL_set_fd(). */
typedef struct tuning {
    const char *name;
    size_t write_size; /* of one SSL_write(). Default: NOISE_SIZE, as for pier */
    size_t read_ahead; /* if not 0, enables read-ahead with a buffer of this size */
    size_t buffer;     /* if not 0, adds a BIO_f_buffer() of this size to the socket */
} tuning;

typedef struct setup {
    const struct kit *kit;
    const suite *suite;
    /* For blocking OpenSSL: */
    tuning tuning;
    bool resumes;
    bool releases_buffers;
    /* For pier: */
    bool reads; /* use pier_read() and not pier_recv() */
    const pier_allocator *allocator;
} setup;

/* The first member of each implementation's own struct. */
typedef struct end {
    setup how;
    bool is_server;
    uint16_t port; /* the server's */
    transfer transfer;
} end;

/* The client and the server run the same job concurrently. */
typedef enum job {
    OPEN,  /* open the one connection that transfers use */
    MOVE,  /* the server sends `amount` bytes on it, a multiple of NOISE_SIZE */
    END,   /* the server ends it, and the client checks that no more data arrived */
    VISIT, /* `amount` connections in sequence: handshake, echo, shut down both ways, close */
    STAY,  /* `amount` more connections, which are left idle after the echo */
    JOBS
} job;

/* One implementation of an end. A job returns when it is done, and any failure exits the
 * program. */
typedef struct kit {
    end *(*make)(end base); /* a server listens, and sets its port */
    void (*jobs[JOBS])(end *self, size_t amount);
    void (*free)(end *self);
} kit;

extern const kit with_pier, with_openssl;

enum { MAX_STAYING = 800 };

#endif
