/* What the operations on paths share. Each is one errand, of one or many calls. */
#ifndef PIER_FS_FS_H
#define PIER_FS_FS_H

#include "loop/work_op.h"

typedef struct pier__fs_call pier__fs_call;
typedef pier_status pier__fs_call_fn(pier__caller *caller, pier__fs_call *call);

struct pier__fs_call {
    pier__work_op base;
    pier__fs_call_fn *function;
    bool retries; /* the work is one step, which is repeated while a file is busy */

    /* The arguments, beside the errand's paths. */
    uint32_t flags;
    pier__attributes attributes;
    pier_bytes data;

    /* The answer, which is delivered on success. */
    const pier_stat *stat;
    const pier_volume *volume;
    char *text; /* from malloc */
    uint64_t bytes;
    pier_file *file; /* made beforehand, and opened by the work */
    union {
        pier_stat stat;
        pier_volume volume;
    } storage;
};

/* Starts a copy of `call`, which has its work and its arguments, for one path or two. It takes over
 * `call->file`. */
pier_op pier__fs_start(pier_loop *loop, const pier__fs_call *call, const char *path,
                       const char *other, pier_cb *cb, void *user);

/* The retries of one step. It begins zeroed. */
typedef struct pier__fs_retry {
    uint32_t paused_ms;
} pier__fs_retry;

/* Whether to repeat a step that ended with `*status`. If so it has paused. A cancel during the
 * pause changes the status to PIER_CANCELLED. After a few pauses, brief work gets PIER__TOO_LONG.
 */
bool pier__fs_should_retry(pier__caller *caller, pier__fs_retry *retry, pier_status *status);

/* Evaluates `step` until its status is final, and leaves that in `status`. */
#define PIER__FS_RETRY(caller, status, step)                                                       \
    do {                                                                                           \
        pier__fs_retry retry_of_step = {0};                                                        \
        do                                                                                         \
            (status) = (step);                                                                     \
        while (pier__fs_should_retry(caller, &retry_of_step, &(status)));                          \
    } while (0)

/* These retry while a file is busy. A rename has the same statuses on every system. */
pier_status pier__fs_rename(pier__caller *caller, const char *from, const char *to, bool exclusive);
pier_status pier__fs_remove(pier__caller *caller, pier__path_at path_at, bool is_directory);

/* These retry too, and go on after a cancel. The first removes a temporary file if it can, and
 * leaves the caller's error as it is. */
void pier__fs_remove_temp(const pier__caller *caller, const char *path);
pier_status pier__fs_sync_directory(pier__caller *caller, const char *path);

#endif
