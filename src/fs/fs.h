/* What the file system operations on paths share. Each is one work operation, which makes one or
 * more blocking calls on the thread pool. */
#ifndef PIER_FS_FS_H
#define PIER_FS_FS_H

#include "fs/busy_retry.h"
#include "loop/work_op.h"

enum { PIER__DIRECTORY_MODE = 0777 };

typedef struct pier__fs_call pier__fs_call;
typedef pier_status pier__fs_call_fn(pier__caller *caller, pier__fs_call *call);

/* The state of an operation on paths. `function` runs on a pool thread. */
struct pier__fs_call {
    pier__work_op base;
    const char *name; /* the operation's kind in a listing */
    pier__fs_call_fn *function;
    bool retries; /* `function` is a single step, which is retried while a file is busy */

    /* The arguments. The paths are in `base`. */
    uint32_t flags;
    pier__attributes attributes;
    pier_bytes data;
    pier_dir *dir; /* if not NULL, the paths are beneath this handle, which must not be closing */
    pier__directory *directory; /* the open directory of `dir`; pier__fs_start() sets it */

    /* The results, which the callback receives on success. */
    const pier_stat *stat;
    const pier_volume *volume;
    char *text; /* from malloc; freed after the callback */
    uint64_t bytes;
    union {
        pier_stat stat;
        pier_volume volume;
    } storage;
};

/* Starts an operation on `path` and, unless it is NULL, on `other`. `call` is a template, from
 * which this copies `name`, `function`, `base.lane`, `retries` and the arguments. This takes
 * ownership of `call->base.handle`, even if the operation is refused. */
pier_op pier__fs_start(pier_loop *loop, const pier__fs_call *call, const char *path,
                       const char *other, pier_cb *cb, void *user);

#endif
