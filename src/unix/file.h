/* POSIX file requests. */
#ifndef PIER_UNIX_FILE_H
#define PIER_UNIX_FILE_H

#include "unix/open.h"

/* Tries an open, a read or a close on the loop's thread, using only the OS's caches. If the request
 * could block, its status becomes PIER__WOULD_BLOCK. */
void pier__file_try(const pier__disks *disks, pier__open_file *file, pier__request *request);

/* Calls fchmodat(), fchownat() or utimensat(). If `path` is NULL, calls fchmod(), fchown() or
 * futimens() on `fd` instead. */
int pier__set_attributes_at(int fd, const char *path, int flags, const pier__attributes *to);

/* The back-end interface's `perform` for file requests. It blocks. */
void pier__file_perform(pier__disks *disks, pier__work_request *work);

#endif
