/* The interface between the workloads, which are written once, and a library under test (a
 * "contestant"). Each benchmark program consists of the workloads and one file that defines
 * `library`. */
#ifndef BENCH_CONTESTANT_H
#define BENCH_CONTESTANT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BLOCK = 4096, DATAGRAM = 1200, BATCH = 32 };

/* The settings of an echo server. */
typedef struct service {
    size_t reply_size; /* if not 0, in replies of this size, with one write call each */
    size_t loops;      /* if not 0, on this many threads */
    bool hangs_up;     /* close each connection as soon as it is accepted */
    bool by_hand;      /* other libraries batch replies and inherit socket options */
    bool polls;        /* the program does the I/O, and the library only reports readiness */
    bool asks_first;   /* wait until the socket is writable before each reply */
} service;

typedef struct job {
    size_t runs;
    void *request;  /* the library's, if it needs one */
    char apart[48]; /* padding, so that each job has its own cache line */
} job;

typedef struct reader {
    void *block; /* aligned for direct I/O */
    uint64_t offset;
    void *request; /* the library's, if it needs one */
} reader;

/* A function is NULL if the library lacks the feature. In the comments, "->" names the function
 * that the contestant calls when the work is done. */
typedef struct contestant {
    const char *(*open)(void); /* creates the loop, and returns the library's version */
    void (*run)(void);         /* until `stop` */
    void (*step)(void);        /* one loop iteration, without waiting */
    void (*stop)(void);

    uint16_t (*listen)(const service *how); /* on 127.0.0.1; returns the port */

    void (*make_timers)(size_t count);
    void (*start_timer)(size_t index, uint32_t after_us); /* -> timer_fired */
    void (*move_timer)(size_t index, uint32_t after_us);

    void (*post)(void *token);    /* from another thread -> post_arrived */
    void (*start_job)(job *self); /* -> do_job on the pool, then job_done */

    void (*open_file)(const char *path, bool direct);
    void (*read_block)(reader *self);                  /* of the open file -> block_read */
    void (*read_file)(reader *self, const char *path); /* open, read, close -> block_read */

    void (*open_udp)(void);                      /* two sockets, connected */
    void (*send_batch)(char (*batch)[DATAGRAM]); /* -> datagram_came, for each */
} contestant;

extern const contestant library;

void timer_fired(void);
void post_arrived(void *token);
void do_job(job *self);
void job_done(job *self);
void block_read(reader *self, const void *data, int64_t size);
void datagram_came(const void *data, size_t size);

#endif
