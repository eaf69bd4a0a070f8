/* Blocking file I/O for work that already runs on a pool thread. Each function has the back end
 * perform file requests on the calling thread. */
#ifndef PIER_FS_BLOCKING_IO_H
#define PIER_FS_BLOCKING_IO_H

#include "backend/system.h"

/* The maximum number of bytes that are transferred between two checks for cancellation. */
enum { PIER__IO_CHUNK_SIZE = 8 * 1024 * 1024 };

/* A position in an open file that is read or written in order. */
typedef struct pier__cursor {
    pier__endpoint *file;
    uint64_t offset;    /* each read or write advances this by the bytes that it transferred */
    bool is_sequential; /* the file is not seekable, like a pipe */
} pier__cursor;

/* Performs a request that needs no offset. The meaning of `data` depends on `kind`. */
pier_status pier__io_call(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                          void *data);

pier_status pier__io_truncate(pier__caller *caller, pier__endpoint *file, uint64_t size);

/* Closes the file. This does not change `caller->os_error`. */
void pier__io_close(const pier__caller *caller, pier__endpoint *file);

/* Reads at least one byte, or returns PIER_END at the end of the file. */
pier_status pier__io_read(pier__caller *caller, pier__cursor *from, pier_space into);

/* Writes all of `data`. */
pier_status pier__io_write(pier__caller *caller, pier__cursor *to, pier_bytes data);

#endif
