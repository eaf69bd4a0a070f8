/* File requests that work on the pool performs on its own thread. These block. */
#ifndef PIER_FS_BLOCKING_IO_H
#define PIER_FS_BLOCKING_IO_H

#include "backend/system.h"

/* The most bytes that are moved between two looks at the cancel. */
enum { PIER__IO_CHUNK_SIZE = 8 * 1024 * 1024 };

/* An open file that is gone through in order. */
typedef struct pier__cursor {
    pier__endpoint *file;
    uint64_t offset;    /* a read or a write adds what it has moved */
    bool is_sequential; /* the file has no offsets, as a pipe has none */
} pier__cursor;

/* A request that needs no offset. */
pier_status pier__io_call(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                          void *data);

pier_status pier__io_truncate(pier__caller *caller, pier__endpoint *file, uint64_t size);

/* It leaves the caller's error as it is. */
void pier__io_close(const pier__caller *caller, pier__endpoint *file);

/* Reads at least one byte, or gives PIER_END. */
pier_status pier__io_read(pier__caller *caller, pier__cursor *from, pier_space into);

/* Writes all of `data`. */
pier_status pier__io_write(pier__caller *caller, pier__cursor *to, pier_bytes data);

#endif
