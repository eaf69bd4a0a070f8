/* POSIX file calls. */
#ifndef PIER_UNIX_FILE_H
#define PIER_UNIX_FILE_H

#include "unix/open.h"

/* Answers an open, a read or a close from the OS's caches, or with PIER__WOULD_BLOCK. */
void pier__file_try(const pier__disks *disks, pier__open_file *file, pier__request *request);

/* As fchmodat() and its kin, or with a NULL `path` as fchmod() and its kin. */
int pier__set_attributes_at(int fd, const char *path, int flags, const pier__attributes *to);

/* The seam's `perform`, for a pier__work_request. */
void pier__file_perform(pier__disks *disks, pier__work_request *work);

#endif
