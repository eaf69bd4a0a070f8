/* Copying the contents of one open file to another. These block. */
#ifndef PIER_FS_COPY_CONTENTS_H
#define PIER_FS_COPY_CONTENTS_H

#include "fs/blocking_io.h"

/* Copies all of a file, whose stat is `source`, to one that is empty or sequential. Holes stay
 * holes. `to->offset` tells how far it got, also after a failure. */
pier_status pier__copy_contents(pier__caller *caller, pier__endpoint *from, const pier_stat *source,
                                pier__cursor *to);

/* How much room the data of a regular file takes on its disk, within `range`. */
pier_status pier__measure_data(pier__caller *caller, pier__endpoint *file, pier__extent range,
                               uint64_t *bytes);

#endif
