/* The state of an open file. */
#ifndef PIER_FS_FILE_H
#define PIER_FS_FILE_H

#include "backend/backend.h"
#include "loop/handle.h"
#include "loop/work.h"

struct pier_file {
    pier__handle handle;
    pier__endpoint endpoint;
    uint32_t flags;
    bool is_stream;     /* see pier__file_open_source() */
    pier__list waiting; /* operations that have not begun, in order */
    pier__list changes; /* those of them that change the contents */
    size_t running;     /* any number of reads, or one change */
    bool changing;
    const struct pier__op *failed; /* the latest change that did, until it is released */
    pier__work closing;
};

enum { PIER__DEFAULT_MODE = 0666, PIER__MAX_MODE = 07777 };

pier_status pier__file_check_flags(uint32_t flags);

/* A file that is not yet open; NULL without memory. */
pier_file *pier__file_new(pier_loop *loop, uint32_t flags);

/* Opens its handle if `status` is PIER_OK and returns it; else frees it and returns NULL. */
pier_file *pier__file_open_or_free(pier_file *file, pier_status status);

/* As pier_file_open() for reading, but it also opens a pipe or a device. The file then `is_stream`,
 * and is good only for pier__file_take_native(). A confined open gives only files, so that no
 * stranger's path can make it wait. */
pier_op pier__file_open_source(pier_loop *loop, const char *path, const pier_file_opts *opts,
                               pier_cb *cb, void *user);

/* Frees a file that has no operation, and returns its descriptor, which stays open. */
pier_native pier__file_take_native(pier_file *file);

/* Starts an empty write, which ends after the file's earlier changes, and with PIER_ABORTED if one
 * of those fails. Returns 0 if there are none. */
pier_op pier__file_barrier(pier_file *file, pier_cb *cb, void *user);

static inline pier_file *pier__file_of(pier__handle *handle)
{
    return PIER__CONTAINER_OF(handle, pier_file, handle);
}

/* Whether every byte of a range has an offset that the OS can take. */
static inline bool pier__range_fits(uint64_t offset, uint64_t size)
{
    return size <= INT64_MAX && offset <= INT64_MAX - size;
}

#endif
