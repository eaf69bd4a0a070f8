/* Copying the contents of one open file to another. These functions block. */
#ifndef PIER_FS_COPY_CONTENTS_H
#define PIER_FS_COPY_CONTENTS_H

#include "fs/blocking_io.h"

/* Copies all of the file `from`, whose stat is `source`, to a file that is empty or sequential. The
 * holes of a sparse file are preserved. `to->offset` is the number of bytes copied, even after a
 * failure. */
pier_status pier__copy_contents(pier__caller *caller, pier__endpoint *from, const pier_stat *source,
                                pier__cursor *to);

/* Stores in `*bytes` the disk space that the data within `range` of a regular file occupies. */
pier_status pier__measure_data(pier__caller *caller, pier__endpoint *file, pier__extent range,
                               uint64_t *bytes);

#endif
