/* The interface that each library's contestant implements, and the helpers that both share. */
#ifndef BENCH_WINDOWS_CONTESTANT_H
#define BENCH_WINDOWS_CONTESTANT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BLOCK = 4096, BLOCKS = 256, MAX_IN_FLIGHT = 64 };

typedef struct protocol {
    size_t reply_size;  /* if not 0, echo in replies of this size, with one write each */
    bool libuv_vectors; /* the libuv contestant batches those replies into one write itself */
} protocol;

typedef struct block {
    uint64_t words[BLOCK / sizeof(uint64_t)];
    uint64_t offset;
} block;

typedef struct library {
    /* Runs an echo server on 127.0.0.1 until the process is killed. */
    void (*serve)(protocol how);
    void (*open)(const char *path);
    /* Reads from the open file until choose_block() returns false. */
    void (*read)(size_t in_flight);
} library;

extern const library with_pier, with_libuv;

_Noreturn void give_up(const char *what);

static inline void require(bool condition, const char *what)
{
    if (!condition)
        give_up(what);
}

void announce(unsigned number);

/* Sets the offset of the next read. Returns false if the run is over. */
bool choose_block(block *next);
void check_block(const block *got, int64_t size);

#endif
