/* What the file system operations on paths share. Each is one work operation, which makes one or
 * more blocking calls on the thread pool. */
#ifndef PIER_FS_FS_H
#define PIER_FS_FS_H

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

/* Returns whether to retry a step that ended with `*status`. Before it returns true, it sleeps for
 * the backoff. If the work is cancelled during that pause, `*status` becomes PIER_CANCELLED. If the
 * work is brief, `*status` becomes PIER__TOO_LONG after a few pauses. `*paused_ms` is the sum of
 * the step's pauses, and must be 0 at first. */
bool pier__fs_should_retry(pier__caller *caller, uint32_t *paused_ms, pier_status *status);

/* Evaluates `step`, again and again while a file is busy, and stores its final status in
 * `status`. */
#define PIER__FS_RETRY(caller, status, step)                                                       \
    do {                                                                                           \
        uint32_t step_paused_ms = 0;                                                               \
        do                                                                                         \
            (status) = (step);                                                                     \
        while (pier__fs_should_retry(caller, &step_paused_ms, &(status)));                         \
    } while (0)

/* Removes a name. This function blocks, and retries while the file is busy. */
pier_status pier__fs_remove(pier__caller *caller, pier__path_at path_at, bool is_directory);

/* These two functions also block and retry, but they ignore cancellation. pier__fs_remove_temp()
 * removes a temporary file if it can, and does not change `caller->os_error`. */
void pier__fs_remove_temp(const pier__caller *caller, const char *path);
pier_status pier__fs_sync_directory(pier__caller *caller, pier__path_at path_at);

#endif
