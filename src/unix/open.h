/* Opening a file and finding out what it is. */
#ifndef PIER_UNIX_OPEN_H
#define PIER_UNIX_OPEN_H

#include "unix/descriptor.h"

enum { PIER__KNOWN_DISKS = 8 };

/* The local disks that a loop has opened files on, the latest few. Any thread. */
typedef struct pier__disks {
    _Atomic uint64_t devices[PIER__KNOWN_DISKS];
    atomic_size_t count;
} pier__disks;

/* Opens a file and returns true, if that is sure to need no waiting. */
bool pier__file_try_open(const pier__disks *disks, pier__open_args *arguments,
                         pier__open_file *file);

/* It blocks. Returns 0, or an errno value. */
int pier__file_open(pier__disks *disks, pier__open_args *arguments, pier__open_file *file);

/* As openat(), but never interrupted, and not for children to inherit. */
int pier__open_at(int directory, const char *path, int flags, uint32_t mode);

/* Whether an open file bypasses the cache. */
bool pier__file_is_direct(int fd);

#endif
